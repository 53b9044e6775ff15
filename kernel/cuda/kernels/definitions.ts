// A source's types as dtypes, and its constants as numbers.

import {
  CompileError,
  type ConstantValue,
  constantValues,
  type Source,
  type StructType,
  typeCalled,
  type ValueType,
} from "../../compiler/index.ts";
import { session, targetOf } from "../../runtime/index.ts";
import { countOf } from "../../support/shapes.ts";
import { type DType, type Member, type StructDType, typeOf } from "../memory/dtypes.ts";
import { laidOut, widest } from "../memory/struct.ts";

/** An element's dtype, and the axes of a fixed array or a vector of them. */
export interface Form {
  dtype: DType;
  shape: number[];
}

/** Undefined for a type that has no dtype. Pointers and handles are uint64. */
export function formOf(
  type: ValueType,
  structOf: (type: StructType) => StructDType | undefined,
): Form | undefined {
  if (type.kind === "scalar") return { dtype: type.dtype, shape: [] };
  if (type.kind === "array") {
    const element = formOf(type.element, structOf);
    return element && { dtype: element.dtype, shape: [type.length, ...element.shape] };
  }
  if (type.kind === "opaque") return undefined;
  if (type.kind !== "struct") return { dtype: "uint64", shape: [] };
  const [first] = type.fields;
  if (type.vector && first.type.kind === "scalar")
    return { dtype: first.type.dtype, shape: [type.fields.length] };
  const dtype = structOf(type);
  return dtype && { dtype, shape: [] };
}

/** Debug information has no alignments. A nested struct gets the most that its members and its size allow. */
function alignmentOf(members: Member[], bytes: number): number {
  return members.every(({ type, offset }) => offset % type.alignment === 0)
    ? Math.min(widest(members), bytes & -bytes)
    : 1;
}

function compiledStruct(struct: StructType, refuse: (why: string) => Error, alignment?: number): StructDType {
  let end = 0;
  const members = struct.fields
    .toSorted((a, b) => a.offset - b.offset)
    .map(({ name, offset, type, bits }, index, all): Member => {
      const form = formOf(type, (inner) => compiledStruct(inner, refuse));
      if (bits) throw refuse(`\`${name}\` is a bit-field`);
      if (offset < end) throw refuse(`\`${name}\` shares its bytes with another member, as in a union`);
      if (!form || type.bytes === 0) throw refuse(`the type of \`${name}\` has no dtype`);
      if (all.findIndex((other) => other.name === name) < index)
        throw refuse(`two members are named \`${name}\``);
      end = offset + type.bytes;
      const shape = form.shape.length > 0 ? form.shape : undefined;
      return { name, type: typeOf(form.dtype), offset, shape, length: shape && countOf(shape) };
    });
  if (members.length === 0) throw refuse(`\`${struct.name}\` has no data members`);
  return laidOut(members, struct.bytes, alignment ?? alignmentOf(members, struct.bytes));
}

/** The compiler's error would show lines that the user never wrote. */
function asking<Answer>(problem: string, ask: () => Answer): Answer {
  try {
    return ask();
  } catch (error) {
    if (!(error instanceof CompileError)) throw error;
    const [{ message, notes }] = error.diagnostics;
    const reason = message.includes("warpbook_") ? [] : [`The compiler says: ${message}`];
    throw new TypeError(
      [problem, ...reason, ...notes.filter((note) => note.startsWith("Did you"))].join("\n  "),
    );
  }
}

/** The dtype of the type that `source` spells so, with the compiler's layout. */
export function dtypeIn(source: Source, spelling: string): DType {
  const target = targetOf(session.device());
  const { type, alignment } = asking(`\`${spelling}\` is not a type that device code can use`, () =>
    typeCalled(source, target, spelling),
  );
  const refuse = (why: string): Error =>
    new TypeError(
      `\`${spelling}\` cannot be a dtype: ${why}\n  Use cuda.struct({ bytes: ["uint8", ${type.bytes}] }), which has its size.`,
    );
  if (type.kind === "struct") return compiledStruct(type, refuse, alignment);
  const form = type.kind === "array" ? undefined : formOf(type, () => undefined);
  if (!form) throw refuse("it is neither a number nor a struct");
  return form.dtype;
}

/** The values of macros, constants or enumerators, from one compilation. */
export function constantsIn(source: Source, names: string[]): ConstantValue[] {
  const target = targetOf(session.device());
  return asking(`\`${names.join(", ")}\` is not a number that is known when the source is compiled`, () =>
    constantValues(source, target, names),
  );
}

export function requireSource(source: Source | undefined, wanted: string): Source {
  if (source) return source;
  throw new TypeError(`This module came as PTX or a cubin, which does not have its source's ${wanted}`);
}
