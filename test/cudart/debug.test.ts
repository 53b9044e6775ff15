import { describe, expect, test } from "vitest";
import { Executable } from "../../kernel/cudart/index.ts";
import { once } from "../../kernel/support/once.ts";
import { collectNotices, muteOutput, sourceOf } from "../support/programs.ts";

const SOURCE = `#include <cstdio>
#include <cstdlib>
struct Field { float* cells; int count; };
__constant__ float gain;
namespace {
template <int SHIFT> __global__ void advance(Field from, float* to) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float left = from.cells[(i + SHIFT) % from.count];
  to[i] = gain * left;
}
}
__global__ void start(float* x, int first) { x[threadIdx.x] = first + threadIdx.x; }
__global__ void last(Field* field) { field->cells[field->count - 1] = 0.5f; }
void pointers();
int main(int, char** words) {
  float *d_even, *d_odd, two = 2;
  int first;
  if (scanf("%d", &first) != 1) return 1;
  cudaMalloc(&d_even, 32);
  cudaMalloc(&d_odd, 32);
  cudaMemcpyToSymbol(gain, &two, 4);
  start<<<1, 8>>>(d_even, first);
  for (int pass = 0; pass < 4; pass++)
    advance<1><<<pass == atoi(words[1]) ? 3 : 2, 4>>>(Field{pass % 2 ? d_odd : d_even, 8}, pass % 2 ? d_even : d_odd);
  Field* d_field;
  Field field{d_even, 8};
  cudaMalloc(&d_field, sizeof field);
  cudaMemcpy(d_field, &field, sizeof field, cudaMemcpyHostToDevice);
  last<<<1, 1>>>(d_field);
  cudaFree(d_field);
  cudaFree(d_even);
  cudaFree(d_odd);
  puts("done");
  if (atoi(words[1]) == -2) pointers();
}
__global__ void table(int** rows) { rows[0][1] = 300; }
__global__ void fromOne(int* x) { x[1] = 7; }
__global__ void range(const int* begin, const int* end, int* count) {
  for (const int* at = begin; at != end && *count < 200; at++) *count += 1 + *at;
}
__global__ void touch(int* x) { x[2] = 1; }
void pointers() {
  int *d_first, *d_second, **d_rows, *d_gone, local[4];
  cudaMalloc(&d_first, 512);
  cudaMalloc(&d_second, 512);
  cudaMalloc(&d_rows, 8);
  cudaMalloc(&d_gone, 16);
  cudaMemset(d_first, 0, 512);
  cudaMemset(d_second, 0, 512);
  cudaMemcpy(d_rows, &d_first, 8, cudaMemcpyHostToDevice);
  range<<<1, 1>>>(d_first, d_first + 128, d_second);
  table<<<1, 1>>>(d_rows);
  int* d_large;
  cudaMalloc(&d_large, 1 << 23);
  fromOne<<<1, 1>>>(d_large - 1);
  cudaFree(d_gone);
  touch<<<1, 1>>>(d_gone);
  touch<<<1, 1>>>(local);
}`;

const built = once(() => Executable.build(sourceOf(SOURCE)));

async function run(faultyPass, options) {
  collectNotices();
  muteOutput();
  return (await built()).start({ args: [String(faultyPass)], stdin: Buffer.from("10"), ...options });
}

test("a program's launch is debugged with the memory that it found, without showing the output again", async () => {
  const clean = await run(-1);
  const printed = process.stdout.write.mock.calls.length;
  using debug = await clean.debug({ kernel: "advance", launch: 2 });
  expect(process.stdout.write.mock.calls).toHaveLength(printed);
  // Two passes have shifted the values by two places, and doubled them twice.
  const left = 4 * (10 + ((6 + 1 + 2) % 8));
  expect(debug.thread({ block: 1, thread: 2 }).steps.at(-1)).toMatchObject({
    line: 9,
    variables: { i: 6, left, gain: 2, from: { count: 8, cells: { array: "d_even", offset: 0 } } },
    writes: [{ array: "d_odd", index: 6, value: 2 * left }],
  });
  const [write] = debug.explain("d_odd", 6).writes;
  expect(write.reads).toContainEqual({ array: "d_even", index: 7, value: left });
  expect(debug.fault).toBeUndefined();
});

test("memory that is reached through a pointer in memory has its C++ type", async () => {
  using debug = await (await run(-1)).debug({ kernel: "last" });
  expect(debug.thread().steps.flatMap(({ writes }) => writes)).toEqual([
    { array: "d_even", index: 7, value: 0.5 },
  ]);
});

test("its KernelFault leads to the launch and the thread that faulted", async () => {
  const faulty = await run(1);
  expect(faulty.error.message.split("\n").at(-1)).toBe(
    "  To step through that thread: (await cuda.lastProgram.debug()).thread({ block: 2, thread: 0 })",
  );
  using debug = await faulty.debug();
  expect(debug.thread({ block: 2, thread: 0 }).step.writes).toMatchObject([
    { array: "d_even", index: 8, outOfBounds: true },
  ]);
  expect(String(debug)).toContain("thread 0 of block 2");
  expect((await run(1, { inTerminal: true })).error.message).not.toContain("To step through");
});

test("a launch that the program never makes is refused, with those that it does make", async () => {
  const clean = await run(-1);
  await expect(clean.debug({ line: 24, launch: 4 })).rejects.toThrow(
    "The program made no launch 4 at line 24 (launches count from 0)\n  start at line 22: 1 launch\n  advance<1> at line 24: 4 launches",
  );
  await expect(clean.debug({ kernel: 3 })).rejects.toThrow("kernel must be a kernel's name");
});

describe("a bare pointer belongs to the right allocation", () => {
  const ran = once(() => run(-2));
  const lastWrite = (debug) =>
    debug
      .thread()
      .steps.flatMap(({ writes }) => writes)
      .at(-1);

  test.each([
    ["in a table", "table", { array: "d_first", index: 1, value: 300 }],
    ["at an end, where the next one starts", "range", { array: "d_second", index: 0, value: 128 }],
    ["before its start", "fromOne", { array: "d_large", index: 0, value: 7 }],
  ])("%s", async (_, kernel, write) => {
    using debug = await (await ran()).debug({ kernel });
    expect(lastWrite(debug)).toEqual(write);
    expect(debug.faults).toEqual([]);
  });

  test("after its release, and to none if it is the host's", async () => {
    using stale = await (await ran()).debug({ kernel: "touch" });
    expect(lastWrite(stale)).toMatchObject({ array: "d_gone", index: 2, outOfBounds: true });
    expect(stale.fault.message).toMatch(/`d_gone`.*after it was released.*by cudaFree at line/s);
    using host = await (await ran()).debug({ kernel: "touch", launch: 1 });
    expect(String(host)).toContain("which points to host memory");
  });
});
