import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { createSimulator } from "../../kernel/simulator/index.ts";
import { pack } from "../driver/probes/probe.ts";
import { compilePtx } from "../support/ptx.ts";

const source = readFileSync(new URL("analysis.cu", import.meta.url), "utf8");
const BYTES = 4 * 4096;

/** The kernels of analysis.cu, with the launch and the findings that their comments give. */
const cases = [...source.matchAll(/^\/\/ (\d+) × (\d+)( cooperative)?\nKERNEL\((\w+)\) \{\n(.*?)^\}/gms)].map(
  (match) => {
    const [, blocks, threads, cooperative, name, body] = match;
    const firstLine = source.slice(0, match.index).split("\n").length + 2;
    const tags = body.split("\n").flatMap((text, index) => {
      const kind = /\/\/ (race|uninitialized|barrier)$/.exec(text)?.[1];
      return kind ? [`${kind} at ${firstLine + index}`] : [];
    });
    return {
      name,
      tags,
      config: { grid: [Number(blocks), 1, 1], block: [Number(threads), 1, 1], cooperative: !!cooperative },
    };
  },
);

const d = createSimulator();
let module: bigint;

beforeAll(() => {
  d.cuInit(0);
  d.cuCtxCreate(0, 0);
  module = d.cuModuleLoadData(compilePtx(source));
});

function launch(name: string, out: bigint, input: bigint) {
  const fn = d.cuModuleGetFunction(module, name);
  d.analysis.watch(fn);
  const { config } = cases.find((entry) => entry.name === name);
  d.cuLaunchKernelEx({ ...config, sharedMemBytes: 0, hStream: 0n }, fn, pack(out, input));
  d.cuCtxSynchronize();
  return d.analysis.takeFindings();
}

function arrays() {
  const [out, input] = [d.cuMemAlloc(BYTES), d.cuMemAlloc(BYTES)];
  d.cuMemsetD32(input, 1, BYTES / 4);
  return [out, input] as const;
}

function linesOf(findings) {
  const named = findings.flatMap(({ kind, at, earlier }) =>
    [at, earlier ?? at].map(({ line }) => `${kind} at ${line}`),
  );
  return [...new Set(named)].sort();
}

test("every kernel of the file is a case", () => {
  expect(cases).toHaveLength(source.match(/^KERNEL/gm).length);
});

describe.each([
  ["as launched", (run) => run()],
  ["in lockstep", (run) => d.analysis.measure(run)],
])("%s", (_, mode) => {
  test.each(cases)("$name gives exactly the tagged findings", ({ name, tags }) => {
    let findings: unknown[];
    mode(() => {
      findings = launch(name, ...arrays());
    });
    expect(linesOf(findings)).toEqual(tags.toSorted());
  });
});

test("a race names both threads, both accesses and the element", () => {
  const [race] = launch("reverse_without_a_barrier", ...arrays());
  expect(race).toMatchObject({
    at: { access: "write", thread: [32, 0, 0], block: [0, 0, 0] },
    earlier: { access: "read", thread: [31, 0, 0] },
    place: { space: "shared", offset: 128, bytes: 4 },
    count: 64,
  });
});

describe("what counts as written", () => {
  const read = (out: bigint, input: bigint) => launch("accumulating_into_fresh_memory", out, input);

  test("an upload counts byte for byte", () => {
    const [out, input] = arrays();
    d.cuMemcpyHtoD(out, new Int32Array(30), 120);
    expect(read(out, input)).toMatchObject([
      { count: 2, place: { address: out + 120n }, at: { thread: [30, 0, 0] } },
    ]);
    expect(read(out, input)).toEqual([]);
  });

  test("a copy is as unwritten as its source", () => {
    const [out, input] = arrays();
    const [copy] = arrays();
    d.cuMemsetD32(out + 4n, 0, 31);
    d.cuMemcpyDtoD(copy, out, BYTES);
    expect(read(copy, input)).toMatchObject([{ count: 1, place: { address: copy } }]);
  });

  test("what an unwatched launch could reach counts as written", () => {
    const [out, input] = arrays();
    const own = d.cuModuleLoadData(
      compilePtx('extern "C" __global__ void set(int* p) { p[threadIdx.x] = 0; }'),
    );
    const [untouched] = arrays();
    d.cuLaunchKernel(d.cuModuleGetFunction(own, "set"), 1, 1, 1, 32, 1, 1, 0, 0n, pack(out));
    expect(read(out, input)).toEqual([]);
    expect(read(untouched, input)).toHaveLength(1);
  });

  test("memory that is freed and allocated again is unwritten again", () => {
    const [out, input] = arrays();
    d.cuMemsetD8(out, 0, BYTES);
    d.cuMemFree(out);
    expect(d.cuMemAlloc(BYTES)).toBe(out);
    expect(read(out, input)).toHaveLength(1);
  });

  test("the host may have written pinned and managed memory", () => {
    expect(read(d.cuMemHostAlloc(BYTES, 0), d.cuMemAllocManaged(BYTES, 1))).toEqual([]);
  });
});
