import { countOf } from "../../support/shapes.ts";
import { withAdvice } from "../../support/spelling.ts";
import { show } from "../../support/validate.ts";
import { type Category, type Complex, type DTypeName, TYPES, type TypeInfo } from "./dtypes.ts";
import { fromBfloat16, fromFloat16, toBfloat16, toFloat16 } from "./halves.ts";

// One element of any dtype, to and from its bytes.

interface Accessor {
  get(view: DataView, at: number): number | bigint;
  set(view: DataView, at: number, value: number | bigint): void;
}

type RealName = Exclude<DTypeName, "complex64" | "complex128">;

const byte: Accessor = { get: (v, at) => v.getUint8(at), set: (v, at, x) => v.setUint8(at, Number(x)) };

const ACCESSORS: Record<RealName, Accessor> = {
  bool: byte,
  uint8: byte,
  int8: { get: (v, at) => v.getInt8(at), set: (v, at, x) => v.setInt8(at, Number(x)) },
  int16: { get: (v, at) => v.getInt16(at, true), set: (v, at, x) => v.setInt16(at, Number(x), true) },
  uint16: { get: (v, at) => v.getUint16(at, true), set: (v, at, x) => v.setUint16(at, Number(x), true) },
  int32: { get: (v, at) => v.getInt32(at, true), set: (v, at, x) => v.setInt32(at, Number(x), true) },
  uint32: { get: (v, at) => v.getUint32(at, true), set: (v, at, x) => v.setUint32(at, Number(x), true) },
  int64: { get: (v, at) => v.getBigInt64(at, true), set: (v, at, x) => v.setBigInt64(at, BigInt(x), true) },
  uint64: {
    get: (v, at) => v.getBigUint64(at, true),
    set: (v, at, x) => v.setBigUint64(at, BigInt(x), true),
  },
  float32: { get: (v, at) => v.getFloat32(at, true), set: (v, at, x) => v.setFloat32(at, Number(x), true) },
  float64: { get: (v, at) => v.getFloat64(at, true), set: (v, at, x) => v.setFloat64(at, Number(x), true) },
  float16: {
    get: (v, at) => fromFloat16(v.getUint16(at, true)),
    set: (v, at, x) => v.setUint16(at, toFloat16(Number(x)), true),
  },
  bfloat16: {
    get: (v, at) => fromBfloat16(v.getUint16(at, true)),
    set: (v, at, x) => v.setUint16(at, toBfloat16(Number(x)), true),
  },
};

/** Unchecked access to a number of a dtype that is neither complex nor a struct. */
export function accessorOf(type: TypeInfo): Accessor {
  return ACCESSORS[type.name as RealName];
}

/** The type of a complex number's parts. */
export function partOf(complex: TypeInfo): TypeInfo {
  return complex === TYPES.complex64 ? TYPES.float32 : TYPES.float64;
}

/** What to call a value in an error. It is a function so that a million good values cost no strings. */
type Naming = () => string;

function numberFrom(value: unknown, type: TypeInfo, name: Naming): number | bigint {
  if (typeof value === "number" || typeof value === "bigint") return value;
  if (typeof value === "boolean") return Number(value);
  const isRecord = value?.constructor === Object && !("re" in (value as object));
  throw new TypeError(
    withAdvice(
      `${name()} must be a number, for ${type.name}, but is ${show(value)}`,
      isRecord ? "Objects need a struct as their dtype, from a %%cuda cell or from cuda.struct." : undefined,
    ),
  );
}

function integerFrom(value: unknown, type: TypeInfo, name: Naming): number | bigint {
  const number = numberFrom(value, type, name);
  const [least, greatest] = type.range as [bigint, bigint];
  const whole = typeof number === "bigint" || Number.isInteger(number);
  if (!whole || number < least || number > greatest) {
    throw new RangeError(
      `${name()} must be a whole number from ${least} to ${greatest}, for ${type.name}, but is ${show(value)}`,
    );
  }
  if (typeof number === "bigint" || Number.isSafeInteger(number)) return number;
  throw new RangeError(
    `${name()} is ${number}, past 2^53, where a number skips integers: write it as a bigint`,
  );
}

