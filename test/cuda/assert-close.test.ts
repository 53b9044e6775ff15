import { describe, expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { thrownBy, useCuda } from "../support/cuda.ts";

useCuda();

const failure = (...args) => thrownBy(() => cuda.assertClose(...args));
const advice = (...args) =>
  failure(...args)
    .message.split("\n")
    .slice(2)
    .map((line) => line.trim());

/** Fails at the places that `isWrong` picks, each with a value of its own. */
function failureAt(shape, isWrong) {
  const build = (at) =>
    at.length === shape.length
      ? Number(isWrong(...at)) * (1 + at.reduce((a, b) => 100 * a + b))
      : Array.from({ length: shape[at.length] }, (_, index) => build([...at, index]));
  return failure(build([]), 0);
}

const SOURCE = `
  __global__ void matmul(const float* a, const float* b, float* c) {
    int row = blockIdx.x, column = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < 32; k++) sum += a[row * 32 + k] * b[k * 32 + column];
    c[row * 32 + column] = sum;
  }
  __global__ void negate(float* c) { c[threadIdx.x] = -c[threadIdx.x]; }`;

function product(rows = 32) {
  const module = cuda.compile(SOURCE);
  const [matmul, negate] = ["matmul", "negate"].map((name) => module.kernel(name));
  const [a, b] = [1, 2].map((seed) => cuda.random("float32", [32, 32], { seed, low: -1 }));
  const c = cuda.zeros("float32", [32, 32], { name: "c" });
  matmul.launch({ grid: rows, block: 32 }, a, b, c);
  const [left, right] = [a.toArray(), b.toArray()];
  const wanted = left.flatMap((row) =>
    row.map((_, column) => row.reduce((sum, value, k) => sum + value * right[k][column], 0)),
  );
  return { matmul, negate, a, b, c, wanted };
}

describe("a pattern", () => {
  const isEdge = (index) => index % 8 === 0 || index % 8 === 7;

  test.each([
    [[1000], (i) => i >= 992, "the last 8 elements (992 to 999)"],
    [[100], (i) => i % 2 === 1, "every 2nd element, from 1"],
    [[100], (i) => i % 11 !== 0, "all but every 11th element, from 0"],
    [[512], (i) => i % 256 >= 224, "the last 32 of every 256 elements"],
    [[8, 8], (r) => r === 3, "row 3"],
    [[8, 9], (_, c) => c === 1 || c === 5, "columns 1 and 5"],
    [[8, 8], (r, c) => r < 2 && c > 3, "the first 2 rows (0 to 1), within the last 4 columns (4 to 7)"],
    [[8, 8], (r, c) => isEdge(r) || isEdge(c), "the border: the first and last rows and columns"],
    [[20, 20], (r, c) => r > 15 || c > 15, "the last 4 rows (16 to 19), and the last 4 columns (16 to 19)"],
    [[32, 32], (r, c) => isEdge(r) || isEdge(c), "the borders of 8 × 8 tiles"],
    [[8, 8], (r, c) => r !== c, "the elements off the diagonal"],
    [[9, 9], (r, c) => 9 * r + c >= 64, "the last 17 elements (64 to 80)"],
    [[4, 5, 3], (_, __, k) => k === 2, "the last slice (2) along axis 2"],
  ])("is named in %j: %#", (shape, isWrong, words) => {
    expect(failureAt(shape, isWrong).message).toContain(`\n  The mismatches are exactly ${words}`);
  });

  test("with a few elements that match by chance is not called exact", () => {
    expect(failureAt([32, 32], (r, c) => r >= 16 && r !== c).message).toContain(
      "lie in the last 16 rows (16 to 31), where 496 of 512 elements differ",
    );
  });

  test.each([
    [[32, 32], (r, c) => Math.sin(r * 977 + c * c * 131) > 0],
    [[32, 32], (r, c) => Math.sin(r * 977 + c * c * 131) > -0.99],
    [[32, 32], (r, c) => r >= 16 || (r === 2 && c === 9)],
    [[100], (i) => i === 10 || i === 50 || i === 90],
  ])("is not made up in %j: %#", (shape, isWrong) => {
    expect(failureAt(shape, isWrong).message).not.toContain("The mismatches");
  });
});

describe("the picture", () => {
  const lines = (shape, isWrong) => String(failureAt(shape, isWrong).picture).split("\n");

  test("follows the array's shape", () => {
    expect(lines([2, 3], (r, c) => r === c).slice(0, 3)).toEqual(["Mismatches · 2 of 2 × 3", "█··", "·█·"]);
    expect(lines([34], (i) => i === 33).slice(1, 3)).toEqual(["·".repeat(32), "·█"]);
    expect(lines([2, 2, 2], (i, j, k) => i + j + k === 3).slice(1, 5)).toEqual(["··", "··", "··", "·█"]);
    expect(failure(1, 2).picture).toBeUndefined();
  });

  test("keeps one mismatch in a million", () => {
    const { picture } = failure(new Uint8Array(2 ** 20).with(2 ** 20 - 1, 1), 0);
    expect(String(picture)).toMatch(/^Mismatches · 1 of 1,048,576\n[·\n]+▒\n/);
    expect(picture.png().length).toBeLessThan(100_000);
  });
});

describe("rounding", () => {
  const toleranceIn = (lines) =>
    JSON.parse(lines[0].match(/of rounding size.*pass (\{.*\})/)[1].replace(/(\w+):/g, '"$1":'));

  test("in a correct product is called that, with a tolerance that passes", () =>
    cuda.scope(() => {
      const { c, wanted } = product();
      for (const [actual, given] of [[c], [c.toArray()], [c, { rtol: 0, atol: 0 }]]) {
        const lines = advice(actual, wanted, given);
        expect(lines).toEqual([expect.stringContaining("rounding size for float32")]);
        expect(toleranceIn(lines).atol).toBeLessThanOrEqual(5e-6);
        cuda.assertClose(actual, wanted, toleranceIn(lines));
      }
    }));

  test("in the last bit gets a relative tolerance", () => {
    const wanted = [0.1, 1e-20, 3e20];
    expect(toleranceIn(advice(Float32Array.from(wanted), wanted, { rtol: 0, atol: 0 }))).toEqual({
      rtol: 5e-7,
      atol: 0,
    });
  });

  test("is not what a small bug is called", () =>
    cuda.scope(() => {
      const { c, wanted } = product();
      const least = wanted.map(Math.abs).indexOf(Math.min(...wanted.map(Math.abs)));
      for (const bug of [
        (value, index) => (index === least ? value + 8e-6 : value),
        (value) => value + 3e-6,
        (value) => value * 1.00002,
        (value, index) => value + 1e-4 * Math.sin(index),
        (value, index) => (index === 0 ? Number.NaN : value),
      ])
        expect(failure(c.toHost().map(bug), wanted).message, String(bug)).not.toContain("rounding");
      for (const [actual, expected] of [
        [Float32Array.of(1e6, 2e6, 3e6, 0), [1e6, 2e6, 3e6, 1e-3]],
        [Float32Array.of(1e7, 1e7, 1e7, 1001), [1e7, 1e7, 1e7, 1000]],
        [Float64Array.of(1, 2, 1.5e-7), [1, 2, 0]],
        [Int32Array.of(2 ** 30), [2 ** 30 + 1]],
      ])
        expect(failure(actual, expected).message).not.toContain("rounding");
    }));
});

describe("the way to the debugger", () => {
  test("names the kernel, the array and the worst element", () =>
    cuda.scope(() => {
      const { c, wanted } = product(16);
      const { message } = failure(c, wanted, { atol: 1e-5 });
      const [, worst] = message.match(/\((\[\d+, \d+\])\)/);
      expect(message.split("\n").slice(2)).toEqual([
        "  The mismatches are exactly the last 16 rows (16 to 31).",
        "  The mismatches all have the actual value 0.",
        `  To see where it came from: matmul.debug(config, ...args).explain(c, ${worst})`,
      ]);
      expect(advice(c.reshape([1024]), 9).at(-1)).toMatch(/explain\(array, \d+\)/);
    }));

  test("is left out when something else may have written the array", () =>
    cuda.scope(() => {
      const { matmul, negate, a, b, c } = product();
      expect(failure(a, 9).message).not.toContain("debug");
      for (const write of [
        () => c.fill(1),
        () => c.copyFrom(a),
        () => c.copyFrom(new Float32Array(1024)),
        () => negate.launch({ threads: 32, checks: false }, c),
        () => cuda.borrow([c], () => {}),
      ]) {
        matmul.launch({ grid: 32, block: 32 }, a, b, c);
        expect(failure(c, 9).message).toContain("matmul.debug");
        write();
        expect(failure(c, 9).message, String(write)).not.toContain("debug");
      }
    }));
});

test("equalNan lets NaN match NaN, and nothing else", () => {
  cuda.assertClose([Number.NaN, 1], [Number.NaN, 1], { equalNan: true });
  expect(failure([Number.NaN, 1], [1, Number.NaN], { equalNan: true }).message).toContain("2 of 2");
});

test("an exercise is given no advice and no picture", async () => {
  const wrong = [[1, 1, 0, 0], 1];
  const inside = [];
  const result = await cuda.exercise("tail", { points: 1 }, (t) => {
    inside.push(failure(...wrong));
    t.assertClose(...wrong);
  });
  expect([inside[0].picture, inside[0].message.split("\n").length]).toEqual([undefined, 2]);
  expect(result.message).toBe(inside[0].message);
  expect(advice(...wrong)).toHaveLength(2);
});
