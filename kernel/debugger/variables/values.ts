import type { ScalarName } from "../../compiler/index.ts";
import type { Pointer, Value } from "../model.ts";
import { READERS } from "../rerun/elements.ts";
import { littleEndian } from "./locations.ts";
import type { AddressType, CppType, Member, NumberType } from "./types.ts";

/** Some bytes, with a 1 in `unwritten` for each that has no value yet. */
export interface Contents {
  bytes: Uint8Array;
  unwritten?: Uint8Array;
}

/** A value, and what it was made from. */
export interface Snapshot extends Contents {
  value: Value;
}

function numberAt(view: DataView, at: number, dtype: ScalarName): number | bigint {
  return READERS[dtype === "bool" ? "uint8" : dtype](view, at) as number | bigint;
}

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export function numberIn(bytes: Uint8Array, dtype: ScalarName): number | bigint {
  return numberAt(viewOf(bytes), 0, dtype);
}

export function bytesOf(bits: bigint, count: number): Uint8Array {
  return Uint8Array.from({ length: count }, (_, index) =>
    Number(BigInt.asUintN(8, bits >> BigInt(8 * index))),
  );
}

/** The bytes of a bit-field's value, from those of the integer that it lies in. */
export function bitField(bytes: Uint8Array, { type, bits = { shift: 0, width: 0 } }: Member): Uint8Array {
  const cut = type.kind === "scalar" && type.dtype.startsWith("int") ? BigInt.asIntN : BigInt.asUintN;
  return bytesOf(cut(bits.width, littleEndian(bytes) >> BigInt(bits.shift)), type.bytes);
}

/** A number as its type shows it. */
export function shownAs({ dtype, enumerators }: NumberType, number: number | bigint): Value {
  if (dtype === "bool") return Number(number) !== 0;
  return (
    (enumerators && Object.keys(enumerators).find((name) => enumerators[name] === Number(number))) ?? number
  );
}

function areSame(a: Uint8Array | undefined, b: Uint8Array | undefined, start: number, end: number): boolean {
  return a && b ? Buffer.compare(a.subarray(start, end), b.subarray(start, end)) === 0 : a === b;
}

/** Turns bytes into a value. Its arrays and structs are those of `earlier`, wherever their bytes have not changed. */
export function valueIn(
  type: CppType,
  { bytes, unwritten }: Contents,
  pointer: (address: bigint, type: AddressType) => Pointer,
  earlier?: Snapshot,
): Value {
  const view = viewOf(bytes);

  function read(type: CppType, at: number, old: Value | undefined): Value {
    const end = at + type.bytes;
    if (type.kind === "array" || type.kind === "struct") {
      if (old && areSame(bytes, earlier?.bytes, at, end) && areSame(unwritten, earlier?.unwritten, at, end))
        return old;
      const olds = old as Record<string | number, Value> | undefined;
      if (type.kind === "struct")
        return Object.fromEntries(
          type.members.map((each) => [each.name, member(each, at + each.offset, olds?.[each.name])]),
        );
      const { element, length } = type;
      const elements: Value[] = new Array(length);
      for (let index = 0; index < length; index++)
        elements[index] = read(element, at + index * element.bytes, olds?.[index]);
      return elements;
    }
    if (unwritten?.[at] || unwritten?.[end - 1]) return null;
    if (type.kind === "scalar") return shownAs(type, numberAt(view, at, type.dtype));
    const bits = littleEndian(bytes.subarray(at, end));
    if (type.kind !== "opaque") return pointer(bits, type);
    return /^(const )?__int128(_t)?$/.test(type.name) ? BigInt.asIntN(128, bits) : bits;
  }

  function member(field: Member, at: number, old: Value | undefined): Value {
    const { type, bits } = field;
    if (!bits || type.kind !== "scalar") return read(type, at, old);
    if (unwritten?.[at + (bits.shift >> 3)]) return null;
    return shownAs(type, numberIn(bitField(bytes.subarray(at, at + type.bytes), field), type.dtype));
  }

  return read(type, 0, earlier?.value);
}
