import type { Field, ValueType } from "../types.ts";
import { builtinType, pointerTo } from "./builtin-types.ts";
import { AT, enumOf, extentsOf, membersOf, nameOf, numberOf, placeOf, TAG } from "./debug-entries.ts";
import { type DebugEntry, readDebugEntries } from "./dwarf.ts";

const TRANSPARENT = new Set([TAG.typedef, TAG.const, TAG.volatile, TAG.restrict]);
const RECORDS = new Set([TAG.struct, TAG.class, TAG.union]);
const HANDLES = new Map<unknown, "texture" | "surface">([
  ["cudaTextureObject_t", "texture"],
  ["cudaSurfaceObject_t", "surface"],
]);

/**
 * The layouts of parameters and variables, read from the compiler's debug information. So they are right
 * whatever made the types: macros, templates, inheritance, packing or another library's headers.
 */
export class Layouts {
  readonly #entries: Map<number, DebugEntry>;
  readonly #bySymbol = new Map<unknown, DebugEntry>();
  readonly #pointers = new WeakMap<ValueType, DebugEntry>();

  constructor(debugPtx: string) {
    this.#entries = readDebugEntries(debugPtx);
    for (const entry of this.#entries.values()) {
      const symbol = entry.attributes.get(AT.linkageName);
      if (symbol && (entry.tag === TAG.function || entry.tag === TAG.variable))
        this.#bySymbol.set(symbol, entry);
    }
  }

  parametersOf(symbol: string): ValueType[] {
    return this.#parametersOf(symbol).map((parameter) => this.#typeOf(parameter));
  }

  parameterNamesOf(symbol: string): string[] {
    return this.#parametersOf(symbol).map(nameOf);
  }

  /** What one of the pointer types that were read here points to. */
  pointeeOf(pointer: ValueType): ValueType | undefined {
    const entry = this.#pointers.get(pointer);
    return entry && this.#typeOf(entry);
  }

  variable(symbol: string): ValueType | undefined {
    const entry = this.#bySymbol.get(symbol);
    return entry && this.#typeOf(entry);
  }

  #parametersOf(symbol: string): DebugEntry[] {
    return this.#bySymbol.get(symbol)?.children.filter(({ tag }) => tag === TAG.parameter) ?? [];
  }

  /** The entries from something's type down to what it is under its typedefs and qualifiers. */
  #chain(typed: DebugEntry): DebugEntry[] {
    const entry = this.#entries.get(numberOf(typed, AT.type));
    if (!entry) return [];
    return TRANSPARENT.has(entry.tag) ? [entry, ...this.#chain(entry)] : [entry];
  }

  #typeOf(typed: DebugEntry): ValueType {
    const chain = this.#chain(typed);
    const handle = chain.map((link) => HANDLES.get(nameOf(link))).find(Boolean);
    if (handle) return { kind: handle, bytes: 8 };
    const entry = chain.at(-1);
    if (!entry) return { kind: "opaque", bytes: 0 };
    const bytes = numberOf(entry, AT.byteSize);
    const name = nameOf(entry);
    const struct = (): ValueType => ({ kind: "struct", name, bytes, fields: this.#fields(entry) });
    const pointer = (): ValueType => {
      const type = { ...this.#pointer(entry) };
      this.#pointers.set(type, entry);
      return type;
    };
    const readers: Record<number, () => ValueType> = {
      [TAG.pointer]: pointer,
      [TAG.reference]: pointer,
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
    const bytes = pointee && RECORDS.has(pointee.tag) ? numberOf(pointee, AT.byteSize) : 0;
    if (!pointee || type.element !== null || bytes === 0) return type;
    // An unnamed struct goes by its typedef.
    const name = chain.map(nameOf).findLast(Boolean) ?? "";
    const members = membersOf(pointee).map((member) => nameOf(member).replace(/^__b_.*|^$/, "…"));
    return { ...type, struct: { name, bytes, members } };
  }

  #fields(entry: DebugEntry): Field[] {
    return membersOf(entry).flatMap((member) => {
      const [name, type] = [nameOf(member), this.#typeOf(member)];
      const place = placeOf(member, type.bytes);
      // NVRTC describes a base class as a member named __b_….
      if (name === "" || name.startsWith("__b_")) {
        return type.kind === "struct"
          ? type.fields.map((field) => ({ ...field, offset: place.offset + field.offset }))
          : [];
      }
      return [{ name, type, ...place }];
    });
  }
}

function arrayOf(element: ValueType, length: number): ValueType {
  return { kind: "array", element, length, bytes: element.bytes * length };
}
