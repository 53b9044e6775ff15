import {
  AT,
  builtinType,
  type DebugEntry,
  enumOf,
  extentsOf,
  type Field,
  membersOf,
  nameOf,
  numberOf,
  placeOf,
  type ScalarName,
  type ScalarType,
  scalar,
  TAG,
} from "../../compiler/index.ts";

interface Named {
  /** As C++ spells it. */
  name: string;
  bytes: number;
}

export type NumberType = Named & ScalarType;
/** A type can point to itself, so `target` is found when it is needed. */
export type AddressType = Named & { kind: "pointer" | "reference"; target: () => CppType };
export type ListType = Named & { kind: "array"; element: CppType; length: number };
export type RecordType = Named & { kind: "struct"; members: Member[] };
export type Member = Omit<Field, "type"> & { type: CppType };

/** A C++ type, as far as showing a value needs it. An opaque one, such as `__int128`, shows as an integer. */
export type CppType = NumberType | AddressType | ListType | RecordType | (Named & { kind: "opaque" });

export const VOID: CppType = { kind: "opaque", name: "void", bytes: 0 };

const SPELLINGS: Record<ScalarName, string> = {
  bool: "bool",
  int8: "char",
  uint8: "unsigned char",
  int16: "short",
  uint16: "unsigned short",
  int32: "int",
  uint32: "unsigned int",
  int64: "long long",
  uint64: "unsigned long long",
  float16: "__half",
  bfloat16: "__nv_bfloat16",
  float32: "float",
  float64: "double",
};

export function numberType(dtype: ScalarName): NumberType {
  return { ...scalar(dtype), name: SPELLINGS[dtype] };
}

export function pointerType(target: CppType): AddressType {
  return { kind: "pointer", name: spellAddress(target.name, "*"), bytes: 8, target: () => target };
}

export function arrayType(element: CppType, length: number): ListType {
  const name = element.name.replace(/(?=(\[\d*\])*$)/, `[${length || ""}]`);
  return { kind: "array", name, bytes: element.bytes * length, element, length };
}

/** What an array is made of, under all its dimensions. */
export function innermost(type: CppType): CppType {
  return type.kind === "array" ? innermost(type.element) : type;
}

/** A scalar or one of CUDA's vectors, by its name. */
export function typeNamed(name: string): CppType | undefined {
  const type = builtinType(name);
  if (type?.kind !== "struct") return type?.kind === "scalar" ? { ...type, name } : undefined;
  const members = type.fields.map((field) => ({
    ...field,
    type: numberType((field.type as ScalarType).dtype),
  }));
  return { kind: "struct", name, bytes: type.bytes, members };
}

function spellAddress(target: string, sign: string): string {
  return target.endsWith("]") ? target.replace(/(?=(\[\d*\])+$)/, ` (${sign})`) : target + sign;
}

const QUALIFIERS: Record<number, string> = {
  [TAG.const]: "const ",
  [TAG.volatile]: "volatile ",
  [TAG.restrict]: "",
};
const ADDRESS_SIGNS: Record<number, string> = {
  [TAG.pointer]: "*",
  [TAG.reference]: "&",
  [TAG.rvalueReference]: "&&",
};
const RECORDS = new Set([TAG.struct, TAG.class, TAG.union]);

/** A local class has its function's name before its own, and a lambda has none of its own. */
function spellingOf(entry: DebugEntry): string {
  const name = nameOf(entry).replace(/^.*\)( const)?::/, "");
  return /^\{lambda/.test(name) ? "lambda" : name || "struct";
}

/** Reads types from debug information. */
export class Types {
  readonly #entries: Map<number, DebugEntry>;
  readonly #known = new Map<DebugEntry, CppType>();

  constructor(entries: Map<number, DebugEntry>) {
    this.#entries = entries;
  }

  /** The type of a variable or a member, or the one that another type is made from. */
  of(typed: DebugEntry): CppType {
    const entry = this.#entries.get(numberOf(typed, AT.type));
    return entry ? this.described(entry) : VOID;
  }

  described(entry: DebugEntry): CppType {
    const type = this.#known.get(entry) ?? this.#read(entry);
    this.#known.set(entry, type);
    return type;
  }

  #read(entry: DebugEntry): CppType {
    const { tag } = entry;
    if (tag === TAG.array) return extentsOf(entry).reduceRight<CppType>(arrayType, this.of(entry));
    if (tag in QUALIFIERS || tag === TAG.typedef) return { ...this.of(entry), name: this.#spell(entry) };
    const name = this.#spell(entry);
    if (tag in ADDRESS_SIGNS)
      return {
        kind: tag === TAG.pointer ? "pointer" : "reference",
        name,
        bytes: 8,
        target: () => this.of(entry),
      };
    const bytes = numberOf(entry, AT.byteSize);
    const builtin = typeNamed(name);
    if (builtin?.bytes === bytes) return builtin;
    if (tag === TAG.enum) return { ...enumOf(entry), name };
    return RECORDS.has(tag)
      ? { kind: "struct", name, bytes, members: this.#members(entry) }
      : { kind: "opaque", name, bytes };
  }

  /** It reads no members, which may lead back to the type. */
  #spell(entry: DebugEntry | undefined): string {
    if (!entry) return VOID.name;
    const { tag } = entry;
    const inner = (): string => this.#spell(this.#entries.get(numberOf(entry, AT.type)));
    if (tag in ADDRESS_SIGNS) return spellAddress(inner(), ADDRESS_SIGNS[tag]);
    if (tag === TAG.array)
      return (
        inner() +
        extentsOf(entry)
          .map((length) => `[${length || ""}]`)
          .join("")
      );
    if (!(tag in QUALIFIERS)) return spellingOf(entry);
    const qualified = inner();
    return qualified.endsWith("*") ? qualified : QUALIFIERS[tag] + qualified;
  }

  #members(entry: DebugEntry): Member[] {
    return membersOf(entry).flatMap((member) => {
      const [name, type] = [nameOf(member), this.of(member)];
      const place = placeOf(member, type.bytes);
      // A base class is a member named __b_…, and an anonymous union has no name.
      if (name !== "" && !name.startsWith("__b_")) return name === "__vptr" ? [] : [{ name, type, ...place }];
      const inherited = type.kind === "struct" ? type.members : [];
      return inherited.map((inner) => ({ ...inner, offset: place.offset + inner.offset }));
    });
  }
}
