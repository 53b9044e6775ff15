import { inspect } from "node:util";
import * as cuda from "../../kernel/index.ts";

export type Operand<D extends cuda.DType = cuda.DType> = cuda.DeviceArray<D> | cuda.PinnedArray<D>;

const ELEMENT_BYTES = { float16: 2, bfloat16: 2, float32: 4, float64: 8, complex64: 8, complex128: 16 };

const MOST_CHANNELS = 4;

export type FloatDType = keyof typeof ELEMENT_BYTES;

export function show(value: unknown): string {
  return inspect(value, { depth: 0, maxArrayLength: 4, breakLength: 200 }).split("\n")[0];
}

/** Checks the arguments of one operation, and names it in each refusal. */
export class Checker {
  readonly operation: string;

  constructor(operation: string, options: unknown, known: string[]) {
    this.operation = operation;
    if (typeof options !== "object" || options === null || Symbol.dispose in options) {
      throw new TypeError(`${operation} takes its options as an object, { ${known.join(", ")} }`);
    }
    const unknown = Object.keys(options).find((key) => !known.includes(key));
    if (unknown) throw new TypeError(`${operation} has no option \`${unknown}\`; it has ${known.join(", ")}`);
  }

  /** An array that the device can reach, of one of these dtypes. */
  array<D extends FloatDType>(name: string, value: unknown, dtypes: readonly D[]): Operand<D> {
    if (!(value instanceof cuda.DeviceArray || (value instanceof cuda.PinnedArray && value.mapped))) {
      const wanted = "a device array or a mapped pinned array";
      throw new TypeError(`${this.operation}: \`${name}\` must be ${wanted}, but is ${show(value)}`);
    }
    if (!dtypes.includes(value.dtype)) {
      throw new TypeError(
        `${this.operation}: \`${name}\` must be ${dtypes.join(" or ")}, but is ${value.dtype}`,
      );
    }
    return value;
  }

  /** As `array`, with no padding between its rows. */
  dense<D extends FloatDType>(name: string, value: unknown, dtypes: readonly D[]): Operand<D> {
    const array = this.array(name, value, dtypes);
    if (spanOf(array) === array.byteLength) return array;
    throw new TypeError(
      `${this.operation}: \`${name}\` cannot be pitched; cuda.toDevice(${name}) is a dense copy`,
    );
  }

  shape(name: string, { shape }: Operand, wanted: readonly number[]): void {
    if (shape.join() === wanted.join()) return;
    const [has, needs] = [shape, wanted].map((axes) => `[${axes.join(", ")}]`);
    throw new RangeError(`${this.operation}: \`${name}\` must have the shape ${needs}, but has ${has}`);
  }

  flag(name: string, value: unknown): boolean {
    if (typeof value === "boolean") return value;
    throw new TypeError(`${this.operation}: \`${name}\` must be true or false, but is ${show(value)}`);
  }

  /** The last array is written, and may share no memory with the others. */
  apart(arrays: Operand[], addresses: bigint[]): void {
    const ends = arrays.map((array, index) => addresses[index] + BigInt(spanOf(array)));
    const last = arrays.length - 1;
    if (
      addresses.slice(0, last).some((start, index) => start < ends[last] && addresses[last] < ends[index])
    ) {
      throw new RangeError(`${this.operation}: the result cannot share memory with an input`);
    }
  }
}

export function elementBytes({ dtype }: { dtype: FloatDType }): number {
  return ELEMENT_BYTES[dtype];
}

/** From its first byte to the end of its last row's padding. */
function spanOf({ shape, pitch, length, byteLength }: Operand): number {
  // As `pitch` counts it, a row is the last axis, or the last two of `[height, width, channels]`.
  const [last = 1, width = 1] = shape.toReversed();
  const rowLength = shape.length >= 3 && last <= MOST_CHANNELS ? width * last : last;
  return length <= rowLength ? byteLength : (length / rowLength) * pitch;
}

/** Where work on these arrays runs, by `cuda.borrow`'s rule. */
export function contextFor(arrays: Operand[], stream: cuda.Stream | undefined): cuda.Context {
  return (stream ?? arrays.find((array) => array instanceof cuda.DeviceArray))?.context ?? cuda.context();
}

/** Runs `fill`, and if it fails releases a result that the caller had not given. */
export function filling<Result extends Operand>(result: Result, given: unknown, fill: () => void): Result {
  try {
    fill();
  } catch (error) {
    if (result !== given) result.dispose();
    throw error;
  }
  return result;
}
