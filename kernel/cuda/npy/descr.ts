// Between NumPy's descriptions of a dtype and ours.

import { countOf } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { type FieldType, TYPES, type TypeInfo, typeOf } from "../memory/dtypes.ts";
import { struct } from "../memory/struct.ts";
import { type Descr, isShape, NpyProblem } from "./header.ts";

/** A letter and a size. NumPy has no bfloat16 of its own; the ml_dtypes package saves one as two opaque bytes. */
function codeOf({ name, bytes }: TypeInfo): string {
  return (name === "bfloat16" ? "V" : name[0]) + bytes;
}

const MOST_RECORD_BYTES = 2 ** 20;

/** How one element lies in a file. */
export interface StoredType {
  type: TypeInfo;
  bytes: number;
  /** For each byte of our element, where it is in the stored one; -1 for padding. */
  sources: number[];
}

function storedScalar(descr: string): StoredType {
  const code = descr.replace(/^[<>|=]/, "");
  if (code.startsWith("O")) {
    throw new NpyProblem("it holds pickled Python objects, and loading those could run code; save numbers");
  }
  const type = Object.values(TYPES).find((candidate) => codeOf(candidate) === code);
  if (!type)
    throw new NpyProblem(`its dtype, ${descr}, has no equal on the device; convert it with astype()`);

  const flip = descr.startsWith(">") ? type.Raw.BYTES_PER_ELEMENT - 1 : 0;
  return { type, bytes: type.bytes, sources: Array.from({ length: type.bytes }, (_, byte) => byte ^ flip) };
}

/** NumPy packs records unless told to align them, so members may have to move to their places in C. */
function storedRecord(descr: unknown[]): StoredType {
  const fields: [string, FieldType][] = [];
  const placed: { at: number; count: number; member: StoredType }[] = [];
  let bytes = 0;
  for (const field of descr) {
    const [name, inner, shape = []] = Array.isArray(field) ? field : [];
    if (typeof name !== "string" || !isShape(shape)) throw new NpyProblem("its header is damaged");
    const padding = name === "" && /^\|V(\d+)$/.exec(inner);
    if (padding) {
      bytes += Number(padding[1]);
      continue;
    }
    const [member, count] = [storedType(inner), countOf(shape)];
    fields.push([name, shape.length > 0 ? [member.type.dtype, count] : member.type.dtype]);
    placed.push({ at: bytes, count, member });
    bytes += member.bytes * count;
  }
  if (bytes > MOST_RECORD_BYTES) throw new NpyProblem(`its records are too large, at ${bytes} bytes each`);
  const type = structOf(fields);
  const sources = new Array<number>(type.bytes).fill(-1);
  type.members?.forEach(({ offset }, index) => {
    const { at, count, member } = placed[index];
    for (let item = 0; item < count; item++) {
      member.sources.forEach((source, byte) => {
        if (source >= 0)
          sources[offset + item * member.type.bytes + byte] = at + item * member.bytes + source;
      });
    }
  });
  return { type, bytes, sources };
}

function structOf(fields: [string, FieldType][]): TypeInfo {
  try {
    return typeOf(struct(Object.fromEntries(fields)));
  } catch (error) {
    throw new NpyProblem(`its records cannot be a C struct. ${messageOf(error)}`);
  }
}

export function storedType(descr: unknown): StoredType {
  if (typeof descr === "string") return storedScalar(descr);
  if (Array.isArray(descr)) return storedRecord(descr);
  throw new NpyProblem("its header is damaged");
}

export function descrOf(whole: TypeInfo): Descr {
  const { members, bytes } = whole;
  if (!members) return (bytes === 1 ? "|" : "<") + codeOf(whole);
  return members.flatMap(({ name, type, offset, length }, index): Exclude<Descr, string> => {
    const gap = (members[index + 1]?.offset ?? bytes) - offset - type.bytes * (length ?? 1);
    const member: Exclude<Descr, string>[number] = [name, descrOf(type), length ? [length] : undefined];
    return gap > 0 ? [member, ["", `|V${gap}`]] : [member];
  });
}
