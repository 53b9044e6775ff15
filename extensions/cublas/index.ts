// cuBLAS is column-major, so it sees each of our matrices transposed. No data moves: C = A·B is asked for
// as Cᵀ = Bᵀ·Aᵀ.
import type * as cuda from "../../kernel/index.ts";
import {
  Checker,
  contextFor,
  elementBytes,
  type FloatDType,
  filling,
  type Operand,
  show,
} from "../shared/operands.ts";
import { DOTS, LETTERS, TYPE_CODES } from "./codes.ts";
import { enqueue } from "./native.ts";

export type VectorDType = keyof typeof LETTERS;

/** A factor. Complex arrays take a complex one too. */
export type Factor = number | cuda.Complex;

export interface ProductOptions<Out> extends cuda.StreamOptions {
  /** Where the result goes. By default it is a new device array. */
  out?: Out;
  /** Scales the product. Default 1. */
  alpha?: Factor;
  /** Scales what `out` held, which is added. Default 0. */
  beta?: Factor;
}

export interface GemmOptions<Out> extends ProductOptions<Out> {
  transposeA?: boolean;
  transposeB?: boolean;
}

export interface GemvOptions<Out> extends ProductOptions<Out> {
  transpose?: boolean;
}

const MATRIX_DTYPES = Object.keys(TYPE_CODES) as FloatDType[];
const VECTOR_DTYPES = Object.keys(LETTERS) as VectorDType[];
const PRODUCT_OPTIONS = ["out", "alpha", "beta", "stream"];
const DEFAULT_ALGORITHM = -1;

function factor(
  { operation }: Checker,
  name: string,
  value: Factor,
  dtype: FloatDType,
): Float32Array | Float64Array {
  const isComplex = dtype.startsWith("complex");
  const parts = isComplex && typeof value === "object" ? [value?.re, value?.im] : [value, 0];
  if (parts.some((part) => typeof part !== "number")) {
    const wanted = isComplex ? "a number or { re, im }" : "a number";
    throw new TypeError(`${operation}: \`${name}\` must be ${wanted}, but is ${show(value)}`);
  }
  const isDouble = dtype === "float64" || dtype === "complex128";
  return isDouble ? new Float64Array(parts as number[]) : new Float32Array(parts as number[]);
}

function factors(
  check: Checker,
  { out, alpha = 1, beta = 0 }: ProductOptions<unknown>,
  dtype: FloatDType,
): ArrayBufferView[] {
  const both = [factor(check, "alpha", alpha, dtype), factor(check, "beta", beta, dtype)];
  if (out === undefined && both[1].some(Boolean)) {
    throw new TypeError(`${check.operation}: \`beta\` scales \`out\`, so it needs one`);
  }
  return both;
}

/** Rows and columns, as the product sees them. */
function sides(
  { operation }: Checker,
  name: string,
  { shape }: Operand,
  transposed: boolean,
): readonly number[] {
  if (shape.length === 2) return transposed ? shape.toReversed() : shape;
  throw new RangeError(`${operation}: \`${name}\` must be a matrix, but has the shape [${shape.join(", ")}]`);
}

function strideOf(matrix: Operand<FloatDType>): number {
  return Math.max(1, matrix.pitch / elementBytes(matrix));
}

/** The matrix product `alpha · a · b + beta · out`, row-major. It is asynchronous, like a launch. */
export function gemm<D extends FloatDType, Out extends Operand<D> = cuda.DeviceArray<D>>(
  a: Operand<D>,
  b: Operand<D>,
  options: GemmOptions<Out> = {},
): Out {
  const check = new Checker("gemm", options, [...PRODUCT_OPTIONS, "transposeA", "transposeB"]);
  const { out, stream, transposeA = false, transposeB = false } = options;
  const { dtype } = check.array("a", a, MATRIX_DTYPES);
  check.array("b", b, [dtype]);
  const [m, k] = sides(check, "a", a, check.flag("transposeA", transposeA));
  const [rows, n] = sides(check, "b", b, check.flag("transposeB", transposeB));
  if (rows !== k)
    throw new RangeError(`gemm cannot multiply ${m} × ${k} by ${rows} × ${n}: ${k} is not ${rows}`);
  if (out !== undefined) check.shape("out", check.array("out", out, [dtype]), [m, n]);
  const [alpha, beta] = factors(check, options, dtype);

  const context = contextFor(out ? [a, b, out] : [a, b], stream);
  const c = out ?? (context.empty(dtype, [m, n]) as Out);
  const { data, compute } = TYPE_CODES[dtype];
  const args = (addresses: bigint[]): cuda.LibraryArgument[] => {
    check.apart([a, b, c], addresses);
    const [first, second, result] = [a, b, c].map((matrix, index) => [
      addresses[index],
      data,
      strideOf(matrix),
    ]);
    const sizes = [Number(transposeB), Number(transposeA), n, m, k];
    return [...sizes, alpha, ...second, ...first, beta, ...result, compute, DEFAULT_ALGORITHM];
  };
  return filling(c, out, () =>
    enqueue({ name: "cublasGemmEx_64", context, stream, arrays: [a, b, c], args }),
  );
}

