import fc from "fast-check";
import { expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { session } from "../../../kernel/runtime/session/session.ts";
import { stopWork } from "../../../kernel/runtime/session/shutdown.ts";
import { onGpu, useCuda } from "../../support/cuda.ts";

useCuda();

const STAGED = 24;

// Runs of accesses are tested together, and tests are hoisted out of loops. None of that may show.
const GATHER = `__global__ void gather(const volatile int* in, int* out, int start, int step, int rounds) {
  __shared__ volatile int staged[${STAGED}];
  int t = threadIdx.x, sum = 0;
  for (int i = t; i < ${STAGED}; i += blockDim.x) staged[i] = i + 1;
  __syncthreads();
  for (int round = 0; round < rounds; round++) {
    for (int k = 0; k < 3; k++) sum = 3 * sum + in[start + t + round * step + k];
    for (int k = 0; k < 3; k++) sum = 3 * sum + staged[start + t - 2 * k];
  }
  out[t] = sum;
}`;

function model(length, threads, start, step, rounds) {
  const faults = new Map();
  const sums = Array.from({ length: threads }, (_, thread) => {
    const counted = new Set();
    const read = (array, line, size, index) => {
      if (index >= 0 && index < size) return index + 1;
      if (!faults.has(line)) faults.set(line, { array, line, index, thread: [thread, 0, 0], count: 0 });
      if (!counted.has(line)) faults.get(line).count++;
      counted.add(line);
      return 0;
    };
    let sum = 0;
    for (let round = 0; round < rounds; round++) {
      for (let k = 0; k < 3; k++)
        sum = (3 * sum + read("in", 7, length, start + thread + round * step + k)) | 0;
      for (let k = 0; k < 3; k++) sum = (3 * sum + read("staged", 8, STAGED, start + thread - 2 * k)) | 0;
    }
    return sum;
  });
  return { sums, faults: [...faults.values()].sort((a, b) => a.line - b.line) };
}

test("exactly the bad accesses are skipped and reported, wherever the bounds fall", () => {
  const kernel = cuda.compile(GATHER).kernel("gather");
  const between = (min, max) => fc.integer({ min, max });
  const launches = fc.tuple(between(1, 60), between(1, 40), between(-3, 8), between(-2, 3), between(0, 9));
  const outcomes = new Set();
  const property = fc.property(launches, ([length, threads, ...rest]) =>
    cuda.scope(() => {
      const whole = cuda.toDevice(Int32Array.from({ length: length + 20 }, (_, index) => index - 9));
      const out = cuda.zeros("int32", threads);
      kernel.launch({ grid: 1, block: threads }, whole.subarray(10, 10 + length), out, ...rest);
      let faults = [];
      try {
        cuda.synchronize();
      } catch (error) {
        faults = error.faults;
      }
      expect({ sums: out.toArray(), faults }).toMatchObject(model(length, threads, ...rest));
      outcomes.add(faults.length);
    }),
  );
  fc.assert(property, { numRuns: 150, seed: 4 });
  expect([...outcomes].sort()).toEqual([0, 1, 2]);
});

test("the stop flag alone ends loops, in functions and around barriers", () =>
  cuda.scope(() => {
    const kernel = cuda
      .compile(`__device__ __noinline__ void wait_for(volatile int* flag) { for (long long start = clock64(); !*flag && clock64() - start < 1e11;) {} }
    __global__ void wait(int* flag) {
      if (threadIdx.x == 3) wait_for(flag);
      for (long long start = clock64(); __syncthreads_and(clock64() - start < 1e11);) {}
    }`)
      .kernel("wait");
    kernel.launch({ grid: 2, block: 64 }, cuda.zeros("int32", 1));
    const failures = [];
    expect(stopWork(session.ledger, 20_000, failures, false)).toBe(true);
    expect(failures).toEqual([]);
  }));

// Half a second on the simulator's clock takes far longer, so an interrupt cancels its kernels instead.
test.runIf(onGpu)("the stop flag ends loops before a barrier with a thread count, in a while", () => {
  const kernel = cuda
    .compile(`__device__ void wait_for(volatile int* flag) { for (long long start = clock64(); !*flag && clock64() - start < 1e11;) __nanosleep(1000000); }
    __device__ __noinline__ void wait_apart(int* flag) { wait_for(flag); }
    __global__ void wait(int* flag) {
      if (blockIdx.x) wait_apart(flag); else wait_for(flag);
      asm volatile("bar.sync 1, 32;");
      flag[1] = 1;
    }`)
    .kernel("wait");
  using flag = cuda.zeros("int32", 2);
  kernel.launch({ grid: 2, block: 32 }, flag);
  expect(stopWork(session.ledger, 20_000, [], false)).toBe(true);
  expect(flag.toArray()).toEqual([0, 0]);
});
