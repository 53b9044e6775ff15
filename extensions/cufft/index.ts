import * as cuda from "../../kernel/index.ts";
import { Checker, contextFor, type FloatDType, filling, type Operand, show } from "../shared/operands.ts";
import { cufft, planFor, type TransformType } from "./plans.ts";
import { divide } from "./scale.ts";

export type RealDType = "float32" | "float64";
export type ComplexDType = "complex64" | "complex128";

type ComplexOf<D> = D extends "float32" ? "complex64" : "complex128";
type RealOf<D> = D extends "complex64" ? "float32" : "float64";

export interface TransformOptions<Out> extends cuda.StreamOptions {
  /** How many of the last axes to transform: 1 (the default), 2 or 3. The axes before them are a batch. */
  dimensions?: 1 | 2 | 3;
  /** Where the result goes. By default it is a new device array. A complex transform may be in place. */
  out?: Out;
}

export interface InverseRealOptions<Out> extends TransformOptions<Out> {
  /** The length of the result's last axis. By default it is `out`'s, or else the even one that fits. */
  length?: number;
}

interface Direction {
  /** For each dtype that it takes: the transform, and the result's dtype. */
  types: Partial<Record<FloatDType, [TransformType, FloatDType]>>;
  inverse: boolean;
}

const COMPLEX: Direction["types"] = { complex64: ["C2C", "complex64"], complex128: ["Z2Z", "complex128"] };

const DIRECTIONS = {
  fft: { types: COMPLEX, inverse: false },
  ifft: { types: COMPLEX, inverse: true },
  rfft: { types: { float32: ["R2C", "complex64"], float64: ["D2Z", "complex128"] }, inverse: false },
  irfft: { types: { complex64: ["C2R", "float32"], complex128: ["Z2D", "float64"] }, inverse: true },
} satisfies Record<string, Direction>;

type Operation = keyof typeof DIRECTIONS;

const product = (lengths: readonly number[]): number => lengths.reduce((all, length) => all * length, 1);

/** The length of the result's last axis. A real signal's spectrum is symmetric, so half of it is kept. */
function lastAxis(operation: Operation, given: number, length: number | undefined): number {
  if (operation === "rfft") return Math.floor(given / 2) + 1;
  if (operation !== "irfft") return given;
  const even = 2 * (given - 1);
  const chosen = length ?? Math.max(even, 1);
  if (chosen > 0 && (chosen === even || chosen === even + 1)) return chosen;
  throw new RangeError(
    `irfft: ${given} frequencies come from a length of ${even} or ${even + 1}, not ${show(length)}`,
  );
}

function transform(
  operation: Operation,
  x: unknown,
  options: InverseRealOptions<Operand<FloatDType>>,
): Operand {
  const { types, inverse }: Direction = DIRECTIONS[operation];
  const known = ["dimensions", "out", "stream", ...(operation === "irfft" ? ["length"] : [])];
  const check = new Checker(operation, options, known);
  const { dimensions = 1, out, stream } = options;
  const input = check.dense("x", x, Object.keys(types) as FloatDType[]);
  const [type, dtype] = types[input.dtype] as [TransformType, FloatDType];
  if (![1, 2, 3].includes(dimensions) || dimensions > input.shape.length || input.length === 0) {
    const shape = `[${input.shape.join(", ")}]`;
    throw new RangeError(
      `${operation} transforms 1, 2 or 3 axes that are not empty, not ${show(dimensions)} of ${shape}`,
    );
  }
  if (out !== undefined) check.dense("out", out, [dtype]);
  const last = lastAxis(operation, input.shape[input.shape.length - 1], options.length ?? out?.shape.at(-1));
  const shape = input.shape.with(-1, last);
  if (out !== undefined) check.shape("out", out, shape);

  const context = contextFor(out ? [input, out] : [input], stream);
  const sizes = (inverse ? shape : input.shape).slice(-dimensions);
  const batch = product(shape.slice(0, -dimensions));
  const plan = planFor({ type, sizes, batch }, stream ?? context.defaultStream());
  const result = out ?? context.empty(dtype, shape);
  return filling(result, out, () => {
    // cuFFT uses the input of a complex-to-real transform as scratch space.
    using copy =
      operation === "irfft" ? context.toDevice(input, { stream, name: "irfft's input" }) : undefined;
    const arrays = [copy ?? input, result];
    cuda.borrow(arrays, { stream, name: `cufftExec${type}` }, ([from, to], loan) => {
      const isComplex = input.dtype === dtype;
      if (!isComplex || from !== to) check.apart(arrays, [from, to]);
      cufft.call(loan, "cufftSetStream", plan, loan.stream);
      cufft.call(loan, `cufftExec${type}`, plan, from, to, ...(isComplex ? [inverse ? 1 : -1] : []));
      if (inverse) divide(result, product(sizes), stream);
    });
  });
}

/** The discrete Fourier transform over the last axes, as NumPy defines it. It is asynchronous, like a launch. */
export function fft<D extends ComplexDType, Out extends Operand<D> = cuda.DeviceArray<D>>(
  x: Operand<D>,
  options: TransformOptions<Out> = {},
): Out {
  return transform("fft", x, options) as Out;
}

/** The inverse of `fft`, divided by its size so that a round trip gives `x` back. */
export function ifft<D extends ComplexDType, Out extends Operand<D> = cuda.DeviceArray<D>>(
  x: Operand<D>,
  options: TransformOptions<Out> = {},
): Out {
  return transform("ifft", x, options) as Out;
}

/** The transform of real values. A last axis of `n` becomes one of `floor(n / 2) + 1`. */
export function rfft<D extends RealDType, Out extends Operand<ComplexOf<D>> = cuda.DeviceArray<ComplexOf<D>>>(
  x: Operand<D>,
  options: TransformOptions<Out> = {},
): Out {
  return transform("rfft", x, options) as Out;
}

/** The inverse of `rfft`, divided by its size. It leaves `x` as it was, and waits for its work. */
export function irfft<D extends ComplexDType, Out extends Operand<RealOf<D>> = cuda.DeviceArray<RealOf<D>>>(
  x: Operand<D>,
  options: InverseRealOptions<Out> = {},
): Out {
  return transform("irfft", x, options) as Out;
}
