import { beforeAll, describe, expect, test } from "vitest";
import { useDebugger } from "../support/debugger.ts";
import { useKernel } from "../support/kernel.ts";

const HEADER = `%%cuda --header square.cuh
__device__ float square(float v) {
  float result = v * v;
  return result;
}`;

const KERNELS = `%%cuda
#include "square.cuh"
__global__ void other(float* out) {
  out[0] = 1;
}

__global__ void sums(const float* x, float* out, int turns) {
  __shared__ float tile[4];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = x[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < turns; k++) {
    sum += square(tile[k % 4]);
  }
  if (i >= 6)
    sum = -sum;
  // The result.
  out[i] = sum;
}`;

const launch = (turns = 3, config = "") =>
  `out.fill(0)\nsums.launch({ grid: 2, block: 4${config} }, x, out, ${turns})\nout.toArray().join()`;
const RESULT = "'14,14,14,14,110,110,-110,-110'";

const kernel = useKernel();

beforeAll(async () => {
  await kernel.ok(HEADER);
  await kernel.ok(KERNELS);
  await kernel.ok(
    'const x = cuda.toDevice(Float32Array.of(1, 2, 3, 4, 5, 6, 7, 8)), out = cuda.zeros("float32", 8)',
  );
});

describe("a breakpoint in a kernel", () => {
  const debug = useDebugger(kernel);

  async function stopIn(code, ...lines) {
    await debug.breakAt(KERNELS, ...lines);
    const cell = kernel.start(code);
    return { cell, ...(await debug.stopped()) };
  }

  test("stops the first thread that reaches it, and the real launch follows", async () => {
    const { cell, where, frames } = await stopIn(launch(), 17);
    expect(where).toBe("sums (block 1, thread 2):17 < (top level):2");
    expect((await debug.ask("source", { source: frames[0].source })).content).toBe(KERNELS);
    expect(await debug.values("Locals")).toMatchObject({ i: "6", sum: "110", turns: "3", x: "&x[0]" });
    expect(await debug.values("Locals", "tile")).toEqual({ "[0]": "5", "[1]": "6", "[2]": "7", "[3]": "8" });
    expect((await debug.values("Locals", "x"))["[7]"]).toBe("8");
    expect((await debug.values("Thread")).threadIdx).toBe("{x: 2, y: 0, z: 0}");
    expect(await debug.evaluate("x[i] * 2 + threadIdx.x")).toBe("16");
    expect(await debug.evaluate("nothing")).toContain("nothing");
    expect((await debug.finish(cell)).result).toBe(RESULT);
    const onGpu = !(await kernel.json("cuda.device().simulated"));
    expect(cell.asides("notice").join().includes("on the simulator, on copies")).toBe(onGpu);
  });

  test("steps over, into, out and back, and then on in the cell", async () => {
    const { cell } = await stopIn(launch(1), 14);
    await debug.breakAt(KERNELS);
    const lines = async (...moves) =>
      (await debug.walk(...moves)).map((where) => where.replace(/ \(block.*?\)| < \(top.*/g, ""));
    expect(await lines("stepIn", "next", "next")).toEqual([
      "square:2 < sums:14",
      "square:3 < sums:14",
      "square:4 < sums:14",
    ]);
    expect([await debug.evaluate("result"), await debug.evaluate("k", 2)]).toEqual(["1", "0"]);
    expect(await lines("stepOut", "next", "next", "stepBack", "next", "next")).toEqual([
      "sums:14",
      "sums:13",
      "sums:16",
      "sums:13",
      "sums:16",
      "sums:19",
    ]);
    expect(await debug.walk("stepOut")).toEqual(["(top level):3"]);
    await debug.finish(cell);
  });

  test("continues to that thread's next hit, in a header too, however late", async () => {
    await debug.breakAt(HEADER, { line: 4, condition: "v == 7" });
    const { cell, where } = await stopIn(launch(1200), { line: 14, condition: "k == 1199" });
    expect(where).toMatch(/^sums \(block 0, thread 0\):14/);
    await debug.finish(cell);
    await debug.breakAt(KERNELS, 18);
    const second = kernel.start(launch());
    await debug.stopped();
    await debug.evaluate("thread(1, 0)");
    expect(await debug.walk("reverseContinue", "continue")).toEqual([
      "square (block 1, thread 0):4 < sums:14 < (top level):2",
      "sums (block 1, thread 0):19 < (top level):2",
    ]);
    await debug.finish(second);
  });

  test("lets the thread be chosen by its place or by a condition", async () => {
    const { cell } = await stopIn(launch(), 14);
    await debug.walk("continue");
    await debug.evaluate("thread(1, 3)");
    expect(await debug.values("Locals")).toMatchObject({ i: "7", k: "1", sum: "25" });
    await debug.evaluate("thread([1])");
    expect(await debug.evaluate("i")).toBe("5");
    await debug.evaluate("find(i == 2 && k == 2)");
    expect(await debug.evaluate("sum")).toBe("5");
    expect(await debug.evaluate("thread(2, 0)")).toMatch(/block/);
    expect(await debug.evaluate("find(i == 8)")).toMatch(/^No thread/);
    expect((await debug.stack()).where).toMatch(/^sums \(block 0, thread 2\):14/);
    await debug.finish(cell);
  });

  test("is not hit by another kernel of its cell, and Step In needs none", async () => {
    await debug.breakAt(KERNELS, 4, 6);
    expect(await kernel.value(launch())).toBe(RESULT);
    await debug.breakAt(launch(), 2);
    const cell = kernel.start(launch());
    await debug.stopped();
    expect((await debug.walk("stepIn"))[0]).toMatch(/^sums \(block 0, thread 0\)/);
    await debug.finish(cell);
  });

  test("stops a template's specialization, compiled again with another constant", async () => {
    const code =
      "%%cuda\n#define N 2\ntemplate <class T> __global__ void put(T* to) {\n  T n = N;\n  *to = n;\n}";
    await kernel.ok(code);
    await debug.breakAt(code, 5);
    const cell = kernel.start('put.specialize("float").with({ N: 3 }).launch({ grid: 1, block: 1 }, out)');
    expect((await debug.stopped()).where).toBe("put<float> (block 0, thread 0):5 < (top level):1");
    expect(await debug.evaluate("n")).toBe("3");
    await debug.finish(cell);
  });

  test("says once why a launch did not stop", async () => {
    await debug.breakAt(KERNELS, 19);
    const unchecked = await kernel.ok(`for (const _ of [1, 2]) {\n${launch(3, ", checks: false")}\n}`);
    expect(unchecked.asides("notice")).toEqual(["The debugger did not stop in sums: it ran without checks."]);
    const captured = await kernel.ok(`using stream = cuda.createStream()
      using graph = stream.capture(() => sums.launch({ grid: 2, block: 4, stream }, x, out, 1))`);
    expect(captured.asides("notice").join()).toContain("a graph is being captured");
    await kernel.ok("void sums.analyze({ grid: 2, block: 4 }, x, out, 1)");
  });

  test("leaves a launch's fault, and an earlier one's, to be thrown", async () => {
    const { cell } = await stopIn(
      "other.launch({ grid: 1, block: 1 }, out.pointer(8))\n" +
        "sums.launch({ grid: 3, block: 4 }, x, out, 1)",
      19,
    );
    const { error } = await debug.finish(cell);
    expect([error.ename, error.evalue]).toEqual(["KernelFault", expect.stringMatching(/other.*sums/s)]);
  });

  test("an interrupt ends the cell without the launch, and detaching lets it go on", async () => {
    const { cell } = await stopIn(launch(), 19);
    await kernel.interrupt();
    expect((await cell.done).error.ename).toBe("Interrupted");
    expect(await kernel.value("out.toArray().join('')")).toBe("'00000000'");
    const again = await stopIn(launch(), 14);
    await debug.ask("disconnect");
    expect((await again.cell.done).result).toBe(RESULT);
  });
});

describe("a breakpoint in a kernel that C++ launches", () => {
  const debug = useDebugger(kernel);
  const cellOf = (flags, head) => `%%cuda ${flags}
    #include <cstdio>
    __global__ void start(int* x) { x[threadIdx.x] = 10 * threadIdx.x; }
    __global__ void add(int* x, int n) {
      int sum = x[threadIdx.x] + n;
      x[threadIdx.x] = sum;
    }
    ${head} {
      int *d_x, last;
      cudaMalloc(&d_x, 16);
      start<<<1, 4>>>(d_x);
      for (int n = 1; n <= 2; n++) add<<<1, 4>>>(d_x, n);
      cudaMemcpy(&last, d_x + 3, 4, cudaMemcpyDeviceToHost);
      cudaFree(d_x);
      printf("%d\\n", last);
    }`;

  async function expectBothLaunches(code) {
    const cell = kernel.start(code);
    expect((await debug.stopped()).where).toMatch(/^add \(block 0, thread 0\):6/);
    await debug.evaluate("thread(3)");
    expect(await debug.values("Locals")).toMatchObject({ n: "1", sum: "31" });
    await debug.walk("continue");
    expect(await debug.values("Locals")).toMatchObject({ n: "2", sum: "3" });
    expect((await debug.finish(cell)).stdout).toBe("33\n");
    const interrupted = kernel.start(code);
    await debug.stopped();
    await kernel.interrupt();
    expect([(await interrupted.done).error.ename, interrupted.stdout]).toEqual(["Interrupted", ""]);
  }

  test("stops each of a program's launches", { timeout: 300_000 }, async () => {
    const code = cellOf("--main", "int main()");
    await debug.breakAt(code, 6);
    await expectBothLaunches(code);
    await debug.breakAt(code, 10);
    expect((await kernel.ok(code)).asides("notice").join()).toContain("only those in device code stop");
  });

  test("stops each of a library's, although it was built without the debugger", {
    timeout: 300_000,
  }, async () => {
    const code = cellOf("--library lib", 'extern "C" void work()');
    await kernel.ok(code);
    await debug.breakAt(code, 6);
    await expectBothLaunches("lib.work()");
  });
});
