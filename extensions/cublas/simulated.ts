// The functions of cuBLAS that this extension calls, computed by OpenBLAS. Both are column-major.
import type * as cuda from "../../kernel/index.ts";
import type { StandIn } from "../shared/library.ts";
import type { FloatDType } from "../shared/operands.ts";
import { DOTS, LETTERS, TYPE_CODES } from "./codes.ts";

type Blas = Record<string, cuda.LibraryFunction>;
type VectorDType = keyof typeof LETTERS;
type Values = Float32Array | Float64Array;

const COLUMN_MAJOR = 102;
/** `CBLAS_TRANSPOSE`, by `cublasOperation_t`. */
const TRANSPOSES = [111, 112];
/** The multiplications between two chances for an interrupt. */
const SLICE = 2 ** 30;
/** OpenBLAS copies the whole of A for each slice, which narrower ones would not repay. */
const LEAST_COLUMNS = 64;

const VECTOR_DTYPES = Object.keys(LETTERS) as VectorDType[];

const isComplex = (dtype: FloatDType): boolean => dtype.startsWith("complex");

/** Half types are computed as float32. */
function routine(dtype: FloatDType, name: string): string {
  return `cblas_${(LETTERS[dtype as VectorDType] ?? "S").toLowerCase()}${name}`;
}

function prototypesOf(dtype: VectorDType): string[] {
  const scalar = isComplex(dtype) ? "void*" : dtype === "float32" ? "float" : "double";
  const vectors = "void* x, int xStep, void* y, int yStep";
  return [
    `void ${routine(dtype, "gemm")}(int order, int transposeA, int transposeB, int m, int n, int k, ${scalar} alpha,
      void* a, int aStride, void* b, int bStride, ${scalar} beta, void* c, int cStride)`,
    `void ${routine(dtype, "axpy")}(int n, ${scalar} alpha, ${vectors})`,
    isComplex(dtype)
      ? `void ${routine(dtype, "dotu_sub")}(int n, ${vectors}, void* result)`
      : `${scalar} ${routine(dtype, "dot")}(int n, ${vectors})`,
  ];
}

/** A real factor goes by value. */
function factor(dtype: FloatDType, parts: Values): Values | number {
  return isComplex(dtype) ? parts : parts[0];
}

interface Matrix {
  address: bigint;
  stride: number;
  transposed?: number;
}

interface Product {
  dtype: FloatDType;
  sizes: [m: number, n: number, k: number];
  factors: [alpha: Values, beta: Values];
  matrices: [a: Matrix, b: Matrix, c: Matrix];
}

function* multiply(blas: Blas, memory: cuda.SimulatedMemory, product: Product): Iterator<void> {
  const { dtype, sizes, factors, matrices } = product;
  const [[m, n, k], [a, b, c]] = [sizes, matrices];
  if (m * n === 0) return;
  const stored = ({ address, stride, transposed }: Matrix, height: number, width: number) => {
    const [length, rows] = transposed ? [width, height] : [height, width];
    return { address, dtype, length, rows, pitch: stride };
  };
  const places = [stored(a, m, k), stored(b, k, n), stored(c, m, n)];
  const [first, second, result] = places.map((place) => memory.read(place));
  const [aStride, bStride] = places.map(({ length }) => Math.max(length, 1));
  const [alpha, beta] = factors.map((parts) => factor(dtype, parts));
  const parts = isComplex(dtype) ? 2 : 1;
  const step = Math.max(LEAST_COLUMNS, Math.floor(SLICE / (m * Math.max(k, 1))));
  for (let column = 0; column < n; column += step) {
    const shape = [
      TRANSPOSES[a.transposed ?? 0],
      TRANSPOSES[b.transposed ?? 0],
      m,
      Math.min(step, n - column),
      k,
    ];
    const factorColumns = second.subarray(parts * column * (b.transposed ? 1 : k));
    const resultColumns = result.subarray(parts * column * m);
    const args = [alpha, first, aStride, factorColumns, bStride, beta, resultColumns, m];
    blas[routine(dtype, "gemm")](COLUMN_MAJOR, ...shape, ...args);
    yield;
  }
  memory.write(places[2], result);
}

/** Steps between a vector's elements are always 1 here. */
function vectorFunctions(blas: Blas, dtype: VectorDType): ReturnType<StandIn["functions"]> {
  const vector = (address: bigint, length: number) => ({ address, dtype, length });
  return {
    [`cublas${LETTERS[dtype]}gemv_v2_64`]: (
      _handle,
      transposed,
      rows,
      columns,
      alpha,
      a,
      stride,
      x,
      _x,
      beta,
      y,
    ) => {
      const [m, k] = transposed ? [columns, rows] : [rows, columns];
      const matrices: Product["matrices"] = [
        { address: a, stride, transposed },
        { address: x, stride: k },
        { address: y, stride: m },
      ];
      return (memory) =>
        multiply(blas, memory, { dtype, sizes: [m, 1, k], factors: [alpha, beta], matrices });
    },
    [`cublas${LETTERS[dtype]}axpy_v2_64`]: (_handle, n, alpha, x, _x, y) =>
      function* (memory) {
        const [from, to] = [memory.read(vector(x, n)), memory.read(vector(y, n))];
        yield blas[routine(dtype, "axpy")](n, factor(dtype, alpha), from, 1, to, 1);
        memory.write(vector(y, n), to);
      },
    [`cublas${DOTS[dtype]}_v2_64`]: (_handle, n, x, _x, y, _y, result) =>
      function* (memory) {
        const args = [n, memory.read(vector(x, n)), 1, memory.read(vector(y, n)), 1];
        const sum = memory.read(vector(result, 1));
        if (isComplex(dtype)) blas[routine(dtype, "dotu_sub")](...args, sum);
        else sum[0] = blas[routine(dtype, "dot")](...args);
        yield;
        memory.write(vector(result, 1), sum);
      },
  };
}

export const OPENBLAS: StandIn = {
  prototypes: VECTOR_DTYPES.flatMap(prototypesOf),
  functions: (blas) => ({
    cublasCreate_v2: () => 0,
    cublasDestroy_v2: () => 0,
    cublasSetStream_v2: () => 0,
    cublasSetPointerMode_v2: () => 0,
    cublasGemmEx_64(_handle, transposeA, transposeB, m, n, k, alpha, ...rest) {
      const [a, code, aStride, b, , bStride, beta, c, , cStride] = rest;
      const dtype = (Object.keys(TYPE_CODES) as FloatDType[]).find(
        (each) => TYPE_CODES[each].data === code,
      ) as FloatDType;
      const matrices: Product["matrices"] = [
        { address: a, stride: aStride, transposed: transposeA },
        { address: b, stride: bStride, transposed: transposeB },
        { address: c, stride: cStride },
      ];
      return (memory) =>
        multiply(blas, memory, { dtype, sizes: [m, n, k], factors: [alpha, beta], matrices });
    },
    ...Object.assign({}, ...VECTOR_DTYPES.map((dtype) => vectorFunctions(blas, dtype))),
  }),
};
