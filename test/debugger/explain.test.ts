import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { describeElements } from "../../kernel/pictures/origins/patterns.ts";
import { DRAWING_MEDIA_TYPE } from "../../kernel/pictures/scene.ts";
import { displaySymbol } from "../../kernel/support/mime.ts";
import { once } from "../../kernel/support/once.ts";
import { useCuda } from "../support/cuda.ts";

useCuda();

const [SOURCE, MATRICES] = ["explain.cu", "explain-matrices.cu"].map((name) =>
  readFileSync(new URL(name, import.meta.url), "utf8"),
);
const module = once(() => cuda.compile(SOURCE));
const kernel = (name) => module().kernel(name);
const lineOf = (mark, source = SOURCE) =>
  source.split("\n").findIndex((line) => line.endsWith(`// ${mark}`)) + 1;
const range = (count, value = (index) => index) => Array.from({ length: count }, (_, index) => value(index));
const upload = (name, dtype, values, shape = [values.length]) =>
  cuda.toDevice(values, { name, dtype, shape });
const zeros = (name, dtype, shape) => cuda.zeros(dtype, shape, { name });
const readsOf = (array, values, indexes) => indexes.map((index) => ({ array, index, value: values[index] }));
const indexesIn = ({ reads }, name) => reads.filter(({ array }) => array === name).map(({ index }) => index);
const scoped = (name, body) => test(name, () => void cuda.scope(body));

describe("a tiled product", () => {
  const N = 32;
  const [left, right] = [0.37, 0.11].map((step) =>
    range(N * N, (index) => Math.fround(Math.sin(index * step) + 2)),
  );
  function multiply(stride) {
    const [a, b, c] = [
      upload("a", "float32", left, [N, N]),
      upload("b", "float32", right, [N, N]),
      zeros("c", "float32", [N, N]),
    ];
    const args = [{ threads: [N, N], block: [8, 8] }, a, b, c, N, stride];
    const debug = kernel("product<8>").debug(...args);
    kernel("product<8>").launch(...args);
    return { debug, c };
  }

  scoped("comes from one row and one column, with the value that a launch gives", () => {
    const { debug, c } = multiply(N);
    for (const [row, column] of [
      [21, 10],
      [0, 0],
      [31, 31],
    ]) {
      expect(debug.explain(c, [row, column]).writes).toEqual([
        {
          block: [column >> 3, row >> 3, 0],
          thread: [column % 8, row % 8, 0],
          line: lineOf("product"),
          value: c.at(row, column),
          reads: [
            ...readsOf(
              "a",
              left,
              range(N, (k) => row * N + k),
            ),
            ...readsOf(
              "b",
              right,
              range(N, (k) => k * N + column),
            ),
          ],
        },
      ]);
    }
    expect(
      String(debug.explain("c", 21 * N + 10))
        .split("\n")
        .slice(1),
    ).toEqual([
      "  In product<8>, thread [2, 5] of block [1, 2] wrote it.",
      `    line ${lineOf("product")} │ c[row * n + column] = sum;  // product`,
      "  Computed from:",
      "    a (32 × 32 × float32)  row 21, columns 0–31 (32 elements)",
      "    b (32 × 32 × float32)  rows 0–31, column 10 (32 elements)",
      "  To step through it: .thread({ block: [1, 2], thread: [2, 5] })",
    ]);
  });

  scoped("shows a wrong stride in words and in its picture", () => {
    const marksOf = (origins) =>
      origins[displaySymbol]()[DRAWING_MEDIA_TYPE].shapes.filter(
        ({ paint }) => paint?.fill === "blue" && !paint.radius,
      );
    const [good, bad] = [N, N + 1].map((stride) => multiply(stride).debug.explain("c", [3, 0]));
    expect(String(bad)).toContain("every 33rd element from 0 to 1023, where a row has 32");
    expect(marksOf(good)).toHaveLength(2);
    const diagonal = marksOf(bad)
      .slice(1)
      .map(({ box }) => box);
    expect(diagonal).toHaveLength(N);
    expect(
      diagonal.every(({ x, y }, at) => at === 0 || (x > diagonal[at - 1].x && y > diagonal[at - 1].y)),
    ).toBe(true);
  });
});

scoped("an index that goes wrong in the second tile leaves a gap in what was read", () => {
  const [q, k, v] = ["q", "k", "v"].map((name) =>
    upload(
      name,
      "float32",
      range(24 * 8, (at) => Math.cos(at) / 4),
      [24, 8],
    ),
  );
  const out = zeros("out", "float32", [24, 8]);
  const explain = (bug) =>
    kernel("attention")
      .debug({ grid: 24, block: 8, sharedBytes: 512 }, q, k, v, out, 24, bug)
      .explain(out, [5, 3]);
  const [write] = explain(false).writes;
  expect(indexesIn(write, "q")).toEqual(range(8, (feature) => 40 + feature));
  expect(indexesIn(write, "k")).toEqual(range(24 * 8));
  expect(indexesIn(write, "v")).toEqual(range(24, (key) => key * 8 + 3));
  expect(String(explain(true))).toMatch(/v \(24 × 8 × float32\) +rows 0–7 and 16–23, column 3 /);
});

