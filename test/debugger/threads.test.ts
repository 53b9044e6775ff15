import { describe, expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";
import { program, range } from "./threads-support.ts";

useCuda();

const { kernel, on, lineOf, textsOf } = program(
  `#include <cassert>
#include "square.h"
__device__ float clamped(float v) {
  if (v < 0)
    return 0;
  return v;
}
__device__ __forceinline__ float doubled(float w) {
  float sum = w + w;
  return square(sum);
}
__device__ int factorial(int n) {
  if (n < 2) return 1;
  return n * factorial(n - 1);
}
__global__ void calls(const float* in, float* out) {
  float a = clamped(in[threadIdx.x]);
  float b = doubled(a) + expf(0 * a);
  out[threadIdx.x] = b + factorial(3);
}
__global__ void branches(int* out, int n) {
  int t = threadIdx.x;
  if (t >= n)
    return;
  int total = 0;
  for (int k = 0; k < 3; k++) {
    if (k == t)
      continue;
    if (k > t) {
      total += 100;
      break;
    } else {
      total += 1;
    }
  }
  out[t] = total;
}
__global__ void reduce(const float* values, float* result, int* tickets) {
  __shared__ float partial[2];
  int lane = threadIdx.x % 32;
  float mine = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (int offset = 16; offset > 0; offset /= 2)
    mine += __shfl_down_sync(~0u, mine, offset);
  if (lane == 0) partial[threadIdx.x / 32] = mine;
  __syncthreads();
  if (threadIdx.x == 0) {
    int ticket = atomicAdd(tickets, 1);
    result[ticket] = partial[0] + partial[1];
  }
}
__global__ void loops(const int* steps, int* sums, int outer, int inner) {
  int acc = 0;
  for (int u = 0; u < outer; u++) {
    for (int v = 0; v < inner; v++) acc += steps[v % 4];
  }
  sums[0] = acc;
}
struct Pair { int key; float weight; };
__global__ void wide(const float* floats, Pair* pairs) {
  int place = (blockIdx.y * gridDim.x + blockIdx.x) * 100 + threadIdx.y * 10 + threadIdx.x;
  float4 four = ((const float4*)floats)[1];
  if (place == 321) pairs[1] = Pair{place, four.y};
}
__global__ void endless(int* flag) {
  unsigned turns = 0;
  while (turns != 5 + flag[0]) turns += 2;
  flag[0] = turns;
}
__global__ void constants(float* c) {
  c[0] = 1;
  float both[2] = {1, 2};
  c[1] = both[threadIdx.x];
}
__global__ void stuck(int* done) {
  if (threadIdx.x == 0) __syncwarp(3);
  else __syncthreads();
  done[threadIdx.x] = 1;
}
__global__ void wrong(const int* few, int at) {
  __shared__ int slots[4];
  int got = few[at];
  slots[at] = got;
  assert(got == 1);
  slots[0] += 2;
}`,
  { headers: { "square.h": "__device__ inline float square(float s) {\n  return s * s;\n}" } },
);

test("steps into the user's functions, whether called, inlined or in a header, and not into CUDA's", () => {
  using input = cuda.toDevice(Float32Array.of(-1, 3));
  using out = cuda.zeros("float32", 2);
  const debug = kernel("calls").debug({ grid: 1, block: 2 }, input, out);
  const { steps, total } = debug.thread({ thread: 1 });
  const where = (step) =>
    `${[...step.callers, step].map((each) => each.function).join(" > ")} ${step.file ?? ""}${step.line}`;
  expect(steps.map(where)).toEqual([
    "calls 16",
    ...[3, 4, 6].map((line) => `calls > clamped ${line}`),
    "calls 17",
    "calls > doubled 9",
    "calls > doubled > square square.h1",
    "calls > doubled > square square.h2",
    "calls > doubled 10",
    "calls 18",
    ...[1, 2, 3].flatMap((depth) => [12, 13].map((line) => `calls${" > factorial".repeat(depth)} ${line}`)),
    "calls > factorial > factorial 14",
    "calls > factorial 14",
    "calls 19",
  ]);
  expect(steps.map(({ number }) => number)).toEqual(range(total));
  expect(steps[7].callers).toEqual([
    { function: "calls", line: 18 },
    { function: "doubled", line: 10 },
  ]);
  expect(steps[5].variables).toEqual({ w: 3, sum: 6 });
  expect(on(steps, "factorial(n - 1)").map(({ variables }) => variables)).toEqual([{ n: 2 }, { n: 3 }]);
  expect(steps[4]).toMatchObject({
    variables: { a: 3 },
    changed: ["a"],
    reads: [{ array: "in", index: 1, value: 3 }],
  });
  expect(steps[9]).toMatchObject({ variables: { b: 37 }, changed: ["b"] });
  expect(steps.at(-1).writes).toEqual([{ array: "out", index: 1, value: 43 }]);
  expect(
    debug
      .thread()
      .steps.slice(1, 5)
      .map(({ line }) => line),
  ).toEqual([3, 4, 5, 17]);
});

test("each thread has the lines of its own way through branches and loops", () => {
  using out = cuda.zeros("int32", 4);
  const debug = kernel("branches").debug({ grid: 1, block: 5 }, out, 4);
  const loop = "for (int k = 0; k < 3; k++) {";
  for (const t of range(5)) {
    const lines = ["__global__ void branches(int* out, int n) {", "int t = threadIdx.x;", "if (t >= n)"];
    let total = 0;
    lines.push(...(t >= 4 ? ["return;"] : ["int total = 0;", loop]));
    for (let k = 0; t < 4 && k < 3; k++) {
      lines.push("if (k == t)", ...(k === t ? ["continue;"] : ["if (k > t) {"]));
      if (k !== t) total += k > t ? 100 : 1;
      if (k !== t) lines.push(...(k > t ? ["total += 100;", "break;"] : ["total += 1;"]));
      if (k > t) break;
      lines.push(loop);
    }
    const { steps } = debug.thread({ thread: t });
    expect(textsOf(steps)).toEqual(t >= 4 ? lines : [...lines, "out[t] = total;"]);
    expect(steps.at(-1).variables.total).toBe(t >= 4 ? undefined : total);
  }
});

test("a constant that two lines share does not lead back to the first", () => {
  using c = cuda.zeros("float32", 2);
  const { steps } = kernel("constants").debug({ grid: 1, block: 1 }, c).thread();
  expect(steps.map(({ line }) => line - lineOf("void constants"))).toEqual([0, 1, 2, 3]);
});

test("values come through shuffles, barriers and the atomics of earlier blocks", () => {
  const host = range(192, (index) => (index * 7) % 11);
  using values = cuda.toDevice(Float32Array.from(host));
  using result = cuda.zeros("float32", 3);
  using tickets = cuda.zeros("int32", 1);
  const { steps } = kernel("reduce")
    .debug({ grid: 3, block: 64 }, values, result, tickets)
    .thread({ block: 2 });
  const sum = (start, stride) =>
    range(32 / stride, (index) => host[start + index * stride]).reduce((a, b) => a + b);
  const shuffles = on(steps, "__shfl_down_sync").map(({ variables }) => [variables.offset, variables.mine]);
  expect(shuffles).toEqual([16, 8, 4, 2, 1].map((offset) => [offset, sum(128, offset)]));
  expect(on(steps, "threadIdx.x == 0) {")[0].variables.partial).toEqual([sum(128, 1), sum(160, 1)]);
  expect(on(steps, "atomicAdd")[0]).toMatchObject({
    variables: { ticket: 2 },
    reads: [{ array: "tickets", index: 0, value: 2 }],
    writes: [{ array: "tickets", index: 0, value: 3 }],
  });
  expect(steps.at(-1)).toMatchObject({
    reads: [0, 1].map((index) => ({ array: "partial", index, value: sum(128 + 32 * index, 1) })),
    writes: [{ array: "result", index: 2, value: sum(128, 1) + sum(160, 1) }],
  });
  expect([...result.toHost()]).toEqual([0, 0, 0]);
});

describe("loops", () => {
  function debug(outer, inner) {
    using steps = cuda.toDevice(Int32Array.of(1, 2, 3, 4));
    using sums = cuda.zeros("int32", 1);
    return kernel("loops").debug({ grid: 1, block: 1 }, steps, sums, outer, inner);
  }
  const upTo = (count) => 10 * Math.floor(count / 4) + [0, 1, 3, 6][count % 4];

  test("a loop on one line is a step for each iteration", () => {
    const steps = on(debug(1, 3).thread().steps, "acc +=");
    expect(
      steps.map(({ variables: { v, acc }, reads }) => [v, acc, reads.map(({ index }) => index)]),
    ).toEqual([
      [0, 1, [0]],
      [1, 3, [1]],
      [2, 6, [2]],
      [3, 6, []],
    ]);
  });

  test("long ones keep their first and last iterations at each depth, and count the rest", () => {
    const [outer, inner] = [100, 200];
    const long = debug(outer, inner);
    const { steps, total } = long.thread();
    expect(total).toBe(4 + outer * (inner + 2));
    expect(steps.length).toBeLessThanOrEqual(5000);
    expect(steps.reduce((count, { skipped = 0 }) => count + 1 + skipped, 0)).toBe(total);
    const bodies = on(steps, "acc +=").filter(({ reads }) => reads.length > 0);
    for (const { number, variables } of bodies) {
      expect(number).toBe(3 + variables.u * (inner + 2) + variables.v);
      expect(variables.acc).toBe(variables.u * upTo(inner) + upTo(variables.v + 1));
    }
    const kept = bodies.map(({ variables: { u, v } }) => `${u} ${v}`);
    expect(kept).toEqual(expect.arrayContaining(["0 0", "0 5", "0 199", "5 0", "99 0", "99 194", "99 199"]));
    expect(kept.filter((each) => /^50 | 100$/.test(each))).toEqual([]);
    expect(steps.at(-1).writes).toEqual([{ array: "sums", index: 0, value: outer * upTo(inner) }]);

    const window = long.thread({ from: 3 + 50 * (inner + 2) + 100, count: 2 });
    expect(window.steps.map(({ variables: { u, v } }) => [u, v])).toEqual([
      [50, 100],
      [50, 101],
    ]);
  });

  test("one that never ends gives its first steps", () => {
    using flag = cuda.zeros("int32", 1);
    const { steps } = kernel("endless").debug({ grid: 1, block: 2 }, flag).thread({ thread: 1, count: 5 });
    expect(steps.map(({ variables }) => variables.turns)).toEqual([undefined, 0, 2, 4, 6]);
  });
});

describe("a grid of two dimensions", () => {
  function debug() {
    using floats = cuda.toDevice(Float32Array.from(range(8)));
    using pairs = cuda.zeros(cuda.struct({ key: "int32", weight: "float32" }), 2);
    return kernel("wide").debug({ grid: [2, 2], block: [4, 3] }, floats, pairs);
  }

  test("a vector is read as its elements, and a struct is written as one", () => {
    const { block, thread, steps } = debug().thread({ block: [1, 1], thread: [1, 2] });
    expect([block, thread]).toEqual([
      [1, 1, 0],
      [1, 2, 0],
    ]);
    expect(steps[2].reads.toSorted((a, b) => a.index - b.index)).toEqual(
      range(4, (k) => ({ array: "floats", index: 4 + k, value: 4 + k })),
    );
    expect(steps[3].writes).toEqual([{ array: "pairs", index: 1, value: { key: 321, weight: 5 } }]);
  });

  test.each([
    [{ thread: 4 }, "There is no thread 4: the last in a block is [3, 2]"],
    [{ block: [0, 0, 1] }, "There is no block [ 0, 0, 1 ]: the last in the grid is [1, 1]"],
    [{ thread: [0, -1] }, "thread's y must be a whole number of at least 0, but is -1"],
    [{ thread: { x: 1 } }, "thread must be a number or [x, y, z], but is { x: 1 }"],
    [{ block: "1" }, "block must be a whole number"],
    [{ threads: 1 }, "thread() has no option `threads`"],
    [{ count: 1e6 }, "count must be a whole number from 1 to 5000"],
  ])("%o is refused", (options, message) => {
    expect(() => debug().thread(options)).toThrow(message);
  });
});

test("an access out of bounds and a failed assertion show on their steps", () => {
  using few = cuda.toDevice(Int32Array.of(1, 1, 1));
  const { steps } = kernel("wrong").debug({ grid: 1, block: 1 }, few, 5).thread();
  expect(steps.slice(1)).toMatchObject([
    { variables: { got: 0 }, reads: [{ array: "few", index: 5, value: 0, outOfBounds: true }] },
    { writes: [{ array: "slots", index: 5, outOfBounds: true }] },
    { line: lineOf("assert(got"), failure: expect.stringContaining("got == 1") },
  ]);
});

test("a thread that waits for ever ends on the line where it waits", () => {
  using done = cuda.zeros("int32", 2);
  const { steps, fault } = kernel("stuck").debug({ grid: 1, block: 2 }, done).thread();
  expect(steps.at(-1).line).toBe(lineOf("__syncwarp(3)"));
  expect(fault).toContain("will never arrive");
});
