import { describe, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { thrownBy, useCuda } from "../../support/cuda.ts";

useCuda();

const GUARD = "is a guard such as";
const EDGE = "a thread at the edge";
const OVERFLOW = "did an `int` overflow";

function faultOf(source, config, args, options = []) {
  cuda
    .compile(source, { options })
    .kernel("k")
    .launch(config, ...args);
  return thrownBy(() => cuda.synchronize());
}

describe("an index that passes 2³¹", () => {
  const source = (type) => `__global__ void k(unsigned char* image, int first, int width) {
    ${type} row = first + threadIdx.x;
    image[row * width] = 1;
  }`;
  const config = { grid: 1, block: 8 };
  const args = () => [cuda.empty("uint8", [32_772, 65_536]), 32_764, 65_536];

  test("is put down to 32-bit overflow, not to a thread at the edge", () =>
    cuda.scope(() => {
      const { faults, message } = faultOf(source("int"), config, args());
      expect(faults).toMatchObject([{ index: -(2 ** 31), count: 4 }]);
      expect(message).toContain(`element 2,147,483,648 becomes in 32 bits: ${OVERFLOW}`);
      expect(message).not.toContain(EDGE);
    }));

  test("is no fault in 64 bits", () =>
    cuda.scope(() => {
      const [image, ...rest] = args();
      cuda
        .compile(source("size_t"))
        .kernel("k")
        .launch(config, image, ...rest);
      expect(image.subarray(2 ** 31, 2 ** 31 + 1).toArray()).toEqual([1]);
    }));
});

test.each([
  [-1, true],
  [-16, true],
  [-5000, false],
])("an index of %i into 256 elements is blamed on an edge: %s", (index, blamed) =>
  cuda.scope(() => {
    const source = "__global__ void k(int* x, int i) { x[i + (int)threadIdx.x] = 1; }";
    const { message } = faultOf(source, { grid: 1, block: 32 }, [cuda.zeros("int32", 256), index]);
    expect(message.includes(EDGE)).toBe(blamed);
    expect(message).not.toContain(GUARD);
  }),
);

test.each([
  ["no guard", "x[i] = 1;", true],
  ["a test that is no guard", "if (i != 5) x[i] = 1;", true],
  ["a guard that comes too late", "x[i] = 1;\n __syncthreads(); if (i < n) x[0] = 2;", true],
  ["a guard with too large a bound", "if (i < n) x[i] = 1;", false],
  ["an early return", "if (i >= n) return; x[i] = 1;", false],
  ["a grid-stride loop", "for (; i < n; i += gridDim.x * blockDim.x) x[i] = 1;", false],
  ["a clamp", "x[min(i, n - 1)] = 1;", false],
  ["a guard around a call", "if (i < n) put(x, i);", false],
])("a kernel with %s (%s) is told that it lacks a guard: %s", (_, body, told) =>
  cuda.scope(() => {
    const source = `__device__ __noinline__ void put(int* x, int i) { x[i] = 1; }
      __global__ void k(int* x, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; ${body} }`;
    const { message } = faultOf(source, { grid: 2, block: 64 }, [cuda.zeros("int32", 100), 128]);
    expect(message.includes(GUARD)).toBe(told);
  }),
);

test.each([
  ["x < width", true],
  ["x < width && y < height", false],
])("a 2-D kernel guarded by %s is told that it lacks a guard: %s", (guard, told) =>
  cuda.scope(() => {
    const source = `__global__ void k(int* image, int width, int height) {
      int x = threadIdx.x, y = threadIdx.y;
      if (${guard}) image[y * width + x] = 1;
    }`;
    const { message } = faultOf(source, { grid: 1, block: [16, 16] }, [
      cuda.zeros("int32", [10, 10]),
      10,
      12,
    ]);
    expect(message.includes(GUARD)).toBe(told);
  }),
);

test.each([
  ["TILE", "__global__ void k(int i) { __shared__ volatile int TILE[4]; TILE[i] = 1; }"],
  ["row2", "__global__ void k(int i) { __shared__ volatile int row2[4]; row2[i] = 1; }"],
  ["tile_1", "__global__ void k(int i) { __shared__ volatile int tile_1[4]; tile_1[i] = 1; }"],
  ["E1x", "__global__ void k(int i) { __shared__ volatile int E1x[4]; E1x[i] = 1; }"],
  [
    "tile",
    "__global__ void k(int i) { { __shared__ volatile int tile[8]; tile[i] = 1; } __shared__ volatile int tile[4]; tile[i] = 1; }",
  ],
  [
    "tile",
    "template <int N> __device__ void f(int i) { __shared__ volatile int tile[N]; tile[i] = 1; } __global__ void k(int i) { f<4>(i); }",
  ],
  ["tile", "__global__ void k(int i) { [&] { __shared__ volatile int tile[4]; tile[i] = 1; }(); }"],
  ["bins", "namespace stats { __device__ int bins[4]; } __global__ void k(int i) { stats::bins[i] = 1; }"],
  ["bins", "namespace { __device__ volatile int bins[4]; } __global__ void k(int i) { bins[i] = 1; }"],
  ["bins", "static __device__ volatile int bins[4]; __global__ void k(int i) { bins[i] = 1; }"],
  [
    "bins",
    "template <class T, int N> __device__ T bins[N]; __global__ void k(int i) { bins<int, 4>[i] = 1; }",
  ],
  ["seen", "__global__ void k(int i) { static volatile int seen[4]; seen[i] = 1; }"],
  [
    "steps",
    "__device__ int out; __global__ void k(int i) { const int steps[4] = {3, 1, 4, 1}; out = steps[i]; }",
  ],
  [
    "steps",
    "__device__ int out; __global__ void k(int i) { static const int steps[4] = {3, 1, 4, 1}; out = steps[i]; }",
  ],
  ["dyn", "namespace ns { extern __shared__ int dyn[]; } __global__ void k(int i) { ns::dyn[i] = 1; }"],
])("`%s` is named as in the source: %s", (name, source) => {
  const { faults, message } = faultOf(source, { grid: 1, block: 1 }, [4]);
  expect(faults).toMatchObject([{ array: name }]);
  expect(message).not.toMatch(/_Z|\$/);
});

describe("a local array that is indexed past its end", () => {
  const source = (bound) => `__global__ void k(const float* in, float* out, int n) {
    float t[8], sum = 0;
    for (int i = 0; i < 8; i++) t[i] = in[i];
    for (int i = 0; i ${bound}; i++) sum += t[i];
    *out = sum;
  }`;
  const args = () => [cuda.zeros("float32", 8).fill(1), cuda.zeros("float32", 1), 8];

  test.each([
    ["<= n", []],
    ["<= 8", ["-G"]],
  ])("by a loop to %s is caught with the options %j", (bound, options) =>
    cuda.scope(() => {
      const { faults } = faultOf(source(bound), { grid: 1, block: 1 }, args(), options);
      expect(faults).toMatchObject([{ kind: "out-of-bounds", array: "t", index: 8, line: 4 }]);
    }),
  );

  test.each([[[]], [["-G"]]])("is quiet within its bounds, with the options %j", (options) =>
    cuda.scope(() => {
      const [input, out, n] = args();
      cuda.compile(source("< 8"), { options }).kernel("k").launch({ grid: 1, block: 1 }, input, out, n);
      expect(out.toArray()).toEqual([8]);
    }),
  );
});
