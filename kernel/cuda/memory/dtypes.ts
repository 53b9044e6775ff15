import { types } from "node:util";
import type { Layout, Region } from "../../runtime/index.ts";
import { withAdvice } from "../../support/spelling.ts";
import { show } from "../../support/validate.ts";
import { dtypeHint } from "./dtype-hints.ts";

/** A complex number, as `toArray()` gives it. */
export interface Complex {
  re: number;
  im: number;
}

/** For each dtype: the typed array of `toHost()`, that of `.data`, and one element as a plain value. */
interface Forms {
  bool: { host: Uint8Array; raw: Uint8Array; element: boolean };
  int8: { host: Int8Array; raw: Int8Array; element: number };
  uint8: { host: Uint8Array; raw: Uint8Array; element: number };
  int16: { host: Int16Array; raw: Int16Array; element: number };
  uint16: { host: Uint16Array; raw: Uint16Array; element: number };
  int32: { host: Int32Array; raw: Int32Array; element: number };
  uint32: { host: Uint32Array; raw: Uint32Array; element: number };
  int64: { host: BigInt64Array; raw: BigInt64Array; element: bigint };
  uint64: { host: BigUint64Array; raw: BigUint64Array; element: bigint };
  float16: { host: Float32Array; raw: Uint16Array; element: number };
  bfloat16: { host: Float32Array; raw: Uint16Array; element: number };
  float32: { host: Float32Array; raw: Float32Array; element: number };
  float64: { host: Float64Array; raw: Float64Array; element: number };
  complex64: { host: Float32Array; raw: Float32Array; element: Complex };
  complex128: { host: Float64Array; raw: Float64Array; element: Complex };
}

/** The names of the element types, which are NumPy's. */
export type DTypeName = keyof Forms;

/** A member of a struct: a dtype, or `[dtype, ...shape]` for a fixed array. */
export type FieldType = DType | readonly [DType, number, ...number[]];

export type StructFields = { readonly [name: string]: FieldType };

/** A dtype with the layout of a C struct, from `cuda.struct` or from a `%%cuda` cell. */
export interface StructDType<Fields extends StructFields = StructFields> {
  readonly fields: Fields;
  /** Each member's offset in bytes, as `offsetof` gives it. */
  readonly offsets: { readonly [Name in keyof Fields]: number };
  /** `sizeof`, with padding. */
  readonly byteLength: number;
  readonly alignment: number;
}

export type DType = DTypeName | StructDType;

/** What `toHost()` gives for a dtype. */
export type HostArray<D> = D extends DTypeName ? Forms[D]["host"] : Uint8Array;

/** What `.data` is for a dtype: the memory as it lies, so half types are their bits. */
export type RawArray<D> = D extends DTypeName ? Forms[D]["raw"] : Uint8Array;

/** One element as a plain value. */
export type Element<D> = D extends DTypeName
  ? Forms[D]["element"]
  : D extends StructDType<infer Fields>
    ? string extends keyof Fields
      ? Record<string, 0 extends 1 & Fields ? Fields : unknown>
      : { -readonly [Name in keyof Fields]: Element<Fields[Name]> }
    : D extends readonly [infer Item, number, ...infer Rest]
      ? Element<Rest extends [] ? Item : [Item, ...Rest]>[]
      : never;

/** What may be given for one element. */
export type ElementLike<D extends DType> = Element<D> | number | bigint | boolean | readonly [number, number];

export type TypedArray = Forms[DTypeName]["host"] | Uint8ClampedArray;

/** What `toDevice` takes: a typed array, plain lists nested to any depth, or an array with a dtype. */
export type Values = TypedArray | readonly unknown[] | { readonly dtype: DType };

type TypedArrayName = Exclude<DTypeName, "bool" | "float16" | "bfloat16" | "complex64" | "complex128">;

type PlainDType<Item> = Item extends readonly (infer Inner)[]
  ? DTypeOf<Inner>
  : Item extends bigint
    ? "int64"
    : Item extends boolean
      ? "bool"
      : Item extends Complex
        ? "complex64"
        : "float32";

/** The dtype that `toDevice` gives to values when it is not told one. Untyped ones are taken for numbers. */
export type DTypeOf<V> = 0 extends 1 & V ? "float32" : KnownDTypeOf<V>;

type KnownDTypeOf<V> = V extends { readonly dtype: infer D extends DType }
  ? D
  : V extends Uint8ClampedArray
    ? "uint8"
    : V extends TypedArray
      ? { [Name in TypedArrayName]: V extends Forms[Name]["host"] ? Name : never }[TypedArrayName]
      : PlainDType<V>;

