import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { hasUnknownMemory, session } from "../../../kernel/runtime/index.ts";
import { onDevice, onGpu, thrownBy, useCuda, warningsOf } from "../../support/cuda.ts";
import { FIXTURE, results, scattered } from "./cases.ts";

useCuda();

const scoped = (name, body) => test(name, () => void cuda.scope(body));
const all = (array) => [array.sum(), array.min(), array.max(), array.mean()];
const kernels = () =>
  cuda.compile(
    `__global__ void set(float* x, int n, float value) { if (threadIdx.x < n) x[threadIdx.x] = value; }`,
  );

describe("values", () => {
  test("sums have the bits that a GPU gave", () => {
    expect(results()).toEqual(JSON.parse(readFileSync(FIXTURE, "utf8")).sums);
  });

  test.each(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"])(
    "%s is exact over its whole range",
    (dtype) => {
      using words = cuda.random("uint32", 35_002, { seed: 3, high: 2 ** 32 });
      for (const array of [words.view(dtype), words.view(dtype).subarray(1, 6)]) {
        const values = array.toHost().sort();
        const sum = values.reduce((total, value) => total + BigInt(value), 0n);
        const given = dtype.endsWith("64") ? sum : Number(sum);
        expect(all(array)).toEqual([given, values[0], values.at(-1), Number(sum) / values.length]);
      }
    },
  );

  scoped("64-bit sums do not wrap", () => {
    expect(
      cuda
        .empty("uint64", 9000)
        .fill(2n ** 64n - 1n)
        .sum(),
    ).toBe(9000n * (2n ** 64n - 1n));
    expect(
      cuda
        .empty("int64", 9000)
        .fill(-(2n ** 63n))
        .sum(),
    ).toBe(-9000n * 2n ** 63n);
  });

  scoped("bool counts every byte but 0 as true", () => {
    expect(all(cuda.toDevice(Uint8Array.of(1, 0, 255, 2)).view("bool"))).toEqual([3, false, true, 0.75]);
    expect(all(cuda.toDevice([true, true]))).toEqual([2, true, true, 1]);
  });

  test.each(["float16", "bfloat16", "float32", "float64"])(
    "%s has NaN, infinities and signed zeros",
    (dtype) =>
      cuda.scope(() => {
        const of = (...values) => all(cuda.toDevice(values, { dtype }));
        expect(of(1.5, -4, -0.25, 3)).toEqual([0.25, -4, 3, 0.0625]);
        expect(of(-2, -1, -3)).toEqual([-6, -3, -1, -2]);
        expect(of(1, NaN, 3)).toEqual([NaN, NaN, NaN, NaN]);
        expect(of(Infinity, 1, -Infinity)).toEqual([NaN, -Infinity, Infinity, NaN]);
        expect(of(0, -0, 0)).toEqual([0, -0, 0, 0]);
        expect(of(-0)).toEqual([-0, -0, -0, -0]);
        const negativeNan = cuda.zeros(dtype, 40_000);
        negativeNan.subarray(39_999).view("uint8").fill(255);
        expect(all(negativeNan)).toEqual([NaN, NaN, NaN, NaN]);
      }),
  );

  scoped("floats are added up in float64, subnormals included", () => {
    expect(cuda.toDevice([2 ** 24, 1, 1, 1]).sum()).toBe(2 ** 24 + 3);
    expect(cuda.empty("float16", 1001).fill(65504).sum()).toBe(1001 * 65504);
    expect(
      cuda
        .empty("float32", 3)
        .fill(2 ** -149)
        .sum(),
    ).toBe(3 * 2 ** -149);
  });

  scoped("a float32 sum of 2²⁶ ones is right", () => {
    expect(
      cuda
        .empty("float32", 2 ** 26)
        .fill(1)
        .sum(),
    ).toBe(2 ** 26);
  });

  test.each(["complex64", "complex128"])("%s has a sum and a mean, and no order", (dtype) => {
    using array = cuda.toDevice([1, 10, 2, 20, 6, -60], { dtype });
    expect([array.sum(), array.mean()]).toEqual([
      { re: 9, im: -30 },
      { re: 3, im: -10 },
    ]);
    expect(array.subarray(1).sum()).toEqual({ re: 8, im: -40 });
    expect(() => array.max()).toThrow(/^max\(\) needs real numbers.*no order/);
  });

  scoped("an empty array has a sum, and structs have none", () => {
    const empty = cuda.zeros("float32", [3, 0]);
    expect([empty.sum(), empty.mean(), cuda.zeros("int64", 0).sum()]).toEqual([0, NaN, 0n]);
    expect(() => empty.min()).toThrow(
      new RangeError("min() needs at least one element, but the array is empty"),
    );
    expect(() => cuda.zeros(cuda.struct({ x: "float32" }), 2).mean()).toThrow(
      /^mean\(\) needs numbers.*structs/,
    );
  });
});

