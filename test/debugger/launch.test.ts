import { describe, expect, test } from "vitest";
import { capture } from "../../kernel/cuda/debug/capture.ts";
import { partsOf } from "../../kernel/cuda/kernels/kernel.ts";
import { Rerun } from "../../kernel/debugger/index.ts";
import { blocksAreIndependent } from "../../kernel/debugger/rerun/independence.ts";
import * as cuda from "../../kernel/index.ts";
import { parsePtx } from "../../kernel/ptx/index.ts";
import { STATISTICS, TUNING } from "../../kernel/simulator/engine/parallel/spreader.ts";
import { once } from "../../kernel/support/once.ts";
import { held, useCuda } from "../support/cuda.ts";
import { useKernel } from "../support/kernel.ts";

useCuda();

const SOURCE = `__device__ int offset;
__global__ void shift(const int* x, int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = x[i] + offset;
}
__global__ void running(int* x) { x[blockIdx.x + 1] += x[blockIdx.x]; }
struct Table { int** rows; int* out; };
__global__ void indirect(Table table) { table.out[threadIdx.x] = table.rows[threadIdx.x][1]; }
__global__ void spill(int* x, int* out) {
  __shared__ int first[32], second[32];
  second[threadIdx.x] = 5;
  first[threadIdx.x + 1] = 9;
  if (blockIdx.x == 0) x[32] = 77;
  __syncthreads();
  if (blockIdx.x == 1) out[0] = x[32] + second[0];
  if (blockIdx.x == 2) out[1] = out[0] + first[1];
}
__global__ void picky(int* out) {
  assert(threadIdx.x != 1);
  if (threadIdx.x == 2) __trap();
  out[blockIdx.x * 4 + threadIdx.x] = 1;
}
__global__ void relay(volatile int* x) {
  if (blockIdx.x == 0 || blockIdx.x == 3) x[blockIdx.x] = 10;
  else {
    while (x[blockIdx.x + 1] == 0);
    x[blockIdx.x] = x[blockIdx.x + 1] + 1;
  }
}
__global__ void scratch(int* x) {
  int* own = (int*)malloc(8);
  own[1] = x[blockIdx.x];
  x[blockIdx.x + 1] = own[1] + 1;
}
__global__ void endless(volatile int* x) {
  if (blockIdx.x == 1)
    while (x[0] == 0)
      x[1] = 1;
}
template <typename T> __global__ void scaled(const T* x, T* out) { out[threadIdx.x] = x[threadIdx.x] * offset; }`;

const module = once(() => cuda.compile(SOURCE));
const kernel = (name) => module().kernel(name);
const ints = (name, values) => cuda.toDevice(values, { name, dtype: "int32" });
const counting = (length) => Array.from({ length }, (_, index) => index);
const scoped = (name, body) => test(name, () => void cuda.scope(body));

function rerunOf(name, config, ...args) {
  const { code, launcher } = partsOf(kernel(name));
  return new Rerun(structuredClone(capture(launcher, kernel(name).signature, code, config, args)));
}

test("it works on copies, which outlive the originals and are in no ledger", () => {
  const debug = cuda.scope(() => {
    const [x, out] = [ints("x", counting(64)), ints("out", counting(64))];
    module().global("offset").copyFrom([100]);
    const made = kernel("shift").debug({ threads: 64, block: 16 }, x, out);
    expect(made.explain(out, 40).value).toBe(140);
    expect(out.toArray()).toEqual(counting(64));
    expect(held()).toHaveLength(2);
    x.fill(0);
    module().global("offset").copyFrom([3]);
    return made;
  });
  expect(debug.explain("out", 41).writes[0].reads).toEqual([
    { array: "x", index: 41, value: 41 },
    { array: "offset", index: 0, value: 100 },
  ]);
  expect(debug.faults).toEqual([]);
  debug.dispose();
  expect(() => debug.explain("out", 0)).toThrow(cuda.LifetimeError);
});

scoped(
  "a block finds memory as the earlier ones left it, in any order of questions, between two launches",
  () => {
    const [one, other] = [1, 2].map((value) =>
      kernel("running").debug({ grid: 9, block: 1 }, ints("x", Array(10).fill(value))),
    );
    for (const index of [9, 2, 2, 7]) {
      expect(one.explain("x", index).writes[0].reads.map(({ value }) => value)).toEqual([index, 1]);
      expect(other.explain("x", index).value).toBe(2 * index + 2);
    }
  },
);

