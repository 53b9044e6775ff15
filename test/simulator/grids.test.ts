import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { Probe, pack, simulator } from "../driver/probes/probe.ts";
import { onGpu, useCuda } from "../support/cuda.ts";
import { compilePtx } from "../support/ptx.ts";

useCuda();

const GROUPS = "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;\n";

test.each([true, false])(
  "in an ordinary launch each block is a cluster of its own, with checks %s",
  (checks) => {
    const mirror = cuda
      .compile(`${GROUPS}
    __global__ void mirror(int* out) {
      __shared__ int ranks[64];
      auto cluster = cg::this_cluster();
      ranks[threadIdx.x] = cluster.thread_rank() + 100 * cluster.num_blocks() + 1000 * cg::this_grid().cluster_rank();
      cluster.sync();
      out[64 * blockIdx.x + threadIdx.x] = ranks[63 - threadIdx.x];
    }`)
      .kernel("mirror");
    using out = cuda.zeros("int32", 192);
    mirror.launch({ grid: 3, block: 64, checks }, out);
    const expected = Array.from({ length: 192 }, (_, at) => 63 - (at % 64) + 100 + 1000 * (at >> 6));
    expect([...out.toHost()]).toEqual(expected);
  },
);

function simulated(source) {
  const p = new Probe(simulator());
  p.context();
  return { p, d: p.d, fn: p.d.cuModuleGetFunction(p.d.cuModuleLoadData(compilePtx(source)), "run") };
}

test.skipIf(onGpu)(
  "a cooperative grid that outgrows the workspace borrows device memory, and gives it back",
  () => {
    const { p, d, fn } = simulated(`${GROUPS}
    extern "C" __global__ void run(int* sum, int slot) {
      volatile int kept[16384];
      kept[slot] = blockIdx.x;
      cg::this_grid().sync();
      atomicAdd(sum, kept[slot]);
    }`);
    const [sum, blocks] = [p.zeroed(4), 132];
    const before = d.cuMemGetInfo();
    const config = {
      grid: [blocks, 1, 1],
      block: [64, 1, 1],
      sharedMemBytes: 0,
      hStream: 0n,
      cooperative: true,
    };
    d.cuLaunchKernelEx(config, fn, pack(sum, 3));
    expect(p.ints(sum)).toEqual([(64 * blocks * (blocks - 1)) / 2]);
    d.cuMemFree(d.cuMemAlloc(before[0]));
  },
);

test.skipIf(onGpu).each([
  ["cub/agent/select.cuh", []],
  ["select.cu", ["race"]],
])("a relaxed flag orders blocks only in one of NVIDIA's kernels: %s", (file, kinds) => {
  const { p, d, fn } = simulated(`#line 1 "/opt/${file}"
    extern "C" __global__ void run(int* data, volatile int* flag) {
      if (blockIdx.x == 0) {
        data[1] = data[0];
        *flag = 1;
      } else {
        while (!*flag);
        data[0] = 7;
      }
    }`);
  d.analysis.watch(fn);
  d.cuLaunchKernel(fn, 2, 1, 1, 1, 1, 1, 0, 0n, pack(p.zeroed(8), p.zeroed(4)));
  d.cuCtxSynchronize();
  expect(d.analysis.takeFindings().map(({ kind }) => kind)).toEqual(kinds);
});
