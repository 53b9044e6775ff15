import { describe, expect, test } from "vitest";
import { formatValue } from "../../kernel/debugger/index.ts";
import * as cuda from "../../kernel/index.ts";
import { once } from "../../kernel/support/once.ts";
import { useCuda } from "../support/cuda.ts";
import { program, range } from "./threads-support.ts";

useCuda();

const { kernel, on } = program(`#include <cuda_fp16.h>
#include <cuda_bf16.h>
#define ROWS 2
enum class Mode : char { Off, Back = -1 };
struct Base { int id; };
struct Body : Base {
  float2 at;
  unsigned flags : 3;
  int tilt : 4;
  __device__ float scaled(float by) const {
    float wide = at.x * by;
    return wide;
  }
};
__constant__ float weights[3] = {0.5f, 0.25f, 2};
__device__ int visits;
__device__ int unrelated;

__global__ void scalars(double* out, bool flag, char letter, long long big) {
  int i = threadIdx.x;
  char next = letter + i;
  unsigned char byte = 250 + i;
  short negative = -i;
  unsigned wraps = -i;
  unsigned long long huge = big * i;
  const long long fixed = -5000000000000000001;
  const int SIZE = 3;
  float third = i / 3.0f;
  double exact = i / 3.0;
  __half half = __float2half(i + 0.5f);
  __nv_bfloat16 brain = __float2bfloat16(-i);
  Mode mode = i ? Mode::Back : Mode::Off;
  dim3 extent(i, 2);
  float4 quad = make_float4(i, 1, 2, third);
  out[i] = next + byte + negative + wraps + huge + (double)fixed + SIZE + exact + __half2float(half) + __bfloat162float(brain) + (int)mode + extent.x + quad.w + flag;
}

__global__ void bools(int* out, int n) {
  int i = threadIdx.x;
  bool inside = i < n, odd = i & 1;
  bool both = inside && odd;
  if (i == 100) return;
  if (inside) out[i] = odd;
  inside = i > 0;
  if (i == 101) return;
  if (both) out[i] += inside;
  if (i < 100) {
    bool both = i == 2;
    if (n > 0) out[i] += both;
  }
  out[i] += 1;
}

__global__ void scopes(int* out) {
  int i = threadIdx.x;
  int late;
  int row[3];
  for (int k = 0; k < 2; k++) {
    int fresh;
    int pair[2];
    pair[k] = k + 5;
    if (k == 0)
      fresh = 9;
    row[k] = pair[k];
    if (k == 0) out[0] = fresh;
  }
  if (i == 1) {
    int i = 70;
    late = i + 1;
  }
  out[i] = late + row[0];
}

__device__ void bump(int& count, float* where) {
  count += 2;
  *where = count;
}

__global__ void memory(const float* in, float* out, Body body) {
  __shared__ float tile[ROWS][4];
  __shared__ Base one;
  extern __shared__ short extra[];
  int i = threadIdx.x;
  tile[1][i] = in[i] * weights[1];
  extra[i] = -i;
  if (i == 0) one.id = 6;
  __syncthreads();
  float own[4] = {1, 2, 3, 4};
  int count = i;
  bump(count, own + 2);
  const float* past = in + 2 * i;
  const float4* wide = (const float4*)in + 1;
  float* shared = &tile[1][2];
  float* member = &body.at.y;
  int* single = &count;
  float* none = nullptr;
  float& result = out[i];
  auto add = [&count, i](float x) {
    return x + count + i;
  };
  atomicAdd(&visits, 1);
  result = add(*past + wide->x + *shared + *member + *single + !none) + body.scaled(2) + extra[0] + one.id;
}

__global__ void heap(int* out) {
  int* block = (int*)malloc(8);
  for (int each : {3, 4})
    block[0] = each;
  out[0] = block[0];
  free(block);
}

template <typename T, int N> __global__ void templated(T* out) {
  __shared__ [[gnu::aligned(16)]] T spare, staged[N];
  extern __shared__ char twice[]; extern __shared__ char twice[];
  T mine = threadIdx.x * T(3);
  staged[threadIdx.x] = mine;
  __syncthreads();
  out[threadIdx.x] = staged[N - 1 - threadIdx.x];
}`);

