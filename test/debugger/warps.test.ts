import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";
import { program, range } from "./threads-support.ts";

useCuda();

const { kernel, on, textsOf } = program(`__device__ int halved(int h) {
  return h / 2;
}
__global__ void diverge(int* out, int n) {
  int t = threadIdx.x;
  if (t >= n) return;
  int x;
  if (t % 2 == 0) {
    x = halved(t);
  } else {
    x = -t;
  }
  for (int k = 0; k < t % 3; k++) {
    x += 100;
  }
  if (t % 4 == 1) x = halved(x);
  out[t] = x;
}
__global__ void scan(float* sums) {
  __shared__ float seen[32];
  float v = threadIdx.x;
  for (int d = 1; d < 32; d *= 2) {
    float up = __shfl_up_sync(~0u, v, d);
    if (threadIdx.x >= d)
      v += up;
  }
  seen[threadIdx.x] = v;
  __syncthreads();
  sums[threadIdx.x] = seen[31 - threadIdx.x];
}
__global__ void uneven(int* counts) {
  int count = 0;
  for (int j = 0; j < 2000 * threadIdx.x; j++) count += 2;
  counts[threadIdx.x] = count;
}`);

const cellsOf = (rows) => rows.map(({ variable, lanes }) => [variable, lanes]);

function diverge() {
  using out = cuda.zeros("int32", 38);
  return kernel("diverge").debug({ grid: 1, block: 40 }, out, 38);
}

test("each arm of a branch and each iteration is a row, and the lanes meet again after them", () => {
  const { rows, threads, variables } = diverge().warp({ warp: 1 });
  const _ = undefined;
  const ran = (...lanes) => range(8, (lane) => (lanes.includes(lane) ? null : _));
  const [all, live] = [ran(...range(8)), ran(...range(6))];
  expect(threads).toEqual(range(8, (lane) => [32 + lane, 0, 0]));
  expect(
    textsOf(rows)
      .map((text, row) => [text.slice(0, 14), ...cellsOf(rows)[row]])
      .slice(1),
  ).toEqual([
    ["int t = thread", "t", range(8, (lane) => 32 + lane)],
    ["if (t >= n) re", _, all],
    ["if (t % 2 == 0", _, live],
    ["__device__ int", "h", [32, _, 34, _, 36, _, _, _]],
    ["return h / 2;", _, ran(0, 2, 4)],
    ["x = halved(t);", "x", [16, _, 17, _, 18, _, _, _]],
    ["x = -t;", "x", [_, -33, _, -35, _, -37, _, _]],
    ["for (int k = 0", "k", [0, 0, 0, 0, 0, 0, _, _]],
    ["x += 100;", "x", [116, _, 117, 65, _, 63, _, _]],
    ["for (int k = 0", "k", [1, _, 1, 1, _, 1, _, _]],
    ["x += 100;", "x", [216, _, _, 165, _, _, _, _]],
    ["for (int k = 0", "k", [2, _, _, 2, _, _, _, _]],
    ["__device__ int", "h", [_, -33, _, _, _, 63, _, _]],
    ["return h / 2;", _, ran(1, 5)],
    ["if (t % 4 == 1", "x", [216, -16, 117, 165, 18, 31, _, _]],
    ["out[t] = x;", "out", [216, -16, 117, 165, 18, 31, _, _]],
  ]);
  expect(rows.filter(({ depth }) => depth === 1).map((row) => row.function)).toEqual(
    range(4, () => "halved"),
  );
  expect(variables).toEqual(["out", "n", "t", "x", "k", "h"]);
});

test("a chosen variable is on every row, and null where it has no value", () => {
  const { rows } = diverge().warp({ variable: "x" });
  expect(on(rows, "if (t % 2 == 0)")[0].lanes).toEqual(range(32, () => null));
  expect(on(rows, "for (int k")[0].lanes).toEqual(range(32, (t) => (t % 2 ? -t : t / 2)));
  expect(new Set(rows.map(({ variable }) => variable))).toEqual(new Set(["x"]));
});

test("shuffles and barriers keep their rows, and an expression can be shown", () => {
  using sums = cuda.zeros("float32", 32);
  const debug = kernel("scan").debug({ grid: 1, block: 32 }, sums);
  const window = (t, width) => range(Math.min(width, t + 1), (back) => t - back).reduce((a, b) => a + b);
  const { rows } = debug.warp();
  expect(cellsOf(on(rows, "v += up"))).toEqual(
    [1, 2, 4, 8, 16].map((d) => ["v", range(32, (t) => (t >= d ? window(t, 2 * d) : undefined))]),
  );
  expect(cellsOf(on(rows, "seen[threadIdx.x] ="))).toEqual([["seen", range(32, (t) => window(t, 32))]]);
  const watched = debug.warp({ variable: "seen[31 - threadIdx.x] - v" }).rows;
  expect(watched.at(-1).lanes).toEqual(range(32, (t) => window(31 - t, 32) - window(t, 32)));
});

test("a long loop is abridged, and lanes that left it early wait for the others", () => {
  using counts = cuda.zeros("int32", 4);
  const { rows, total } = kernel("uneven").debug({ grid: 1, block: 4 }, counts).warp();
  expect(total).toBe(3 + 6001);
  expect(rows.length).toBeLessThanOrEqual(1000);
  expect(rows.reduce((count, { skipped = 0 }) => count + 1 + skipped, 0)).toBe(total);
  const loop = on(rows, "count += 2");
  expect(loop[1].lanes).toEqual([undefined, 4, 4, 4]);
  expect(loop.at(-2).lanes).toEqual([undefined, undefined, undefined, 12000]);
  expect(cellsOf(rows).at(-1)).toEqual(["counts", [0, 4000, 8000, 12000]]);
});

test.each([
  [{ warp: 2 }, "warp must be a whole number from 0 to 1, but is 2"],
  [{ variable: "y" }, "No line that this warp ran has `y` in scope. Its variables are out, n, t, x, k, h"],
  [{ variable: "x +" }, "The expression ends where a value should come"],
  [{ variable: "x.y" }, "int has no member `y`"],
  [{ variable: 3 }, "variable must be a string, but is 3"],
])("%o is refused", (options, message) => {
  expect(() => diverge().warp(options)).toThrow(message);
});
