import { beforeAll, describe, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { held, onGpu, takeWarnings, useCuda } from "../../support/cuda.ts";

useCuda();

const N = 64;
const SOURCE = `#define TILE 8
#define PAD 0
#define SIGN 1
__device__ int launches;
__constant__ float offset;
__global__ void transpose(const float* in, float* out) {
  __shared__ float tile[TILE][TILE + PAD];
  int x = blockIdx.x * TILE, y = blockIdx.y * TILE;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * ${N} + x + threadIdx.x];
  __syncthreads();
  out[(x + threadIdx.y) * ${N} + y + threadIdx.x] += SIGN * tile[threadIdx.x][threadIdx.y] + offset;
  if (x + y + threadIdx.x + threadIdx.y == 0) launches++;
}
__global__ void fill(float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i;
}
__global__ void race(float* out) { __shared__ float s[64]; s[threadIdx.x] = 1; out[threadIdx.x] = s[63 - threadIdx.x]; }
template <typename T, int TIMES> __global__ void scale(T* x) { x[threadIdx.x] *= TIMES; }`;

const VALUES = Float32Array.from({ length: N * N }, (_, index) => index);
const EXPECTED = VALUES.map((_, index) => 1 + (index % N) * N + Math.floor(index / N) + 0.5);
const tiles = ({ TILE }) => ({ threads: [N, N], block: [TILE, TILE] });
const modules = () => cuda.resources().filter(({ kind }) => kind === "module").length;

let module: cuda.Module;
beforeAll(() => {
  module = cuda.compile(SOURCE);
  module.global("offset").fill(0.5);
});

function sweepTranspose(parameters) {
  using input = cuda.toDevice(VALUES);
  using out = cuda.zeros("float32", N * N);
  out.fill(1);
  const [resources, loaded] = [held(), modules()];
  const result = cuda.tune(module.kernel("transpose"), {
    parameters,
    config: tiles,
    args: [input, out],
    check() {
      cuda.assertClose(out, EXPECTED);
      expect(module.global("launches").toArray()).toEqual([1]);
    },
  });
  expect(new Set(out.toHost())).toEqual(new Set([1]));
  expect(module.global("launches").toArray()).toEqual([0]);
  expect([held(), modules()]).toEqual([resources, loaded]);
  return result;
}

describe("a sweep", () => {
  let result: cuda.Tuning;
  beforeAll(() => {
    result = sweepTranspose({ TILE: [16, 32], PAD: [0, 1] });
  });

  test("tries every combination from the same data", () => {
    expect(result.rows.map(({ parameters, error }) => [parameters.TILE, parameters.PAD, error])).toEqual([
      [16, 0, undefined],
      [16, 1, undefined],
      [32, 0, undefined],
      [32, 1, undefined],
    ]);
    expect(result.rows.map(({ attributes }) => attributes.sharedBytes)).toEqual([1024, 1088, 4096, 4224]);
    expect(result.rows[3].kernel).toBe(module.kernel("transpose").with({ TILE: 32, PAD: 1 }));
    expect(result.rows[3].config).toEqual({ threads: [N, N], block: [32, 32] });
    expect(Buffer.from(result.picture.png()).toString("latin1", 1, 4)).toBe("PNG");
  });

  test.runIf(onGpu)("times each on a GPU, and names the fastest", () => {
    const times = result.rows.map(({ medianMs }) => medianMs);
    for (const ms of times) expect(ms).toBeGreaterThan(0);
    expect(result.best).toBe(result.rows[times.indexOf(Math.min(...times))]);
    expect(String(result)).toMatch(
      /median time[\s\S]* [µm]s [\s\S]*Fastest on NVIDIA .*: TILE = \d+, PAD = \d, in/,
    );
  });

  test.skipIf(onGpu)("counts on the simulator, and names no fastest", () => {
    expect(result.rows.map(({ medianMs }) => medianMs)).toEqual([NaN, NaN, NaN, NaN]);
    expect(result.best).toBeUndefined();
    // Each of 128 warps reads a column of one bank.
    expect(result.rows.slice(2).map(({ counts }) => counts.bankConflicts)).toEqual([128 * 31, 0]);
    expect(String(result)).toMatch(/bank conflicts[\s\S]*3,968[\s\S]*The simulator has no times/);
    expect(String(result)).not.toMatch(/Fastest|median/);
  });
});

test("each way to fail is listed with its reason, and the sweep goes on, even with checks off", () => {
  cuda.setChecks(false);
  let result: cuda.Tuning;
  try {
    result = sweepTranspose({ TILE: [128, 64, 24, 0.5, 16] });
  } finally {
    cuda.setChecks(true);
  }
  expect(result.rows.map(({ failure }) => failure)).toEqual([
    "compile",
    "fit",
    "fault",
    "compile",
    undefined,
  ]);
  expect(result.rows.slice(0, 4).map(({ medianMs }) => medianMs)).toEqual([NaN, NaN, NaN, NaN]);
  expect(result.rows[2].error).toContain("line 9 │ tile[threadIdx.y]");
  expect(result.best).toBe(onGpu ? result.rows[4] : undefined);
  const text = String(result);
  expect(text).toMatch(/^Tuning of transpose: 5 combinations, 4 failed\n/);
  expect(text).toMatch(/TILE = 128 · does not compile: .*too much shared data/);
  expect(text).toMatch(/TILE = 64 · does not fit: .*4,096 threads/);
  expect(text).toMatch(/TILE = 24 · faults: transpose read outside/);
  expect(sweepTranspose({ TILE: [16], SIGN: [-1] }).rows).toMatchObject([{ failure: "check" }]);
});

test("a parameter that only the launch reads compiles nothing, and what args allocates is released", () => {
  const fill = module.kernel("fill");
  const result = cuda.tune(fill, {
    parameters: { block: [32, 48, 2048], n: [64, 2 ** 40] },
    config: ({ block }) => ({ grid: 64 / block, block }),
    args: ({ n }) => [cuda.zeros("float32", n), n],
    check: ({ n }, [out]) => out.toArray()[n - 1] === n - 1,
  });
  const failures = result.rows.map(({ failure }) => failure);
  expect(failures).toEqual([undefined, "fit", "arguments", "arguments", "arguments", "arguments"]);
  expect(result.rows[0].kernel).toBe(fill);
  expect(result.rows[2].error).toContain("grid must be a whole number");
});

test("a template's parameters can be swept, and check can say no", () => {
  const { rows } = cuda.tune(module.kernel("scale<float, 1>"), {
    parameters: { T: ["double"], TIMES: [2, 3] },
    config: { grid: 1, block: 2 },
    args: () => [cuda.toDevice(Float64Array.of(1, 2))],
    check: (_, [x]) => x.toArray()[1] === 6,
  });
  expect(rows.map(({ error }) => error)).toEqual(["check returned false", undefined]);
});

test("a race is found, as a fault or a warning, in the combination that has it", () => {
  using out = cuda.zeros("float32", 64);
  const config = ({ block }) => ({ grid: 1, block });
  const [row] = cuda.tune(module.kernel("race"), { parameters: { block: [64] }, config, args: [out] }).rows;
  expect(row.error ?? row.warning).toMatch(/race|before anything wrote/);
  takeWarnings();
});

test("a mistake in the call is thrown", () => {
  using out = cuda.zeros("float32", 64);
  const fill = module.kernel("fill");
  const good = {
    parameters: { block: [32, 64] },
    config: (p) => ({ threads: 64, block: p.block }),
    args: [out, 64],
  };
  const many = Array.from({ length: 101 }, (_, index) => index);
  const mistakes = [
    [
      { parameters: { block: [32], TILEE: [8] } },
      /never mentions `TILEE`\n.*`TILE`\?\n {2}Neither config nor args reads it/,
    ],
    [{ parameters: { block: 32 } }, /parameters.block must be a list/],
    [{ parameters: { block: [32, null] } }, /parameters.block\[1\] must be a finite number/],
    [{ parameters: {} }, /parameters must name the values/],
    [{ parameters: { block: many, TILE: many } }, /at most 10,000 combinations/],
    [{ config: undefined }, /config must be/],
    [{ config: (p) => ({ threads: 64, blocks: p.block }) }, /no option `blocks`/],
    [{ config: () => JSON.parse("{") }, SyntaxError],
    [{ args: out }, /args must be a list/],
    [{ args: [out] }, /fill takes 2 arguments/],
    [{ check: async () => {} }, /cannot take an async function/],
    [{ checks: true }, /no option `checks`/],
  ];
  for (const [change, message] of mistakes)
    expect(() => cuda.tune(fill, { ...good, ...change })).toThrow(message);
  expect(() => cuda.tune("fill", good)).toThrow("tune takes a kernel first");
  const template = new cuda.KernelTemplate(module, { name: "scale" });
  expect(() => cuda.tune(template, good)).toThrow("scale.specialize(…)");
});

test("an earlier launch's fault is thrown, and not laid to a combination", () => {
  using out = cuda.zeros("float32", 8);
  module.kernel("fill").launch({ threads: 9 }, out, 9);
  const options = {
    parameters: { block: [8] },
    config: (p) => ({ threads: 8, block: p.block }),
    args: [out, 8],
  };
  expect(() => cuda.tune(module.kernel("fill"), options)).toThrow(cuda.KernelFault);
});