scoped("origins follow each side of a branch, through local arrays and calls", () => {
  const values = range(64, (index) => 100 + index);
  const [x, out] = [upload("x", "int32", values), zeros("out", "int32", 64).fill(7)];
  const debug = kernel("diverge").debug({ grid: 2, block: 32 }, x, out);
  for (const index of [0, 1, 2, 33, 34, 35, 61, 63]) {
    const [line, from] =
      index % 3 === 0 ? [lineOf("first"), (index + (index % 4)) % 64] : [lineOf("put"), (index + 3) % 64];
    const write = { block: [index >> 5, 0, 0], thread: [index % 32, 0, 0], line, value: values[from] };
    expect(debug.explain(out, index).writes).toEqual(
      index % 3 === 2 ? [] : [{ ...write, reads: readsOf("x", values, [from]) }],
    );
  }
  expect(String(debug.explain(out, 2))).toBe(
    "out[2] = 7\n  No thread of diverge wrote it. It had this value before the launch.",
  );
  expect(debug.explain(out.subarray(30, 40), 3).writes[0].thread).toEqual([1, 0, 0]);
});

scoped("origins cross shuffles, votes and counting barriers", () => {
  const values = range(128, (index) => (index * 7) % 11);
  const outputs = ["sums", "neighbours", "votes", "counts"].map((name) => zeros(name, "int32", 128));
  const debug = kernel("warps").debug({ grid: 2, block: 64 }, upload("x", "int32", values), ...outputs);
  const from = (array, index) => indexesIn(debug.explain(array, index).writes[0], "x");
  expect(debug.explain("sums", 107).value).toBe(values.slice(104, 112).reduce((a, b) => a + b));
  expect(from("sums", 107)).toEqual(range(8, (lane) => 104 + lane));
  expect([from("neighbours", 70), from("neighbours", 94)]).toEqual([[73], [94]]);
  expect(from("votes", 107)).toEqual(range(32, (lane) => 96 + lane));
  expect(from("counts", 107)).toEqual(range(64, (thread) => 64 + thread));
});

describe("a histogram", () => {
  const bytes = range(256, (index) => (index * index) % 7);
  const members = range(256).filter((index) => bytes[index] === 4);

  scoped("lists each atomic with its operand, and the element that chose the bin apart", () => {
    const weights = range(256, (index) => index + 1);
    const [data, bins] = [upload("data", "uint8", bytes), zeros("bins", "int32", 8)];
    const origins = kernel("histogram")
      .debug({ grid: 8, block: 32 }, data, upload("weights", "int32", weights), bins)
      .explain(bins, 4);
    let total = 0;
    const expected = members.map((index) => {
      total += weights[index];
      const [reads, indexReads] = [readsOf("weights", weights, [index]), readsOf("data", bytes, [index])];
      return {
        block: [index >> 5, 0, 0],
        thread: [index % 32, 0, 0],
        line: lineOf("histogram"),
        value: total,
        reads,
        indexReads,
      };
    });
    expect(origins.writes).toEqual(expected);
    expect(origins).toMatchObject({ count: members.length, complete: true, value: total });
  });

  scoped("in shared memory still leads to the members of the bin", () => {
    const debug = kernel("privatized").debug(
      { grid: 4, block: 64 },
      upload("data", "uint8", bytes),
      zeros("bins", "int32", 8),
    );
    const { writes, value } = debug.explain("bins", 4);
    expect(writes.flatMap(({ indexReads }) => indexReads)).toEqual(readsOf("data", bytes, members));
    expect(value).toBe(members.length);
  });

  scoped("with very many writers follows the first and the last, and says so", () => {
    const [data, weights] = [zeros("data", "uint8", 2 ** 17), zeros("weights", "int32", 2 ** 17).fill(1)];
    const origins = kernel("histogram")
      .debug({ threads: 2 ** 17 }, data, weights, zeros("bins", "int32", 1))
      .explain("bins", 0);
    expect(origins).toMatchObject({ count: 2 ** 17, complete: false, value: 2 ** 17 });
    expect(origins.writes.length).toBeLessThan(5000);
    expect([origins.writes[0].value, origins.writes.at(-1).block]).toEqual([1, [511, 0, 0]]);
    expect(String(origins)).toMatch(/wrote it 131,072 times.*Only [\d,]+ of the writes were followed/s);
  });
});

scoped("a gather names its index apart, a constant by its name, and a bad read in a note", () => {
  module().global("taps").copyFrom([2, 3, 4]);
  const [x, places] = [upload("x", "float32", [10, 20, 30]), upload("places", "int32", [2, 0, 5000])];
  const debug = kernel("gather").debug({ grid: 1, block: 3 }, x, places, zeros("out", "float32", 3));
  expect(debug.explain("out", 1).writes).toMatchObject([
    {
      value: 30,
      reads: [
        { array: "x", index: 0, value: 10 },
        { array: "taps", index: 1, value: 3 },
      ],
      indexReads: [{ array: "places", index: 1, value: 0 }],
    },
  ]);
  expect(String(debug.explain("out", 2))).toContain("gave zero, of x[5000]");
  for (const taps of ["taps", module().global("taps")])
    expect(debug.explain(taps, 2)).toMatchObject({ value: 4, count: 0 });
});