scoped("pointers in a struct and in an array lead to the copies", () => {
  const rows = [ints("top", [1, 2]), ints("bottom", [3, 4])];
  const table = cuda.toDevice(
    BigUint64Array.from(rows, ({ address }) => address),
    { name: "rows" },
  );
  const debug = kernel("indirect").debug({ grid: 1, block: 2 }, { rows: table, out: cuda.zeros("int32", 2) });
  rows[1].fill(0);
  expect(debug.explain("table.out", 1).writes).toMatchObject([
    { value: 4, reads: [{ array: "bottom", index: 1, value: 4 }], indexReads: [{ array: "rows", index: 1 }] },
  ]);
  expect(debug.faults).toEqual([]);
});

scoped("bad accesses are skipped as in a checked launch, whose fault it has", () => {
  const whole = ints("x", counting(64));
  const args = [{ grid: 3, block: 32 }, whole.subarray(0, 32), ints("out", [0, 0])];
  const debug = kernel("spill").debug(...args);
  const { faults } = kernel("spill").analyze(...args);
  const overruns = (all) => all.filter(({ kind }) => kind === "out-of-bounds");
  expect(overruns(faults)).toHaveLength(3);
  expect(overruns(debug.faults)).toEqual(overruns(faults));
  expect([0, 1].map((index) => debug.explain("out", index).value)).toEqual([0 + 5, 5 + 9]);
});

scoped("a thread that fails an assertion or traps ends alone", () => {
  const debug = kernel("picky").debug({ grid: 2, block: 4 }, ints("out", Array(8).fill(0)));
  expect([4, 5, 6, 7].map((index) => debug.explain("out", index).count)).toEqual([1, 0, 0, 1]);
  expect(String(debug.explain("out", 7))).toContain("Assertion `threadIdx.x != 1` failed");
  expect(String(debug.explain("out", 5))).toMatch(/No thread of picky wrote it.*\n.*threads ended early/);
  expect(debug.faults[0].kind).toBe("assert");
});

test.each([false, true])(
  "blocks that wait for later ones run side by side (cooperative: %s)",
  (cooperative) => {
    using x = ints("x", [0, 0, 0, 0]);
    const rerun = rerunOf("relay", { grid: 4, block: 1, cooperative }, x);
    expect(rerun.firstToReach([{ file: "cell.cu", line: 27 }], 2)).toMatchObject({ block: 2 });
    const debug = kernel("relay").debug({ grid: 4, block: 1, cooperative }, x);
    expect(debug.explain(x, 1).writes).toMatchObject([{ value: 12, reads: [{ index: 2, value: 11 }] }]);
  },
);

scoped("earlier blocks are left out only if no array is both read and written", () => {
  const [x, out] = [ints("x", counting(8)), ints("out", counting(8))];
  const isIndependent = (name, ...args) => {
    const { launch } = rerunOf(name, { grid: 4, block: 1 }, ...args);
    return blocksAreIndependent(launch, parsePtx(launch.code.ptx));
  };
  expect(isIndependent("shift", x, out)).toBe(true);
  expect(isIndependent("shift", x.subarray(0, 4), x.subarray(4))).toBe(true);
  expect(isIndependent("shift", x, module().global("offset"))).toBe(false);
  expect(isIndependent("running", x)).toBe(false);
  expect(isIndependent("indirect", { rows: cuda.zeros("uint64", 1), out })).toBe(false);
  module().global("offset").copyFrom([10]);
  expect(kernel("shift").debug({ grid: 7, block: 1 }, x, x.pointer(1)).explain(x, 7).value).toBe(70);
});

scoped("the device heap starts afresh each time", () => {
  const debug = kernel("scratch").debug({ grid: 3, block: 1 }, ints("x", [5, 0, 0, 0]));
  expect([3, 1, 3].map((index) => debug.explain("x", index).value)).toEqual([8, 6, 8]);
});

