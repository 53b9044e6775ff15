import type { Field, ScalarName, ValueType } from "../types.ts";
import { builtinType, pointerTo, scalar } from "./builtin-types.ts";
import { demangleText } from "./demangle.ts";
import { type DebugEntry, offsetIn, readDebugEntries } from "./dwarf.ts";

const TAG = {
  array: 0x01,
  class: 0x02,
  enum: 0x04,
  parameter: 0x05,
  member: 0x0d,
  pointer: 0x0f,
  reference: 0x10,
  struct: 0x13,
  typedef: 0x16,
  union: 0x17,
  inheritance: 0x1c,

  const: 0x26,
  function: 0x2e,
  variable: 0x34,
  volatile: 0x35,
  restrict: 0x37,
};

const AT = {
  name: 0x03,
  byteSize: 0x0b,
  bitOffset: 0x0c,
  bitSize: 0x0d,
  value: 0x1c,
  upperBound: 0x2f,
  count: 0x37,
  location: 0x38,
  declaration: 0x3c,
  type: 0x49,
  linkageName: 0x2007,
};

const TRANSPARENT = new Set([TAG.typedef, TAG.const, TAG.volatile, TAG.restrict]);
const RECORDS = new Set([TAG.struct, TAG.class, TAG.union]);
const HANDLES = new Map<unknown, "texture" | "surface">([
  ["cudaTextureObject_t", "texture"],
  ["cudaSurfaceObject_t", "surface"],
]);

function number(entry: DebugEntry, attribute: number): number {
  return Number(entry.attributes.get(attribute) ?? 0);
}

function nameOf(entry: DebugEntry | undefined): string {
  return demangleText(String(entry?.attributes.get(AT.name) ?? ""));
}

function membersOf({ children }: DebugEntry): DebugEntry[] {
  return children.filter(
    ({ tag, attributes }) =>
      (tag === TAG.member || tag === TAG.inheritance) && !attributes.has(AT.declaration),
  );
}

function extentsOf({ children }: DebugEntry): number[] {
  return children.map((range) =>
    range.attributes.has(AT.upperBound) ? number(range, AT.upperBound) + 1 : number(range, AT.count),
  );
}

/**
 * The layouts of parameters and variables, read from the compiler's debug information. So they are right
 * whatever made the types: macros, templates, inheritance, packing or another library's headers.
 */
export class Layouts {
  readonly #entries: Map<number, DebugEntry>;
  readonly #bySymbol = new Map<unknown, DebugEntry>();

  constructor(debugPtx: string) {
    this.#entries = readDebugEntries(debugPtx);
    for (const entry of this.#entries.values()) {
      const symbol = entry.attributes.get(AT.linkageName);
      if (symbol && (entry.tag === TAG.function || entry.tag === TAG.variable))
        this.#bySymbol.set(symbol, entry);
    }
  }

  parametersOf(symbol: string): ValueType[] {
    const parameters = this.#bySymbol.get(symbol)?.children.filter(({ tag }) => tag === TAG.parameter) ?? [];
    return parameters.map((parameter) => this.#typeOf(parameter));
  }

  variable(symbol: string): ValueType | undefined {
    const entry = this.#bySymbol.get(symbol);
    return entry && this.#typeOf(entry);
  }

  /** The entries from something's type down to what it is under its typedefs and qualifiers. */
  #chain(typed: DebugEntry): DebugEntry[] {
    const entry = this.#entries.get(number(typed, AT.type));
    if (!entry) return [];
    return TRANSPARENT.has(entry.tag) ? [entry, ...this.#chain(entry)] : [entry];
  }

  #typeOf(typed: DebugEntry): ValueType {
    const chain = this.#chain(typed);
    const handle = chain.map((link) => HANDLES.get(nameOf(link))).find(Boolean);
    if (handle) return { kind: handle, bytes: 8 };
    const entry = chain.at(-1);
    if (!entry) return { kind: "opaque", bytes: 0 };
    const bytes = number(entry, AT.byteSize);
    const name = nameOf(entry);
    const struct = (): ValueType => ({ kind: "struct", name, bytes, fields: this.#fields(entry) });
    const readers: Record<number, () => ValueType> = {
      [TAG.pointer]: () => this.#pointer(entry),
      [TAG.reference]: () => this.#pointer(entry),
      [TAG.array]: () => extentsOf(entry).reduceRight(arrayOf, this.#typeOf(entry)),
      [TAG.enum]: () => enumOf(entry),
      [TAG.struct]: struct,
      [TAG.class]: struct,
      [TAG.union]: struct,
    };
    const builtin = builtinType(name);
    return builtin?.bytes === bytes ? builtin : (readers[entry.tag]?.() ?? { kind: "opaque", bytes });
  }

  #pointer(pointer: DebugEntry, count: number = 1): ValueType {
    const chain = this.#chain(pointer);
    const pointee = chain.at(-1);
    if (pointee?.tag === TAG.array)
      return this.#pointer(
        pointee,
        extentsOf(pointee).reduce((a, b) => a * b, count),
      );
    const isConst = chain.some(({ tag }) => tag === TAG.const);
    const type = pointerTo(pointee?.tag === TAG.pointer ? "*" : nameOf(pointee), isConst, count);
    const bytes = pointee && RECORDS.has(pointee.tag) ? number(pointee, AT.byteSize) : 0;
    if (!pointee || type.element !== null || bytes === 0) return type;
    // An unnamed struct goes by its typedef.
    const name = chain.map(nameOf).findLast(Boolean) ?? "";
    const members = membersOf(pointee).map((member) => nameOf(member).replace(/^__b_.*|^$/, "…"));
    return { ...type, struct: { name, bytes, members } };
  }

  #fields(entry: DebugEntry): Field[] {
    return membersOf(entry).flatMap((member) => {
      const [name, type] = [nameOf(member), this.#typeOf(member)];
      const offset = offsetIn(member.attributes.get(AT.location));
      // NVRTC describes a base class as a member named __b_….
      if (name === "" || name.startsWith("__b_")) {
        return type.kind === "struct"
          ? type.fields.map((field) => ({ ...field, offset: offset + field.offset }))
          : [];
      }
      const width = number(member, AT.bitSize);
      const shift = type.bytes * 8 - number(member, AT.bitOffset) - width;
      return [{ name, offset, type, ...(width > 0 && { bits: { shift, width } }) }];
    });
  }
}

function arrayOf(element: ValueType, length: number): ValueType {
  return { kind: "array", element, length, bytes: element.bytes * length };
}

/** The underlying type is not recorded, so its sign follows from the values. */
function enumOf(entry: DebugEntry): ValueType {
  const bits = number(entry, AT.byteSize) * 8;
  const enumerators = Object.fromEntries(
    entry.children.map((child) => [nameOf(child).replace(/.*::/, ""), number(child, AT.value)]),
  );
  const values = Object.values(enumerators);
  const signed =
    values.some((value) => value < 0) || (bits >= 32 && values.every((value) => value < 2 ** (bits - 1)));
  return { ...scalar(`${signed ? "" : "u"}int${bits}` as ScalarName), enumerators };
}