/** The product `alpha · a · x + beta · out` of a row-major matrix and a vector. It is asynchronous. */
export function gemv<D extends VectorDType, Out extends Operand<D> = cuda.DeviceArray<D>>(
  a: Operand<D>,
  x: Operand<D>,
  options: GemvOptions<Out> = {},
): Out {
  const check = new Checker("gemv", options, [...PRODUCT_OPTIONS, "transpose"]);
  const { out, stream, transpose = false } = options;
  const { dtype } = check.array("a", a, VECTOR_DTYPES);
  const [m, k] = sides(check, "a", a, check.flag("transpose", transpose));
  check.shape("x", check.dense("x", x, [dtype]), [k]);
  if (out !== undefined) check.shape("out", check.dense("out", out, [dtype]), [m]);
  const [alpha, beta] = factors(check, options, dtype);
  // cuBLAS's gemv would leave the result untouched.
  if (k === 0) throw new RangeError("gemv: `x` is empty");

  const context = contextFor(out ? [a, x, out] : [a, x], stream);
  const y = out ?? (context.empty(dtype, m) as Out);
  const args = (addresses: bigint[]): cuda.LibraryArgument[] => {
    check.apart([a, x, y], addresses);
    const [matrix, vector, result] = addresses;
    return [
      Number(!transpose),
      ...a.shape.toReversed(),
      alpha,
      matrix,
      strideOf(a),
      vector,
      1,
      beta,
      result,
      1,
    ];
  };
  const name = `cublas${LETTERS[dtype]}gemv_v2_64`;
  return filling(y, out, () => enqueue({ name, context, stream, arrays: [a, x, y], args }));
}

function pairOf(check: Checker, x: unknown, y: unknown): VectorDType {
  const first = check.dense("x", x, VECTOR_DTYPES);
  check.shape("y", check.dense("y", y, [first.dtype]), first.shape);
  return first.dtype;
}

/** Adds `alpha · x` to `y`, element by element, and returns `y`. It is asynchronous. */
export function axpy<D extends VectorDType, Y extends Operand<D>>(
  alpha: Factor,
  x: Operand<D>,
  y: Y,
  options: cuda.StreamOptions = {},
): Y {
  const check = new Checker("axpy", options, ["stream"]);
  const dtype = pairOf(check, x, y);
  const scale = factor(check, "alpha", alpha, dtype);
  const { stream } = options;
  enqueue({
    name: `cublas${LETTERS[dtype]}axpy_v2_64`,
    context: contextFor([x, y], stream),
    stream,
    arrays: [x, y],
    args: ([from, to]) => [x.length, scale, from, 1, to, 1],
  });
  return y;
}

/** The sum of `x[i] · y[i]`, with nothing conjugated. It waits for the result. */
export function dot<D extends VectorDType>(
  x: Operand<D>,
  y: Operand<D>,
  options: cuda.StreamOptions = {},
): cuda.Element<D> {
  const check = new Checker("dot", options, ["stream"]);
  const dtype = pairOf(check, x, y);
  const { stream } = options;
  const context = contextFor([x, y], stream);
  using sum = context.zeros(dtype, 1, { name: "dot's result" });
  enqueue({
    name: `cublas${DOTS[dtype]}_v2_64`,
    context,
    stream,
    arrays: [x, y, sum],
    resultOnDevice: true,
    args: ([first, second, result]) => [x.length, first, 1, second, 1, result],
  });
  return sum.toArray()[0] as cuda.Element<D>;
}
