import type { Field, ScalarType } from "../../compiler/index.ts";
import { formatCount } from "../../support/format.ts";
import { TYPES } from "../memory/dtypes.ts";
import { accessorOf } from "../memory/elements.ts";
import { outOfRange, type Subject, wrongType } from "./refusals.ts";

/** Converts one argument and puts it in the parameter block, or throws. */
export type Writer = (value: unknown) => void;

type Range = readonly [low: bigint, high: bigint];

function notInRange(subject: Subject, [low, high]: Range, value: unknown): Error {
  if (typeof value !== "number" && typeof value !== "bigint")
    return wrongType(subject, "a whole number", value);
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value) && high > Number.MAX_SAFE_INTEGER;
  const hint = isRounded ? "A number that large may have been rounded already: pass a bigint." : undefined;
  return outOfRange(subject, `a whole number from ${formatCount(low)} to ${formatCount(high)}`, value, hint);
}

/** For ranges that a number holds exactly. */
function smallInteger(subject: Subject, range: Range, value: unknown): number {
  const isWhole = typeof value === "bigint" || Number.isInteger(value);
  if (isWhole && (value as number) >= range[0] && (value as number) <= range[1]) return Number(value);
  throw notInRange(subject, range, value);
}

/** `range` may span both the signed and the unsigned values of that size. */
export function integerWriter(
  view: DataView,
  offset: number,
  bytes: number,
  range: Range,
  subject: Subject,
): Writer {
  const [low, high] = [Number(range[0]), Number(range[1])];
  if (bytes === 4) {
    return (value) => {
      const fits = typeof value === "number" && value >= low && value <= high && Math.trunc(value) === value;
      view.setInt32(offset, fits ? value : smallInteger(subject, range, value), true);
    };
  }
  if (bytes === 2) return (value) => view.setInt16(offset, smallInteger(subject, range, value), true);
  if (bytes === 1) return (value) => view.setInt8(offset, smallInteger(subject, range, value));
  return (value) => {
    if (typeof value === "number" && Number.isSafeInteger(value) && value >= low && value <= high) {
      // In two halves, since making a bigint would allocate.
      view.setUint32(offset, value >>> 0, true);
      view.setInt32(offset + 4, Math.floor(value / 2 ** 32), true);
    } else if (typeof value === "bigint" && value >= range[0] && value <= range[1]) {
      view.setBigUint64(offset, value, true);
    } else {
      throw notInRange(subject, range, value);
    }
  };
}

function real(subject: Subject, value: unknown): number {
  if (typeof value === "number") return value;
  if (typeof value === "bigint") return Number(value);
  throw wrongType(subject, "a number", value);
}

function truth(subject: Subject, value: unknown): number {
  if (typeof value === "boolean" || value === 0 || value === 1) return Number(value);
  throw wrongType(subject, "true or false", value);
}

/** An enum takes its enumerators' names too. */
function withNames({ enumerators }: ScalarType, subject: Subject, write: Writer): Writer {
  if (!enumerators) return write;
  const names = Object.keys(enumerators).map((name) => `"${name}"`);
  return (value) => {
    if (typeof value !== "string") write(value);
    else if (Object.hasOwn(enumerators, value)) write(enumerators[value]);
    else throw wrongType(subject, `a whole number or one of ${names.join(", ")}`, value);
  };
}

export function scalarWriter(view: DataView, offset: number, type: ScalarType, subject: Subject): Writer {
  const info = TYPES[type.dtype];
  if (type.dtype === "float32") return (value) => view.setFloat32(offset, real(subject, value), true);
  if (type.dtype === "float64") return (value) => view.setFloat64(offset, real(subject, value), true);
  if (type.dtype === "bool") return (value) => view.setUint8(offset, truth(subject, value));
  if (info.category === "half") return (value) => accessorOf(info).set(view, offset, real(subject, value));
  return withNames(type, subject, integerWriter(view, offset, type.bytes, info.range as Range, subject));
}

/** Its struct has been zeroed, so it only sets bits. */
export function bitFieldWriter(
  view: DataView,
  offset: number,
  type: ScalarType,
  { shift, width }: NonNullable<Field["bits"]>,
  subject: Subject,
): Writer {
  const count = 1n << BigInt(width);
  const range: Range = type.dtype.startsWith("int") ? [-count / 2n, count / 2n - 1n] : [0n, count - 1n];
  const scratch = new DataView(new ArrayBuffer(8));
  const convert = withNames(type, subject, integerWriter(scratch, 0, 8, range, subject));
  return (value) => {
    convert(type.dtype === "bool" ? truth(subject, value) : value);
    let bits = BigInt.asUintN(width, scratch.getBigUint64(0, true)) << BigInt(shift);
    for (let at = offset; bits > 0n; at++, bits >>= 8n)
      view.setUint8(at, view.getUint8(at) | Number(bits & 255n));
  };
}
