import { beforeAll, expect, test } from "vitest";
import { useKernel } from "../../support/kernel.ts";

const kernel = useKernel();

beforeAll(async () => {
  await kernel.ok(`%%cuda
#define PATIENT (clock64() - start < 2e10)
__global__ void fill(float* x, long long at) {
  x[at] = 1;
}
__device__ __noinline__ void wait_for(volatile int* flag) { for (long long start = clock64(); !*flag && PATIENT;) {} }
__global__ void in_function(int* flag) { wait_for(flag); }
__global__ void at_barrier(volatile int* flag) {
  if (threadIdx.x == 37) for (long long start = clock64(); !*flag && PATIENT;) {}
  __syncthreads();
}
__global__ void round_barriers(volatile int* flag) {
  for (long long start = clock64(); __syncthreads_and(!__shfl_sync(~0u, *flag, 0) && PATIENT);) {}
}
__global__ void asleep(volatile int* flag) { for (long long start = clock64(); !*flag && PATIENT;) __nanosleep(1000000); }
__global__ void on_lock(int* lock) { for (long long start = clock64(); atomicAdd(lock, 0) == 0 && PATIENT;) {} }
__global__ void count(int* total, int n) { for (volatile int i = 0; i < n; i = i + 1) ++*total; }`);
  await kernel.ok(`const kept = cuda.toDevice(Float32Array.of(5, 6)), flag = cuda.zeros("int32", 1);
    const host = cuda.pinned("int32", 1).fill(9), ONE = { grid: 1, block: 1 };`);
});

test.each([
  ["in a function", "in_function", "ONE"],
  ["while its block waits at a barrier", "at_barrier", "{ grid: 4, block: 64 }"],
  ["around barriers and shuffles", "round_barriers", "{ grid: 4, block: 64 }"],
  ["asleep", "asleep", "ONE"],
  ["with atomics, in a million threads", "on_lock", "{ threads: 2 ** 20 }"],
])(
  "case 16: an interrupt ends a kernel that waits for a flag %s, and arrays survive",
  async (_, name, config) => {
    const cell = kernel.start(`${name}.launch(${config}, flag); console.log("launched")`);
    await cell.until(({ stdout }) => stdout);
    await kernel.interrupt();
    const { error, stderr } = await cell.done;
    expect([error.evalue, stderr]).toEqual(["The cell was interrupted. Variables are kept.", ""]);
    // A flag that was left set would cut this loop short.
    const after = `cuda.scope(() => { const total = cuda.zeros("int32", 1); count.launch(ONE, total, 50000); return [total.toArray(), kept.toArray()] })`;
    expect(await kernel.json(after)).toEqual([[50_000], [5, 6]]);
  },
);

test("case 15, checked: the fault names the cell, the line and the variable, comes with a map, and costs nothing", async () => {
  const cell = await kernel.run("fill.launch(ONE, kept, 2)");
  expect(cell.error.ename).toBe("KernelFault");
  expect(cell.error.evalue).toContain(
    "fill wrote outside `kept` (2 × float32, from cell 2)\n  cell 1, line 4 │ x[at] = 1;",
  );
  expect(cell.asides("picture")).toHaveLength(1);
  expect((await kernel.run("fill.launch(ONE, kept, 2 ** 40)")).error.ename).toBe("KernelFault");
  expect(await kernel.json("(fill.launch(ONE, kept, 1), kept.toArray())")).toEqual([5, 1]);
});

test("case 15, unchecked: the error names the launch and the loss, host data stays, and %recover brings the device back", async () => {
  const { error } = await kernel.run(
    "fill.launch(ONE, kept, 0)\nfill.launch({ ...ONE, checks: false }, kept, 2 ** 40)",
  );
  expect(error.ename).toBe("CudaError");
  expect(error.evalue).toMatch(/CUDA_ERROR_ILLEGAL_ADDRESS.*poisoned/);
  expect(error.evalue).toMatch(/The likely cause is fill, launched without checks in cell \d+, line 2/);
  expect(error.evalue).toMatch(/Lost: 2 device arrays \(`kept`, `flag`; 12 B\)/);

  const later = (await kernel.run('cuda.zeros("int32", 1)')).error.evalue;
  expect(later).toMatch(
    /still poisoned.*cuMemAlloc is not at fault.*fill, launched without checks.*%recover/s,
  );
  expect(await kernel.json("[host.data[0], ONE]")).toEqual([9, { grid: 1, block: 1 }]);

  await kernel.ok("%recover");
  await kernel.ok('const fresh = cuda.zeros("float32", 2); fill.launch(ONE, fresh, 1)');
  expect(await kernel.json("[fresh.toArray(), host.data[0]]")).toEqual([[0, 1], 9]);
});

test("a pointer that a kernel saved does not reach the array that follows a collected one", async () => {
  await kernel.ok(`%%cuda
__device__ float* saved;
__global__ void save(float* array) { saved = array; }
__global__ void poke() { saved[0] = 9; }`);
  await kernel.ok('let early = cuda.zeros("float32", 64); save.launch(ONE, early); poke.launch(ONE)');
  await kernel.ok("early = null");
  await kernel.ok('const late = cuda.zeros("float32", 64)');
  const { error } = await kernel.run("poke.launch(ONE)");
  expect(error.evalue).toMatch(/poke wrote in `early` .* after it was released.*no variable held it/s);
  expect(await kernel.json("late.toArray()[0]")).toBe(0);
});
