import { realpathSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test, vi } from "vitest";
import { NVCC_BUNDLES } from "../../kernel/toolchain/bundles.ts";
import { installBundle } from "../../kernel/toolchain/install.ts";
import { programsIn, recordingOf, runProgram } from "../support/programs.ts";

beforeAll(async () => {
  vi.stubEnv("WARPBOOK_NVCC", join(realpathSync(await installBundle(NVCC_BUNDLES[12])), "bin/nvcc"));
});

// The other programs use forms that only CUDA 13 has.
const portable = programsIn("conformance").filter(([name]) => /devices|symbols|streams|textures/.test(name));

test.each(portable)("%s, built by nvcc 12, prints its recording", async (name, text) => {
  expect((await runProgram(text)).stdout).toBe(recordingOf(name));
});

test("the forms that CUDA 13 dropped are served, and kernels are checked", async () => {
  const { stdout, error } = await runProgram(`#include <cstdio>
    __global__ void fill(int* x) { x[threadIdx.x] = 1; }
    int main() {
      cudaDeviceProp p; int *x, version, rate; size_t edges; cudaStream_t stream; cudaGraph_t graph; cudaGraphExec_t exec;
      cudaRuntimeGetVersion(&version); cudaGetDeviceProperties(&p, 0); cudaDeviceGetAttribute(&rate, cudaDevAttrMemoryClockRate, 0);
      cudaMallocManaged(&x, 16); cudaStreamCreate(&stream);
      int hints = cudaMemPrefetchAsync(x, 16, cudaCpuDeviceId) + cudaMemAdvise(x, 16, cudaMemAdviseSetAccessedBy, 0);
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
      for (int threads = 4; threads <= 5; threads++) fill<<<1, threads, 0, stream>>>(x);
      cudaStreamEndCapture(stream, &graph); cudaGraphGetEdges(graph, nullptr, nullptr, &edges);
      cudaGraphInstantiate(&exec, graph, nullptr, nullptr, 0); cudaGraphLaunch(exec, stream); cudaThreadSynchronize();
      fill<<<0, 1>>>(x);
      printf("%d %d %d %d %zu %d %s", version / 1000, p.memoryClockRate == rate, p.clusterLaunch, hints, edges, x[3], cudaGetErrorName(cudaGetLastError()));
    }`);
  expect(stdout).toBe("12 1 1 0 1 1 cudaErrorInvalidConfiguration");
  expect(error.message).toMatch(/^fill wrote outside `x`.*Launched at line 9/s);
});
