import { decode, FORMATS } from "../../simulator/index.ts";
import type { ElementType } from "../capture/model.ts";
import type { Value } from "../model.ts";

export type ElementReader = (view: DataView, offset: number) => Value;

/** By dtype. */
export const READERS: Record<string, ElementReader> = {
  bool: (view, at) => view.getUint8(at) !== 0,
  int8: (view, at) => view.getInt8(at),
  uint8: (view, at) => view.getUint8(at),
  int16: (view, at) => view.getInt16(at, true),
  uint16: (view, at) => view.getUint16(at, true),
  int32: (view, at) => view.getInt32(at, true),
  uint32: (view, at) => view.getUint32(at, true),
  int64: (view, at) => view.getBigInt64(at, true),
  uint64: (view, at) => view.getBigUint64(at, true),
  float16: (view, at) => decode(FORMATS.f16, view.getUint16(at, true)),
  bfloat16: (view, at) => decode(FORMATS.bf16, view.getUint16(at, true)),
  float32: (view, at) => view.getFloat32(at, true),
  float64: (view, at) => view.getFloat64(at, true),
  complex64: (view, at) => ({ re: view.getFloat32(at, true), im: view.getFloat32(at + 4, true) }),
  complex128: (view, at) => ({ re: view.getFloat64(at, true), im: view.getFloat64(at + 8, true) }),
};

export function readerOf({ name, members }: ElementType): ElementReader {
  if (!members) return READERS[name];
  const readers = members.map(({ offset, type, length }): ElementReader => {
    const read = readerOf(type);
    if (length === undefined) return (view, at) => read(view, at + offset);
    return (view, at) => Array.from({ length }, (_, index) => read(view, at + offset + index * type.bytes));
  });
  return (view, at) =>
    Object.fromEntries(members.map((member, index) => [member.name, readers[index](view, at)]));
}
