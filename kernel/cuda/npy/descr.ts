// Between NumPy's descriptions of a dtype and ours.

import { messageOf } from "../../support/format.ts";
import { type Limit, requireWithin } from "../../support/limits.ts";
import { sumOf } from "../../support/lists.ts";
import { countOf } from "../../support/shapes.ts";
import { type FieldType, TYPES, type TypeInfo, typeOf } from "../memory/dtypes.ts";
import { struct } from "../memory/struct.ts";
import { type Descr, NpyProblem, readShape } from "./header.ts";

/** A letter and a size. NumPy has no bfloat16 of its own; the ml_dtypes package saves one as two opaque bytes. */
function codeOf({ name, bytes }: TypeInfo): string {
  return (name === "bfloat16" ? "V" : name[0]) + bytes;
}

const RECORD: Limit = { of: "a record in a .npy file", most: 2 ** 26, unit: "bytes" };

/** How one element lies in a file. */
export interface StoredType {
  type: TypeInfo;
  bytes: number;
  /** Whether its bytes can be taken as they are. */
  isAsOurs: boolean;
  /** Copies one stored element into our layout. */
  copy(stored: Uint8Array, from: number, ours: Uint8Array, to: number): void;
}

function storedScalar(descr: string): StoredType {
  const code = descr.replace(/^[<>|=]/, "");
  if (code.startsWith("O")) {
    throw new NpyProblem("it holds pickled Python objects, and loading those could run code; save numbers");
  }
  const type = Object.values(TYPES).find((candidate) => codeOf(candidate) === code);
  if (!type)
    throw new NpyProblem(
      `its dtype, ${descr.slice(0, 40)}, has no equal on the device; convert it with astype()`,
    );

  const flip = descr.startsWith(">") ? type.Raw.BYTES_PER_ELEMENT - 1 : 0;
  const { bytes } = type;
  const copy: StoredType["copy"] = (stored, from, ours, to) => {
    for (let byte = 0; byte < bytes; byte++) ours[to + byte] = stored[from + (byte ^ flip)];
  };
  return { type, bytes, isAsOurs: flip === 0, copy };
}

/** `(name, descr, shape?)`. The name may be `(title, name)`, and the descr `(descr, shape)`. */
function readField(field: unknown): { name: string; descr: unknown; shape: number[] } {
  const [label, descr, outer = []] = Array.isArray(field) ? field : [];
  const name = Array.isArray(label) ? label[1] : label;
  if (typeof name !== "string") throw new NpyProblem("its header is damaged");
  const shape = readShape(typeof outer === "number" ? [outer] : outer);
  if (!Array.isArray(descr) || typeof descr[1]?.[0] !== "number") return { name, descr, shape };
  return readField([name, descr[0], [...shape, ...readShape(descr[1])]]);
}

/** NumPy packs records unless told to align them, so members may have to move to their places in C. */
function storedRecord(descr: unknown[]): StoredType {
  const fields = new Map<string, FieldType>();
  const placed: { at: number; count: number; member: StoredType }[] = [];
  let bytes = 0;
  for (const { name, descr: inner, shape } of descr.map(readField)) {
    const padding = name === "" && typeof inner === "string" && /^\|V(\d+)$/.exec(inner);
    if (padding) {
      bytes += Number(padding[1]) * countOf(shape);
      continue;
    }
    if (fields.has(name)) throw new NpyProblem("two fields of its records have one name");
    const [member, count] = [storedType(inner), countOf(shape)];
    const { dtype } = member.type;
    fields.set(name, shape.length > 0 ? [dtype, shape[0], ...shape.slice(1)] : dtype);
    placed.push({ at: bytes, count, member });
    bytes += member.bytes * count;
  }
  requireWithin(RECORD, bytes, (limit) => new NpyProblem(`its records are too large: ${limit}`));
  const type = structOf(fields);
  const offsets = (type.members ?? []).map(({ offset }) => offset);
  const copy: StoredType["copy"] = (stored, from, ours, to) => {
    for (let index = 0; index < placed.length; index++) {
      const { at, count, member } = placed[index];
      for (let item = 0; item < count; item++)
        member.copy(
          stored,
          from + at + item * member.bytes,
          ours,
          to + offsets[index] + item * member.type.bytes,
        );
    }
  };
  // NumPy leaves padding as it finds it, so a record that has any is copied, which zeroes that.
  const filled = sumOf(placed, ({ count, member }) => (member.isAsOurs ? count * member.bytes : 0));
  return { type, bytes, isAsOurs: filled === bytes && bytes === type.bytes, copy };
}

function structOf(fields: Map<string, FieldType>): TypeInfo {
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
  return members.flatMap(({ name, type, offset, shape, length }, index): Exclude<Descr, string> => {
    const gap = (members[index + 1]?.offset ?? bytes) - offset - type.bytes * (length ?? 1);
    const member: Exclude<Descr, string>[number] = [name, descrOf(type), shape];
    return gap > 0 ? [member, ["", `|V${gap}`]] : [member];
  });
}