const stepsOf = (name, config, thread, ...args) =>
  kernel(name)
    .debug(config, ...args)
    .thread({ thread }).steps;
const after = (steps, text) => on(steps, text).at(-1).variables;

test("every kind of scalar has its value, by its name in the source", () => {
  using out = cuda.zeros("float64", 8);
  const steps = stepsOf("scalars", { grid: 1, block: 8 }, 7, out, true, 97, 2n ** 60n + 1n);
  expect(steps.at(-1).variables).toEqual({
    out: { array: "out", offset: 0, address: expect.any(BigInt) },
    flag: true,
    letter: 97,
    big: 2n ** 60n + 1n,
    i: 7,
    next: 104,
    byte: 1,
    negative: -7,
    wraps: 2 ** 32 - 7,
    huge: 7n * (2n ** 60n + 1n),
    fixed: -5000000000000000001n,
    SIZE: 3,
    third: Math.fround(7 / 3),
    exact: 7 / 3,
    half: 7.5,
    brain: -7,
    mode: "Back",
    extent: { x: 7, y: 2, z: 1 },
    quad: { x: 7, y: 1, z: 2, w: Math.fround(7 / 3) },
  });
  expect(Object.keys(steps[0].variables)).toEqual(["out", "flag", "letter", "big"]);
  expect(Object.keys(after(steps, "short negative")).slice(4)).toEqual(["i", "next", "byte", "negative"]);
});

test("bools have their values, though the compiler does not say where most of them are", () => {
  using out = cuda.zeros("int32", 4);
  const debug = kernel("bools").debug({ grid: 1, block: 4 }, out, 2);
  for (const thread of range(4)) {
    const { steps } = debug.thread({ thread });
    const [inside, odd] = [thread < 2, thread % 2 === 1];
    expect(after(steps, "bool inside")).toMatchObject({ inside, odd });
    expect(after(steps, "bool both = inside")).toMatchObject({ inside, odd, both: inside && odd });
    expect(after(steps, "inside = i > 0").inside).toBe(thread > 0);
    expect(after(steps, "if (n > 0)").both).toBe(thread === 2);
    expect(steps.at(-1).variables.both).toBe(inside && odd);
  }
});

test("a variable is left out until it has a value, in each iteration anew, and an inner one hides an outer", () => {
  using out = cuda.zeros("int32", 2);
  const [zero, one] = [0, 1].map((thread) => stepsOf("scopes", { grid: 1, block: 2 }, thread, out));
  const [first, second] = on(zero, "row[k] = pair[k]").map(({ variables: { out: _, ...rest } }) => rest);
  expect(first).toEqual({ i: 0, k: 0, fresh: 9, pair: [5, null], row: [5, null, null] });
  expect(second).toEqual({ i: 0, k: 1, pair: [null, 6], row: [5, 6, null] });
  expect(Object.keys(zero.at(-1).variables)).toEqual(["out", "i", "row"]);
  expect(after(one, "late = i + 1")).toMatchObject({ i: 70, late: 71 });
  expect(one.at(-1).variables).toMatchObject({ i: 1, late: 71 });
});

