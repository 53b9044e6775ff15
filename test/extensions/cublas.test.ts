import { expect, test } from "vitest";
import { axpy, dot, gemm, gemv } from "../../extensions/cublas/index.ts";
import * as cuda from "../../kernel/index.ts";
import { onGpu, useCuda, warningsOf } from "../support/cuda.ts";

useCuda();

// Small whole numbers keep every product exact, in half precision too.
const matrix = (rows, columns, seed) =>
  Array.from({ length: rows }, (_, i) =>
    Array.from({ length: columns }, (_, j) => ((i * 3 + j * seed) % 7) - 3),
  );
const transposed = (m) => m[0].map((_, j) => m.map((row) => row[j]));
const inner = (x, y) => x.reduce((sum, value, i) => sum + value * y[i], 0) + 0;
const product = (a, b) => a.map((row) => transposed(b).map((column) => inner(row, column)));
const [A, B] = [matrix(5, 7, 2), matrix(7, 3, 5)];

test.each(["float32", "float64", "float16", "bfloat16"])(
  "gemm in %s is row-major, however transposed",
  (dtype) => {
    cuda.scope(() => {
      for (const [transposeA, transposeB] of [
        [false, false],
        [true, false],
        [false, true],
        [true, true],
      ]) {
        const a = cuda.toDevice(transposeA ? transposed(A) : A, { dtype, pitched: transposeB });
        const b = cuda.toDevice(transposeB ? transposed(B) : B, { dtype });
        const c = gemm(a, b, { transposeA, transposeB });
        expect(c.shape).toEqual([5, 3]);
        cuda.assertClose(c, product(A, B).flat(), { rtol: 0, atol: 0 });
      }
    });
  },
);

test("gemm scales and accumulates on a stream, and refuses to overwrite an input", () => {
  cuda.scope(() => {
    const [stream, out] = [cuda.createStream(), cuda.empty("float32", [5, 3]).fill(1)];
    expect(gemm(cuda.toDevice(A), cuda.toDevice(B), { out, alpha: 2, beta: 10, stream })).toBe(out);
    expect(out.toArray()).toEqual(product(A, B).map((row) => row.map((value) => 2 * value + 10)));
    const square = cuda.zeros("float32", [4, 4]);
    expect(() => gemm(square, square, { out: square })).toThrow(/cannot share memory/);
  });
});

test.each(["float32", "float64"])("gemv, axpy and dot in %s match the host", (dtype) => {
  cuda.scope(() => {
    const up = (values) => cuda.toDevice(values, { dtype });
    const [x, y] = A;
    const expected = A.map((row) => inner(row, x));
    cuda.assertClose(gemv(up(A), up(x)), expected);
    cuda.assertClose(gemv(up(transposed(A)), up(x), { transpose: true }), expected);
    cuda.assertClose(
      axpy(3, up(x), up(y)),
      x.map((value, i) => 3 * value + y[i]),
    );
    expect(dot(up(x), up(y))).toBe(inner(x, y));
  });
});

test.each(["complex64", "complex128"])("%s multiplies with nothing conjugated", (dtype) => {
  cuda.scope(() => {
    const up = (re, im, ...shape) => cuda.toDevice([{ re, im }], { dtype, shape });
    const result = { re: -5, im: 10 };
    expect(gemm(up(1, 2, 1, 1), up(3, 4, 1, 1), { transposeA: true }).toArray()).toEqual([[result]]);
    expect(gemv(up(1, 2, 1, 1), up(3, 4, 1)).toArray()).toEqual([result]);
    expect(axpy({ re: 1, im: 2 }, up(3, 4, 1), up(0, 0, 1)).toArray()).toEqual([result]);
    expect(dot(up(1, 2, 1), up(3, 4, 1))).toEqual(result);
  });
});

test("a context's cuBLAS handle is in the ledger, and is released with it", () => {
  const handles = () => cuda.resources().filter(({ name }) => name === "cuBLAS");
  const context = cuda.createContext();
  const x = context.toDevice([1, 2]);
  expect([dot(x, x), dot(x, x), handles().length]).toEqual([5, 5, 1]);
  context.dispose();
  expect(handles()).toEqual([]);
});

test("gemm fills a pitched result, ignores what it held, and takes empty matrices", () => {
  cuda.scope(() => {
    const out = cuda.empty("float32", [5, 3], { pitched: true }).fill(NaN);
    cuda.assertClose(gemm(cuda.toDevice(A), cuda.toDevice(B), { out }), product(A, B));
    const zeros = (...shape) => cuda.zeros("float32", shape);
    cuda.assertClose(gemm(zeros(5, 0), zeros(0, 3), { out }), 0);
    expect(gemm(zeros(0, 2), zeros(2, 3)).shape).toEqual([0, 3]);
    cuda.assertClose(gemv(zeros(2, 3), zeros(3), { out: zeros(2).fill(NaN) }), 0);
    expect(dot(zeros(0), zeros(0))).toBe(0);
  });
});

test.each([false, true])("a product of more than 2³⁰ steps is whole, with transposeA %s", (transposeA) => {
  cuda.scope(() => {
    const [m, size] = [1100, 1024];
    const values = Float32Array.from({ length: m * size }, (_, i) => i);
    const a = cuda.toDevice(values, { shape: transposeA ? [size, m] : [m, size] });
    const identity = Float32Array.from({ length: size * size }, (_, i) => Number(i % (size + 1) === 0));
    const c = gemm(a, cuda.toDevice(identity, { shape: [size, size] }), { transposeA });
    const expected = transposeA ? values.map((_, i) => (i % size) * m + Math.floor(i / size)) : values;
    expect(c.toHost().findIndex((value, i) => value !== expected[i])).toBe(-1);
  });
});

test("work runs in its stream's order, and again at each launch of a graph", () => {
  cuda.scope(() => {
    const [stream, x, y] = [cuda.createStream(), cuda.zeros("float32", 4), cuda.zeros("float32", 4)];
    const queueAll = () => axpy(2, x.fill(3, { stream }), y, { stream }) && x.fill(100, { stream });
    queueAll();
    cuda.assertClose(y, 6);
    const graph = stream.capture(queueAll);
    cuda.assertClose(y, 6);
    graph.launch();
    graph.launch();
    cuda.assertClose(y, 18);
  });
});

test("a result counts as written, and on the simulator nothing beside it does", () => {
  const warnings = warningsOf(() => {
    const whole = cuda.empty("float32", 20);
    gemm(cuda.toDevice(A), cuda.toDevice(B), { out: whole.subarray(0, 15).reshape([5, 3]) }).toHost();
    whole.toHost();
  });
  expect(warnings).toMatchObject(onGpu ? [] : [{ kind: "unwritten", index: 15, count: 5 }]);
});