scoped("elements that travel packed in a wider value stay apart", () => {
  const values = range(32, (index) => 200 - index);
  const debug = kernel("packed").debug(
    { grid: 1, block: 32 },
    upload("bytes", "uint8", values),
    zeros("out", "uint8", 32),
  );
  expect(debug.explain("out", 9).writes[0].reads).toEqual(readsOf("bytes", values, [22]));
});

scoped("a filtered fetch comes from the texels that it blends", () => {
  const values = range(32);
  const image = cuda.texture(upload("source", "float32", values, [4, 8]), {
    filter: "linear",
    name: "image",
  });
  const debug = kernel("blur").debug({ grid: 1, block: 4 }, image, zeros("out", "float32", 4));
  expect(debug.explain("out", 2).writes).toMatchObject([
    { value: 18.5, reads: readsOf("image", values, [18, 19]) },
  ]);
  expect(debug.faults).toEqual([]);
});

scoped("rows of a pitched array count without their padding", () => {
  const [x, out] = ["x", "out"].map((name) => cuda.zeros("float32", [5, 10], { name, pitched: true }));
  const origins = kernel("stencil")
    .debug({ grid: 3, block: 8 }, x, out, x.pitch / 4)
    .explain(out, [2, 4]);
  expect(indexesIn(origins.writes[0], "x")).toEqual([14, 23, 24, 25, 34]);
  expect(String(origins)).toContain("rows 1 and 3, column 4; row 2, columns 3–5");
});

scoped("tensor cores, asynchronous copies and pairs of halves keep each element's origins", () => {
  const matrices = cuda.compile(MATRICES);
  const values = range(512, (index) => index % 5);
  const [a, b] = [upload("a", "float16", values, [16, 32]), upload("b", "float16", values, [32, 16])];
  const [row, column] = [range(32, (k) => 9 * 32 + k), range(32, (k) => k * 16 + 6)];
  const { writes } = matrices
    .kernel("tensor")
    .debug({ grid: 1, block: 32 }, a, b, zeros("c", "float32", [16, 16]))
    .explain("c", [9, 6]);
  expect(writes).toMatchObject([
    {
      line: lineOf("tensor", MATRICES),
      value: row.reduce((sum, index, k) => sum + values[index] * values[column[k]], 0),
      reads: [...readsOf("a", values, row), ...readsOf("b", values, column)],
    },
  ]);
  const transposed = matrices
    .kernel("transpose")
    .debug({ grid: 1, block: 32 }, a, zeros("out", "float16", [8, 8]));
  expect(transposed.explain("out", [2, 5]).writes).toMatchObject([
    { value: 2 * values[42], reads: readsOf("a", values, [42]) },
  ]);
});

scoped("a question about no element is refused, and the next one is answered", () => {
  const [x, out, other] = ["x", "out", "other"].map((name) => zeros(name, "int32", [8, 8]));
  const debug = kernel("diverge").debug({ grid: 1, block: 32 }, x, out.subarray(0, 4));
  expect(() => debug.explain(other, 0)).toThrow(/cannot reach `other`.*\n {2}It has `x`, `out`/);
  expect(() => debug.explain("y", 0)).toThrow(/cannot reach an array named `y`/);
  expect(() => debug.explain([1, 2], 0)).toThrow(TypeError);
  expect(() => debug.explain(x, 64)).toThrow("index 64 is out of range\n  `x` has 8 × 8 elements.");
  expect(() => debug.explain(x, [0, -1])).toThrow(/out of range/);
  expect(() => debug.explain(x, [1])).toThrow(/a list of 2/);
  for (const index of [1.5, "1", undefined]) expect(() => debug.explain(x, index)).toThrow(/index must be/);
  expect(debug.explain(out, [7, 7])).toMatchObject({ count: 0, value: null });
  expect(debug.explain(out, [0, 3]).count).toBe(1);
});

test.each([
  [range(64, (k) => 5 + 64 * k), [4096], "every 64th element from 5 to 4037"],
  [[...range(16), ...range(16, (k) => 32 + k)], [64], "elements 0–15 and 32–47"],
  [
    range(96, (k) => (k % 16) + 33 * (k >> 4)),
    [999],
    "6 runs of 16 elements, starting at 0 and then every 33",
  ],
  [[1, 3, 4, 9, 20, 22, 50], [64], "scattered from element 1 to 50"],
  [range(4, (k) => 16 * k + 2), [8, 8], "every 2nd row from 0 to 6, column 2"],
  [range(8, (k) => 88 + k), [3, 4, 8], "[2, 3, 0–7]"],
])("elements are put into words: %#", (indexes, shape, words) => {
  expect(describeElements(indexes, shape)).toBe(words);
});