describe("memory", () => {
  test.each(["bfloat16", "float64"])("%s gives the same bits wherever and however it lies", (dtype) =>
    cuda.scope(() => {
      const dense = scattered(dtype, 8 * 381 * 365);
      const { length } = dense;
      const shifted = cuda
        .empty(dtype, length + 2)
        .fill(NaN)
        .subarray(1, length + 1);
      const pitched = cuda.empty(dtype, [length / 381, 381], { pitched: true });
      const others = [
        shifted,
        pitched,
        cuda.empty(dtype, length, { managed: true }),
        cuda.pinned(dtype, length + 1).subarray(1),
        cuda.pinned(dtype, length, { mapped: true }),
        cuda.register(new Uint8Array(dense.byteLength)).view(dtype),
      ];
      const expected = [dense.sum(), dense.max()];
      expect(pitched.pitch).toBeGreaterThan(pitched.byteLength / pitched.shape[0]);
      expect(expected[0]).not.toBe(dense.toHost().reduce((sum, value) => sum + value));
      for (const other of others)
        expect([other.copyFrom(dense).sum(), other.max()], String(other)).toEqual(expected);
    }),
  );

  scoped("rows shorter than a chunk, and a module's variable", () => {
    const narrow = cuda.toDevice(
      [
        [1, 2, 3],
        [4, 5, 6],
        [7, 8, 9],
      ],
      { dtype: "uint8", pitched: true },
    );
    expect(all(narrow)).toEqual([45, 1, 9, 5]);
    const module = cuda.compile(
      "__constant__ float table[3] = {1, 2, 6}; __global__ void k(float* x) { *x = table[1]; }",
    );
    expect(all(module.global("table"))).toEqual([9, 1, 6, 3]);
  });

  test.skipIf(onGpu)("a device without unified addressing", () =>
    onDevice("sim:gtx-260", () => {
      expect([cuda.toDevice([1, 2]).sum(), cuda.pinned("float32", 3).fill(2).sum()]).toEqual([3, 6]);
    }),
  );

  test("its kernels and scratch memory are not the user's, and end with the context", () => {
    const context = cuda.createContext();
    const array = context.toDevice([1, 2, 3]);
    const { ledger } = session;
    const seen = () => {
      const { launches, copies, createdCount } = ledger.tally.record;
      const ids = cuda.resources().map(({ id }) => id);
      return [ids, launches, copies, createdCount, { ...ledger.usage }, hasUnknownMemory(ledger)];
    };
    const own = () =>
      [...ledger.live].filter((each) => each.name === "reductions" && each.context.id === context.id);
    const before = seen();
    for (let i = 0; i < 3; i++) expect(all(array)).toEqual([6, 1, 3, 2]);
    expect(seen()).toEqual(before);
    expect(own()).toHaveLength(3);
    context.dispose();
    expect(own()).toEqual([]);
    expect(() => array.sum()).toThrow(cuda.LifetimeError);
  });
});

describe("as a download does", () => {
  scoped("it waits for the work of other streams, and throws their faults", () => {
    const [set, stream, array] = [kernels().kernel("set"), cuda.createStream(), cuda.zeros("float32", 8)];
    set.launch({ grid: 1, block: 8, stream }, array, 8, 2);
    expect(array.sum()).toBe(16);
    set.launch({ grid: 1, block: 8, stream }, array, 8, 3);
    expect(array.at(-1)).toBe(3);
    set.launch({ grid: 1, block: 9, stream }, array, 9, 1);
    expect(() => array.max()).toThrow(cuda.KernelFault);
    expect(array.max()).toBe(1);
  });

  scoped("it is refused during a capture", () => {
    const [stream, array] = [cuda.createStream(), cuda.zeros("float32", 8)];
    expect(thrownBy(() => stream.capture(() => array.sum())).message).toMatch(
      /^sum\(\) is not possible while .* captured/,
    );
    expect(array.sum()).toBe(0);
  });

  test("it warns of elements that nothing wrote", () => {
    const texts = (use) =>
      warningsOf(() => use(cuda.empty("int64", [2, 4], { name: "x" }))).map(({ text }) => text);
    expect(texts((x) => x.mean())).toEqual([
      expect.stringMatching(/^`x`.* was read by mean\(\).*nothing had written any of its 8 elements/),
    ]);
    expect(texts((x) => x.at(1, 2))).toEqual([
      expect.stringMatching(/^`x`.* was read at \[1, 2\].*nothing had written that element/),
    ]);
    expect(texts((x) => x.fill(1).min())).toEqual([]);
  });

  test.skipIf(onGpu).each(["uint8", "int64", "float64"])("%s that nothing wrote stays so", (dtype) => {
    const warnings = warningsOf(() => {
      const array = cuda.empty(dtype, 8);
      expect(all(array.subarray(0, 5).fill(1)).map(Number)).toEqual([5, 1, 1, 1]);
      array.toHost();
    });
    expect(warnings).toMatchObject([{ kind: "unwritten", index: 5, count: 3 }]);
  });
});

describe("at", () => {
  scoped("reads one element of any array", () => {
    const rows = [
      [1, 2, 3],
      [4, 5, 6],
    ];
    for (const array of [
      cuda.toDevice(rows, { pitched: true, dtype: "float16" }),
      cuda.pinned("int8", [2, 3]).copyFrom(rows),
    ])
      expect([array.at(0, 1), array.at(1, 0), array.at(-1, -1), array.at(-2, 2)]).toEqual([2, 4, 6, 3]);
    expect(cuda.toDevice([{ x: 7n }], { dtype: cuda.struct({ x: "int64" }) }).at(0)).toEqual({ x: 7n });
    expect(cuda.toDevice([true], { shape: [] }).at()).toBe(true);
  });

  test.each([
    [[2, 0], /^The index of axis 0 must be a whole number from -2 to 1, but is 2/],
    [[0, -4], /axis 1 must be a whole number from -3 to 2/],
    [[0, 0.5], /but is 0.5/],
    [[0, "1"], /must be a whole number, but is/],
    [[4], /one index for each axis of the shape \[2, 3\], but got 1. To count flat/],
  ])("refuses %j", (indices, message) => {
    using array = cuda.zeros("float32", [2, 3]);
    expect(() => array.at(...indices)).toThrow(message);
  });
});
