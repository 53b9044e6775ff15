import { expect, test, vi } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { session } from "../../kernel/runtime/index.ts";
import { once } from "../../kernel/support/once.ts";
import { onDevice, useCuda } from "../support/cuda.ts";

useCuda();

const module = once(() =>
  cuda.compile(`__global__ void arch(int* x) { x[threadIdx.x] = __CUDA_ARCH__; }
__global__ void fetch(cudaTextureObject_t image, float* out) { *out = tex2D<float>(image, 0, 0); }
__global__ void through(int** rows) { rows[0][1] = 5; }
__global__ void allocate(int** rows) { rows[0] = (int*)malloc(8); }
__global__ void runaway(int* x, unsigned n) {
  for (unsigned i = n - 1; i >= 0; i--) x[i] = 1;
}
__device__ __forceinline__ void store(int* x);
__global__ void calling(int* x) {
  store(x + threadIdx.x);
}
#line 1 "/usr/include/cub/library.h"
__device__ __forceinline__ void store(int* x) { *x = 1; }
__global__ void foreign(int* x) { *x = 1; }`),
);
const kernel = (name) => module().kernel(name);
const scoped = (name, body) => test(name, () => void cuda.scope(body));
const ONE = { grid: 1, block: 1 };

scoped("a texture that the launch is not given is no obstacle", () => {
  const [, used] = [1, 2].map((value) => cuda.texture(cuda.zeros("float32", [2, 2]).fill(value)));
  using debug = kernel("fetch").debug(ONE, used, cuda.zeros("float32", 1));
  expect(debug.explain("out", 0).writes[0].reads).toEqual([{ array: "image", index: 0, value: 2 }]);
});

scoped("an empty launch has no thread to show, and says so", () => {
  using debug = kernel("arch").debug({ threads: 0 }, cuda.zeros("int32", 1));
  expect(() => debug.thread()).toThrow("The launch has no threads");
  expect(debug.explain("x", 0).writes).toEqual([]);
});

scoped("a stale pointer leads to the array that was released, and to no copy of another", () => {
  const old = cuda.zeros("int32", 4, { name: "old" });
  const rows = cuda.toDevice(BigUint64Array.of(old.address));
  old.dispose();
  using debug = kernel("through").debug(ONE, rows);
  expect(debug.thread().steps.at(-1).writes).toMatchObject([{ array: "old", index: 1, outOfBounds: true }]);
  expect(debug.fault.message).toMatch(/^through wrote in `old` .* after it was released/);
});

scoped("it warns of pointers to the device heap, which it cannot copy", () => {
  using notice = vi.spyOn(session.hooks, "notice");
  const rows = cuda.zeros("uint64", 1);
  kernel("allocate").launch(ONE, rows);
  kernel("through").debug(ONE, cuda.zeros("uint64", 1));
  expect(notice).not.toHaveBeenCalled();
  kernel("through").debug(ONE, rows);
  expect(notice).toHaveBeenCalledWith(expect.stringContaining("earlier launches took with malloc"));
});

scoped("a library's kernel has no steps, and says so", () => {
  using debug = kernel("foreign").debug(ONE, cuda.zeros("int32", 1));
  expect(() => String(debug)).toThrow("runs no line of your code");
  expect(debug.explain("x", 0).count).toBe(1);
});

scoped("a store in a library's inlined function is laid to the line that called it", () => {
  using debug = kernel("calling").debug(ONE, cuda.zeros("int32", 1));
  expect(debug.explain("x", 0).writes.map(({ file, line }) => [file, line])).toEqual([[undefined, 10]]);
});

scoped("a loop that runs away out of bounds is stopped, as it is in a checked launch", () => {
  using debug = kernel("runaway").debug({ grid: 2, block: 2 }, cuda.zeros("int32", 4), 4);
  const { step, fault } = debug.thread({ block: 1 });
  expect(step).toMatchObject({ line: 6, writes: [{ outOfBounds: true }] });
  expect(fault).toContain("4096 bad accesses");
  expect(debug.explain("x", 0).value).toBe(1);
});

scoped("a subarray that starts further on goes by the kernel's name for it", () => {
  const whole = cuda.zeros("int32", 8, { name: "whole" });
  const written = (part) => kernel("arch").debug(ONE, part).thread().steps.at(-1).writes;
  expect(written(whole.subarray(5))).toMatchObject([{ array: "x", index: 0 }]);
  expect(written(whole.pointer(5))).toMatchObject([{ array: "whole", index: 5 }]);
});

test("a launch is debugged as the device of its day ran it", async () => {
  const debugged = (block) =>
    cuda.scope(() => kernel("arch").debug({ grid: 1, block }, cuda.zeros("int32", block)));
  const archOf = (debug) => [
    debug.thread().steps.at(-1).writes[0].value,
    debug.explain("x", 0).value,
    debug.faults,
  ];
  using before = debugged(1024);
  const [first] = archOf(debugged(1));
  await onDevice("sim:gtx-260", () => {
    expect(archOf(before)).toEqual([first, first, []]);
    using x = cuda.zeros("int32", 1);
    kernel("arch").launch(ONE, x);
    expect(x.at(0)).toBeLessThan(first);
    expect(archOf(debugged(1))).toEqual([x.at(0), x.at(0), []]);
  });
});