scoped("a line is reached in a kernel that never ends, and from any block on", () => {
  const endless = rerunOf("endless", { grid: 2, block: 4 }, ints("x", [0, 0]));
  expect(endless.firstToReach([{ file: "cell.cu", line: 38 }])).toMatchObject({
    block: 1,
    thread: 0,
  });
  const picky = rerunOf("picky", { grid: 2, block: 4 }, ints("out", counting(8)));
  expect(picky.firstToReach([{ file: "cell.cu", line: 21 }], 1)).toMatchObject({ block: 1, thread: 0 });
  expect(picky.firstToReach([{ file: "cell.cu", line: 1 }])).toBeUndefined();
});

scoped("a specialization sees its module's variables", () => {
  module().global("offset").copyFrom([3]);
  const [x, out] = [cuda.toDevice([1.5, 2.5], { dtype: "float64" }), cuda.zeros("float64", 2)];
  expect(kernel("scaled<double>").debug({ grid: 1, block: 2 }, x, out).explain(out, 1).value).toBe(7.5);
});

scoped("bare PTX is followed as it is, with lines if it has them", () => {
  const { ptx, signature } = kernel("running");
  for (const [text, line] of [
    [ptx, 6],
    [ptx.replace(/^\s*\.loc\b.*$/gm, ""), 0],
  ]) {
    using loaded = cuda.loadModule(text);
    const origins = loaded
      .kernel(signature.symbol)
      .debug({ grid: 2, block: 1 }, ints("x", [1, 2, 3]))
      .explain("x", 2);
    expect(origins.writes).toMatchObject([
      {
        line,
        value: 6,
        reads: [
          { index: 1, value: 3 },
          { index: 2, value: 3 },
        ],
      },
    ]);
    expect(String(origins)).toContain("follows the optimised code");
  }
});

scoped("what a launch would refuse is refused, and an empty launch writes nothing", () => {
  const x = ints("x", [1, 2]);
  expect(() => kernel("running").debug({ grid: 1, block: 2048 }, x)).toThrow(cuda.CudaError);
  expect(() => kernel("running").debug({ grid: 1, block: 1 }, 5)).toThrow(TypeError);
  const debug = kernel("running").debug({ threads: 0 }, x);
  expect([debug.explain(x, 1).count, debug.faults]).toEqual([0, []]);
});

scoped("workers find the same writers", () => {
  const [tuning, threads] = [{ ...TUNING }, process.env.WARPBOOK_SIM_THREADS];
  Object.assign(TUNING, {
    serialWork: 1,
    groupWork: 1,
    leastRunWork: 0,
    startWork: 0,
    workPerWorker: 1,
    freeCost: 1e12,
    waits: true,
  });
  process.env.WARPBOOK_SIM_THREADS = "2";
  try {
    module().global("offset").copyFrom([1]);
    const { blocks } = STATISTICS;
    const debug = kernel("shift").debug(
      { threads: 4096, block: 64 },
      ints("x", counting(4096)),
      cuda.zeros("int32", 4096),
    );
    expect(debug.explain("out", 3000).writes).toMatchObject([{ block: [46, 0, 0], value: 3001 }]);
    expect(STATISTICS.blocks - blocks).toBeGreaterThan(32);
  } finally {
    Object.assign(TUNING, tuning);
    process.env.WARPBOOK_SIM_THREADS = threads ?? "";
  }
});

describe("in a notebook", () => {
  const notebook = useKernel();

  test("an endless question can be interrupted, and the next one names the cell's variables", async () => {
    await notebook.ok(`%%cuda
      __global__ void wait(volatile int* flag, float* out) { while (!*flag) {} *out = sinf(*flag); }`);
    await notebook.ok(`const ready = cuda.zeros("int32", 1), result = cuda.zeros("float32", 1);
      const endless = wait.debug({ grid: 1, block: 1 }, ready, result);
      const ending = wait.debug({ grid: 1, block: 1 }, ready.fill(1e9), result);
      ending.explain(result, 0);`);
    const running = notebook.start('console.log("asking"); endless.explain(result, 0)');
    await running.until(({ stdout }) => stdout.includes("asking"));
    await notebook.interrupt();
    expect((await running.done).error.ename).toBe("Interrupted");
    expect(await notebook.json("ending.explain(result, 0).writes[0].reads")).toEqual([
      { array: "ready", index: 0, value: 1e9 },
    ]);
  });
});
