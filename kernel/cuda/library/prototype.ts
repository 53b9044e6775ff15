// C prototypes, as people copy them from a header, read with the grammar and the type names of kernels.

import type { PointerType, ScalarName, ScalarType } from "../../compiler/index.ts";
import { parseDeclarator, pointerTo, readNames, scalar, spell, tokensOf } from "../../compiler/index.ts";
import { koffi } from "../../support/koffi.ts";
import { withAdvice } from "../../support/spelling.ts";
import { show } from "../../support/validate.ts";
import { TYPES } from "../memory/dtypes.ts";

export type CType = ScalarType | PointerType | { kind: "stream" } | { kind: "void" };

export interface CParameter {
  name: string;
  declared: string;
  type: CType;
}

export interface Prototype {
  name: string;
  result: CType;
  parameters: CParameter[];
}

const ANY_POINTER = pointerTo("void", false);

const NAMED_TYPES = new Map<string, CType>([
  ["void", { kind: "void" }],
  ["unsigned", scalar("uint32")],
  ["cudaStream_t", { kind: "stream" }],
  ["CUstream", { kind: "stream" }],
  ["CUdeviceptr", ANY_POINTER],
  ["cudaError_t", scalar("int32")],
  ["CUresult", scalar("int32")],
  ["ptrdiff_t", scalar("int64")],
  ["ssize_t", scalar("int64")],
]);

/** Pointees that CUDA's headers declare as other names for these. */
const ALIASES = new Map([
  ["half", "__half"],
  ["cuComplex", "float2"],
  ["cufftComplex", "float2"],
  ["cuDoubleComplex", "double2"],
  ["cufftDoubleComplex", "double2"],
]);

/** Pointees that libraries are as often handed packed in other dtypes, so any array will do. */
const PACKED = /^(dim3|__half2|__nv_bfloat162)$/;

/** What a header has besides the types and names. */
const NOISE =
  /extern\s*"C"|\b(extern|static|struct|int(?= long| short)|volatile|restrict|__restrict(__)?|__host__|_(In|Out|Inout)_)\b|\b(__attribute__\s*\(\(.*?\)\)+|__declspec\s*\(\w+\)|std::)/g;
/** A macro before the return type, such as `EROSION_API`. */
const EXPORT_MACRO = /^\s*[A-Z][A-Z\d_]+\s+(?=\w+[\s*]+\w)/;

function baseType(words: string[]): CType | undefined {
  if (words[0] === "enum") return scalar("int32");
  // `long int` is `long`, and `signed char` is `char`.
  const isSized = words.includes("long") || words.includes("short");
  const plain = words.filter((word) => word !== "signed" && !(word === "int" && isSized));
  const name = plain.join(" ") || "int";
  if (NAMED_TYPES.has(name)) return NAMED_TYPES.get(name);
  // Plain char is signed here on every platform, as it is for kernels.
  if (name === "char") return scalar("int8");
  try {
    const dtype = koffi().type(name).primitive.toLowerCase();
    return Object.hasOwn(TYPES, dtype) ? scalar(dtype as ScalarName) : undefined;
  } catch {
    return undefined;
  }
}

type Refuse = (why: string) => Error;

function resolve(spelling: string, refuse: Refuse): Omit<CParameter, "name"> {
  if (/[&(.<:]/.test(spelling.replace(/\[.*/, "")))
    throw refuse(`\`${spelling}\` is not plain C; references, callbacks and \`...\` cannot be passed`);
  const stars = (spelling.match(/\*/g)?.length ?? 0) + Number(spelling.includes("["));
  const words = spelling.replace(/\[.*|\bconst\b/g, "").match(/\w+/g) ?? [];
  const readonly = /^[^*]*\bconst\b/.test(spelling);
  const name = words.join(" ");
  const declared = `${readonly ? "const " : ""}${name}${"*".repeat(stars)}`;
  const base = baseType(words);
  if (stars > 1) return { declared, type: ANY_POINTER };
  if (stars === 1) {
    const pointer = pointerTo(PACKED.test(name) ? "void" : (ALIASES.get(name) ?? name), readonly);
    return { declared, type: base?.kind === "scalar" ? { ...pointer, element: base.dtype } : pointer };
  }
  if (base) return { declared, type: base };
  throw refuse(
    `the type \`${declared}\` is not known. Write \`int\` for an enum and \`void*\` for a handle; a struct cannot go by value`,
  );
}

const MOST_SHOWN = 8;
const LONGEST_HEADER = 300_000;

/** For a text with prototypes, such as a whole header: the list to give in its place. */
export function listAdvice(text: unknown, least: number = 1): string | undefined {
  if (typeof text !== "string") return undefined;
  const functions = readNames(text.slice(0, LONGEST_HEADER)).filter(
    ({ kind, extent }) => kind === "function" && !extent,
  );
  if (functions.length < (/^\s*#|\{/m.test(text) ? 1 : least)) return undefined;
  const shown = functions
    .slice(0, MOST_SHOWN)
    .map(({ declaration }) => JSON.stringify(declaration.replace(/^extern "C" /, "")));
  return `Give each function that you need as a string of its own: [${[...shown, ...(functions.length > MOST_SHOWN ? ["…"] : [])].join(", ")}]`;
}

export function parsePrototype(source: unknown): Prototype {
  const refuse: Refuse = (why) =>
    new TypeError(withAdvice(`Cannot bind ${show(source)}: ${why}.`, listAdvice(source, 2)));
  const text = typeof source === "string" ? spell(tokensOf(source)).replace(/[ ;]+$/, "") : "";
  const found = parseDeclarator(tokensOf(text.replace(NOISE, " ").replace(EXPORT_MACRO, "")));
  if (found?.kind !== "function")
    throw refuse('it is not a C prototype, such as "int scale(float* x, int n)"');
  if (found.type === "") throw refuse("it lacks a return type");
  const list = text.includes("...") ? [{ name: "", declared: "..." }] : found.parameters;
  const parameters = list.map(({ name, declared }, index) => ({
    name: name ?? `arg${index}`,
    ...resolve(declared, refuse),
  }));
  if (parameters.some(({ type }) => type.kind === "void")) throw refuse("a parameter cannot be `void`");
  return { name: found.name, result: resolve(found.type, refuse).type, parameters };
}
