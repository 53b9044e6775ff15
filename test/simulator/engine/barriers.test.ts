// Through the public API, since telling these apart takes the source as well as the compiled code.
import { beforeAll, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { useCuda } from "../../support/cuda.ts";

useCuda();

const SKIPS = {
  in_a_branch: "if (t < 16) __syncthreads(); out[t] = t;",
  before_a_guarded_store: "int v = in[t]; if (t & 1) __syncthreads(); if (v >= 0) out[t] = v;",
  with_a_value: "int v = 0; if (t < 16) { s[t] = t; __syncthreads(); v = s[15 - t]; } out[t] = v;",
  uneven_loop:
    "int sum = 0; for (int k = t; k < n; k += 16) { sum += in[k]; __syncthreads(); } out[t] = sum;",
  reduction: `if (t >= n + 23) return; s[t] = in[t]; __syncthreads();
    for (int h = 16; h > 0; h /= 2) if (t < h) { s[t] += s[t + h]; __syncthreads(); } if (t == 0) out[0] = s[0];`,
};

const EXITS = {
  bare_return: "if (t >= n) return; s[t] = t; __syncthreads(); if (t == 0) out[0] = s[5];",
  guard_round_everything: "if (t < n) { s[t] = t; __syncthreads(); out[t] = s[n - 1 - t]; }",
  other_value: "if (t >= n) { out[t] = -1; return; } s[t] = t; __syncthreads(); out[t] = s[n - 1 - t];",
  same_store: "if (t >= n) { out[t] = 0; /* padding */ return; } __syncthreads(); out[t] = 0;",
  from_a_loop:
    "for (int k = 0; k < n; k++) { if (k == t) { out[t] = k; return; } __syncthreads(); } out[t] = n;",
};

let module: cuda.Module;
beforeAll(() => {
  const kernels = Object.entries({ ...SKIPS, ...EXITS }).map(
    ([name, body]) =>
      `__global__ void ${name}(const int* in, int* out, int n) { int t = threadIdx.x; ${body} }`,
  );
  module = cuda.compile(`__shared__ int s[64];\n${kernels.join("\n")}`);
});

function faultsOf(name: string) {
  using input = cuda.zeros("int32", 64);
  using output = cuda.zeros("int32", 64);
  const { faults } = module.kernel(name).analyze({ grid: 1, block: 64 }, input, output, 40);
  return [...new Set(faults.map(({ kind }) => kind))];
}

test.each(Object.keys(SKIPS))("threads that go round a barrier are a fault: %s", (name) => {
  expect(faultsOf(name)).toEqual(["barrier"]);
});

test.each(Object.keys(EXITS))("threads that exit before a barrier are no fault: %s", (name) => {
  expect(faultsOf(name)).toEqual([]);
});