export interface TypedArrayClass {
  new (length: number): TypedArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): TypedArray;
  readonly BYTES_PER_ELEMENT: number;
  readonly name: string;
}

export type Category = "bool" | "integer" | "float" | "half" | "complex" | "struct";

export interface Member {
  name: string;
  type: TypeInfo;
  offset: number;
  /** For a fixed array: its axes, and the number of all its elements. */
  shape?: readonly number[];
  length?: number;
}

/** What is known of a dtype. There is one object per dtype, so they compare with `===`. */
export interface TypeInfo {
  dtype: DType;
  name: string;
  category: Category;
  bytes: number;
  alignment: number;
  /** The memory as it lies. */
  Raw: TypedArrayClass;
  /** What `toHost()` gives. */
  Host: TypedArrayClass;
  /** For integers and bool: the least and the greatest value. */
  range?: readonly [bigint, bigint];
  members?: readonly Member[];
}

function scalar(
  dtype: DTypeName,
  category: Category,
  Raw: TypedArrayClass,
  range?: [bigint, bigint],
): TypeInfo {
  const bytes = Raw.BYTES_PER_ELEMENT * (category === "complex" ? 2 : 1);
  const Host = category === "half" ? Float32Array : Raw;
  return { dtype, name: dtype, category, bytes, alignment: bytes, Raw, Host, range };
}

function integer(dtype: DTypeName, Raw: TypedArrayClass): TypeInfo {
  const count = 1n << BigInt(8 * Raw.BYTES_PER_ELEMENT);
  return scalar(
    dtype,
    "integer",
    Raw,
    dtype.startsWith("u") ? [0n, count - 1n] : [-count / 2n, count / 2n - 1n],
  );
}

export const TYPES: Readonly<Record<DTypeName, TypeInfo>> = {
  int8: integer("int8", Int8Array),
  uint8: integer("uint8", Uint8Array),
  int16: integer("int16", Int16Array),
  uint16: integer("uint16", Uint16Array),
  int32: integer("int32", Int32Array),
  uint32: integer("uint32", Uint32Array),
  int64: integer("int64", BigInt64Array),
  uint64: integer("uint64", BigUint64Array),
  float32: scalar("float32", "float", Float32Array),
  float64: scalar("float64", "float", Float64Array),
  float16: scalar("float16", "half", Uint16Array),
  bfloat16: scalar("bfloat16", "half", Uint16Array),
  complex64: scalar("complex64", "complex", Float32Array),
  complex128: scalar("complex128", "complex", Float64Array),
  bool: scalar("bool", "bool", Uint8Array, [0n, 1n]),
};

const byName = new Map<unknown, TypeInfo>(Object.entries(TYPES));
export const structTypes = new WeakMap<object, TypeInfo>();

const C_NAMES: Record<string, DTypeName> = {
  float: "float32",
  double: "float64",
  half: "float16",
  int: "int32",
  unsigned: "uint32",
  char: "int8",
};

export function typeOf(dtype: unknown, name: string = "dtype"): TypeInfo {
  const type = byName.get(dtype) ?? structTypes.get(dtype as object);
  if (type) return type;
  const hint =
    typeof dtype === "string" && Object.hasOwn(C_NAMES, dtype) ? ` Did you mean "${C_NAMES[dtype]}"?` : "";
  const names = Object.keys(TYPES);
  const message = `${name} must be one of ${names.join(", ")}, or a cuda.struct, but is ${show(dtype)}.${hint}`;
  throw new TypeError(withAdvice(message, hint ? undefined : dtypeHint(dtype, names, name !== "dtype")));
}

/** `Float32Array`, also for a subclass such as Buffer. Clamped bytes are bytes. */
export function classNameOf(array: TypedArray): string {
  return array[Symbol.toStringTag].replace("Clamped", "");
}

/** The dtype that a typed array holds. */
export function typeOfArray(array: TypedArray): TypeInfo {
  const name = classNameOf(array);
  return name === "Float16Array"
    ? TYPES.float16
    : TYPES[name.replace(/^Big|Array$/g, "").toLowerCase() as DTypeName];
}

export function isTypedArray(value: unknown): value is TypedArray {
  return types.isTypedArray(value);
}

/** Memory, and its layout, with a dtype. */
export type ArrayRegion = Region<TypeInfo>;
export type ArrayLayout = Layout<TypeInfo>;
