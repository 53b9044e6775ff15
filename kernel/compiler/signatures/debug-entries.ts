// What the entries of DWARF's tree say.
import type { Field, ScalarName, ScalarType } from "../types.ts";
import { scalar } from "./builtin-types.ts";
import { demangleText } from "./demangle.ts";
import { type DebugEntry, Reader } from "./dwarf.ts";

/** DW_TAG. */
export const TAG = {
  array: 0x01,
  class: 0x02,
  enum: 0x04,
  parameter: 0x05,
  block: 0x0b,
  member: 0x0d,
  pointer: 0x0f,
  reference: 0x10,
  struct: 0x13,
  typedef: 0x16,
  union: 0x17,
  inheritance: 0x1c,
  inlinedCall: 0x1d,
  const: 0x26,
  function: 0x2e,
  variable: 0x34,
  volatile: 0x35,
  restrict: 0x37,
  rvalueReference: 0x42,
};

/** DW_AT. */
export const AT = {
  location: 0x02,
  name: 0x03,
  byteSize: 0x0b,
  bitOffset: 0x0c,
  bitSize: 0x0d,
  start: 0x11,
  end: 0x12,
  value: 0x1c,
  upperBound: 0x2f,
  origin: 0x31,
  count: 0x37,
  memberLocation: 0x38,
  file: 0x3a,
  line: 0x3b,
  declaration: 0x3c,
  type: 0x49,
  callFile: 0x58,
  callLine: 0x59,
  linkageName: 0x2007,
};

export function numberOf(entry: DebugEntry, attribute: number): number {
  return Number(entry.attributes.get(attribute) ?? 0);
}

export function nameOf(entry: DebugEntry | undefined): string {
  return demangleText(String(entry?.attributes.get(AT.name) ?? ""));
}

export function membersOf({ children }: DebugEntry): DebugEntry[] {
  return children.filter(
    ({ tag, attributes }) =>
      (tag === TAG.member || tag === TAG.inheritance) && !attributes.has(AT.declaration),
  );
}

/** Where a member of `bytes` lies. Its offset is a number, or the expression `DW_OP_plus_uconst n`. */
export function placeOf(member: DebugEntry, bytes: number): Pick<Field, "offset" | "bits"> {
  const location = member.attributes.get(AT.memberLocation) ?? 0;
  const offset =
    typeof location === "object" ? new Reader(location.bytes.subarray(1)).leb128() : Number(location);
  const width = numberOf(member, AT.bitSize);
  const shift = bytes * 8 - numberOf(member, AT.bitOffset) - width;
  return { offset, ...(width > 0 && { bits: { shift, width } }) };
}

export function extentsOf({ children }: DebugEntry): number[] {
  return children.map((range) =>
    range.attributes.has(AT.upperBound) ? numberOf(range, AT.upperBound) + 1 : numberOf(range, AT.count),
  );
}

/** The underlying type is not recorded, so its sign follows from the values. */
export function enumOf(entry: DebugEntry): ScalarType {
  const bits = numberOf(entry, AT.byteSize) * 8;
  const enumerators = Object.fromEntries(
    entry.children.map((child) => [nameOf(child).replace(/.*::/, ""), numberOf(child, AT.value)]),
  );
  const values = Object.values(enumerators);
  const signed =
    values.some((value) => value < 0) || (bits >= 32 && values.every((value) => value < 2 ** (bits - 1)));
  return { ...scalar(`${signed ? "" : "u"}int${bits}` as ScalarName), enumerators };
}