export function isComplex(value: unknown): value is Complex {
  return typeof value === "object" && value !== null && "re" in value && "im" in value;
}

interface Codec {
  read(view: DataView, at: number, type: TypeInfo): unknown;
  write(view: DataView, at: number, type: TypeInfo, value: unknown, name: Naming): void;
}

const real: Codec = {
  read: (view, at, type) => accessorOf(type).get(view, at),
  write: (view, at, type, value, name) => accessorOf(type).set(view, at, numberFrom(value, type, name)),
};

const CODECS: Record<Category, Codec> = {
  float: real,
  half: real,
  integer: {
    read: real.read,
    write: (view, at, type, value, name) => accessorOf(type).set(view, at, integerFrom(value, type, name)),
  },
  bool: {
    read: (view, at) => view.getUint8(at) !== 0,
    write: (view, at, type, value, name) =>
      view.setUint8(at, Number(Number(numberFrom(value, type, name)) !== 0)),
  },
  complex: {
    read: (view, at, type) => ({
      re: real.read(view, at, partOf(type)),
      im: real.read(view, at + type.bytes / 2, partOf(type)),
    }),
    write(view, at, type, value, name) {
      const pair = Array.isArray(value) && value.length === 2 ? value : [value, 0];
      const [re, im] = isComplex(value) ? [value.re, value.im] : pair;
      real.write(view, at, partOf(type), re, name);
      real.write(view, at + type.bytes / 2, partOf(type), im, name);
    },
  },
  struct: {
    read: (view, at, { members = [] }) =>
      Object.fromEntries(
        members.map(({ name, offset, type, shape }) => [name, readMember(view, at + offset, type, shape)]),
      ),
    write: writeStruct,
  },
};

function readMember(view: DataView, at: number, type: TypeInfo, shape: readonly number[] = []): unknown {
  if (shape.length === 0) return readElement(view, at, type);
  const inner = shape.slice(1);
  const stride = countOf(inner) * type.bytes;
  return Array.from({ length: shape[0] }, (_, i) => readMember(view, at + i * stride, type, inner));
}

function writeMember(
  view: DataView,
  at: number,
  type: TypeInfo,
  shape: readonly number[],
  value: unknown,
  name: Naming,
): void {
  if (shape.length === 0) {
    writeElement(view, at, type, value, name);
    return;
  }
  const items = value as ArrayLike<unknown> | undefined;
  if (items?.length !== shape[0])
    throw new TypeError(`${name()} must be a list of ${shape[0]}, but is ${show(value)}`);
  const inner = shape.slice(1);
  const stride = countOf(inner) * type.bytes;
  for (let i = 0; i < shape[0]; i++)
    writeMember(view, at + i * stride, type, inner, items[i], () => `${name()}[${i}]`);
}

function writeStruct(
  view: DataView,
  at: number,
  { members = [] }: TypeInfo,
  value: unknown,
  name: Naming,
): void {
  // As in C, 0 stands for a struct of zeros. The bytes start out so.
  if (value === 0) return;
  const known = (key: string): boolean => members.some((member) => member.name === key);
  if (typeof value !== "object" || value === null || !Object.keys(value).every(known)) {
    const wanted = members.map((member) => member.name).join(", ");
    throw new TypeError(`${name()} must be an object, { ${wanted} }, but is ${show(value)}`);
  }
  for (const { name: key, type, offset, shape = [] } of members) {
    const field = (value as Record<string, unknown>)[key];
    writeMember(view, at + offset, type, shape, field, () => `${name()}.${key}`);
  }
}

export function readElement(view: DataView, at: number, type: TypeInfo): unknown {
  return CODECS[type.category].read(view, at, type);
}

/** Floats round; an integer must be whole and in range. */
export function writeElement(view: DataView, at: number, type: TypeInfo, value: unknown, name: Naming): void {
  CODECS[type.category].write(view, at, type, value, name);
}

export function viewOf(array: ArrayBufferView): DataView {
  return new DataView(array.buffer, array.byteOffset, array.byteLength);
}

/** The bytes of one element. */
export function elementBytes(type: TypeInfo, value: unknown): Uint8Array {
  const element = new Uint8Array(type.bytes);
  writeElement(viewOf(element), 0, type, value, () => "value");
  return element;
}
