// nvcc, and NVRTC for the newest targets, describe the same code in other ways.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compileSource, locateNvcc, MAIN_FILE } from "../../kernel/compiler/index.ts";
import { Rerun, traceThread } from "../../kernel/debugger/index.ts";
import { rerunOf } from "../../kernel/debugger/kernel-debug.ts";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";
import { program, range } from "./threads-support.ts";

useCuda();

const text = `__device__ float clamped(float v) {
  if (v < 0)
    return 0;
  return v;
}
__device__ __forceinline__ float2 paired(float x) {
  float y = x + 1;
  return make_float2(x, y);
}
__global__ void k(float* out, int n) {
  __shared__ float tile[2][2];
  const int BIAS = 1;
  int i = threadIdx.x;
  out += i;
  float sum = 0;
  for (; n > 0; n--) {
    float2 pair = paired(clamped(i - BIAS));
    sum += pair.y * n;
  }
  tile[1][i] = sum;
  __syncthreads();
  *out = tile[1][1 - i];
}`;
const { kernel } = program(text);

function withNvcc() {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-dwarf-"));
  try {
    writeFileSync(join(folder, MAIN_FILE), text);
    execFileSync(locateNvcc().path, ["-G", "-ptx", "-arch=compute_90", "-o", "k.ptx", MAIN_FILE], {
      cwd: folder,
    });
    return readFileSync(join(folder, "k.ptx"), "utf8").replace(/"[^"]*\/cell\.cu"/, `"${MAIN_FILE}"`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const forBlackwell = () =>
  compileSource({ text, options: ["-G"], headers: {}, folder: "/" }, { capability: 100 }).ptx;

test.each([
  ["nvcc", withNvcc],
  ["NVRTC for compute capability 10.0", forBlackwell],
])("%s gives the same steps and variables", (_, compile) => {
  using out = cuda.zeros("float32", 2);
  const usual = rerunOf(kernel("k").debug({ grid: 1, block: 2 }, out, 2));
  const other = new Rerun({ ...usual.launch, debug: { ...usual.launch.debug, ptx: compile() } });
  const stepsOf = (rerun) =>
    range(2, (thread) => traceThread(rerun, { thread }).steps.map(({ changed: _, ...step }) => step));
  const steps = stepsOf(other);
  expect(steps[1].at(-1).variables).toMatchObject({
    out: { offset: 1 },
    n: 0,
    BIAS: 1,
    sum: 3,
    tile: [
      [null, null],
      [3, 3],
    ],
  });
  expect(steps).toEqual(stepsOf(usual));
});