describe("memory", () => {
  const steps = once(() => {
    using input = cuda.toDevice(Float32Array.from(range(8, (index) => 10 + index)), { name: "samples" });
    using out = cuda.zeros("float32", 4);
    const body = { id: 4, at: { x: 1.5, y: 2.5 }, flags: 5, tilt: -3 };
    return stepsOf("memory", { grid: 1, block: 4, sharedBytes: 12 }, 3, input, out, body);
  });

  test("shared arrays have their shapes, and only the elements that some thread has written", () => {
    expect(after(steps(), "float own[4]")).toMatchObject({
      tile: [range(4, () => null), range(4, (index) => (10 + index) / 4)],
      extra: [0, -1, -2, -3, null, null],
      one: { id: 6 },
    });
    expect(Object.keys(steps()[0].variables)).toEqual(["weights", "visits", "in", "out", "body"]);
    expect(steps()[1].variables.extra[3]).toBeNull();
  });

  test("a struct has its base's members and its bit-fields, and module variables have their values", () => {
    expect(steps()[0].variables).toMatchObject({
      body: { id: 4, at: { x: 1.5, y: 2.5 }, flags: 5, tilt: -3 },
      weights: [0.5, 0.25, 2],
    });
    const [atomic] = on(steps(), "atomicAdd");
    expect(atomic.variables.visits).toBe(4);
    expect(atomic.writes).toEqual([{ array: "visits", index: 0, value: 4 }]);
    expect(on(steps(), "tile[1][i] =")[0]).toMatchObject({
      reads: [
        { array: "samples", index: 3, value: 13 },
        { array: "weights", index: 1, value: 0.25 },
      ],
      writes: [{ array: "tile", index: 7, value: 3.25 }],
      changed: ["tile"],
    });
  });

  test("a pointer is its array and offset", () => {
    const { past, wide, shared, member, single, none } = steps().at(-1).variables;
    expect(past).toEqual({ array: "samples", offset: 6, address: expect.any(BigInt) });
    expect(shared).toMatchObject({ array: "tile", offset: 6 });
    expect([wide, shared, member, single, none].map((each) => formatValue(each))).toEqual([
      "&samples[4]",
      "&tile[1][2]",
      "&body.at.y",
      "&count",
      "nullptr",
    ]);
  });

  test("a reference is what it refers to, and changes the caller's variable", () => {
    const [inner] = on(steps(), "count += 2");
    expect(inner).toMatchObject({
      variables: { count: 5, where: { array: "own", offset: 2 } },
      changed: ["count"],
    });
    expect(on(steps(), "bump(count, own")[0]).toMatchObject({
      variables: { count: 5, own: [1, 2, 5, 4] },
      changed: ["own", "count"],
    });
    expect(steps().at(-1).variables.result).toBe(16 + 14 + 3 + 2.5 + 5 + 1 + 5 + 3 + 3 + 6);
  });

  test("a method has its object's members, and a lambda what it captured", () => {
    const [method] = on(steps(), "float wide = at.x");
    expect(method).toMatchObject({
      function: "Body::scaled",
      variables: { this: { path: "body" }, id: 4, tilt: -3, by: 2, wide: 3 },
    });
    const [lambda] = on(steps(), "return x + count");
    expect(lambda.function).toBe("lambda");
    expect(lambda.variables).toEqual({ count: 5, i: 3, x: 41.5 });
  });

  test("an array is one object for as long as it does not change, and so is each of its rows", () => {
    const [before, last] = [after(steps(), "float own[4]"), steps().at(-1).variables];
    expect(last.tile).toBe(before.tile);
    expect(last.own).not.toBe(before.own);
  });
});

test("a pointer to the heap is in no array, and the compiler's own variables are left out", () => {
  using out = cuda.zeros("int32", 1);
  const { out: _, ...rest } = after(stepsOf("heap", { grid: 1, block: 1 }, 0, out), "block[0] = each");
  expect(rest).toEqual({ block: { offset: 0, address: expect.any(BigInt) }, each: 4 });
});

test("a template's variables have the types of its arguments", () => {
  using out = cuda.zeros("int64", 3);
  const last = stepsOf("templated<long long, 3>", { grid: 1, block: 3 }, 2, out).at(-1);
  expect(last).toMatchObject({
    function: "templated<long long, 3>",
    variables: { mine: 6n, staged: [0n, 3n, 6n] },
  });
});

test.each([
  [Math.fround(0.1), "0.1"],
  [0.1 + 0.2, "0.30000000000000004"],
  [2 ** 31 - 128, "2147483520"],
  [-0, "-0"],
  [{ x: 1, y: null, on: true }, "{x: 1, y: ?, on: true}"],
  [range(100), "[0, 1, 2, 3, 4, 5, 6, 7, …]"],
  [range(9, () => range(4)), "[[0, 1, 2, 3], [0, 1, …], …]"],
  [{ offset: 0, address: 4096n }, "0x1000"],
  [{ offset: 1, address: 2n, size: 3 }, "{offset: 1, address: 2, …}"],
])("%o is written as %s", (value, text) => {
  expect(formatValue(value, 28)).toBe(text);
});
