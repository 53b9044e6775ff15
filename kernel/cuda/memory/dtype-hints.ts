import { didYouMean, nearest } from "../../support/spelling.ts";

/** The elements of CUDA's vectors, and C's other names for numbers. */
const C_TYPES: Record<string, string> = {
  char: "int8",
  uchar: "uint8",
  "unsigned char": "uint8",
  byte: "uint8",
  short: "int16",
  ushort: "uint16",
  "unsigned short": "uint16",
  int: "int32",
  uint: "uint32",
  "unsigned int": "uint32",
  long: "int64",
  longlong: "int64",
  "long long": "int64",
  ulong: "uint64",
  ulonglong: "uint64",
  "unsigned long long": "uint64",
  size_t: "uint64",
  half: "float16",
  __half: "float16",
  __nv_bfloat16: "bfloat16",
  float: "float32",
  double: "float64",
  boolean: "bool",
};
const LETTERS: Record<string, string> = {
  f: "float",
  fp: "float",
  bf: "bfloat",
  i: "int",
  u: "uint",
  c: "complex",
};

function cType(name: string): string | undefined {
  return Object.hasOwn(C_TYPES, name) ? C_TYPES[name] : undefined;
}

/** `f32` counts bits, and NumPy's `<f4` bytes. `i8` could be either. */
function spelledOut(name: string): string | undefined {
  const [, order, letters, digits] = /^([<|=]?)(fp|bf|[fiuc])(\d+)$/.exec(name) ?? [];
  if (!letters) return name.replace(/^(np|cp|torch)\.|^Big|_t$|Array$/g, "").toLowerCase();
  if (!order && /^[iu]8$/.test(name)) return undefined;
  return LETTERS[letters] + Number(digits) * (Number(digits) <= 8 ? 8 : 1);
}

/** What to write in place of something that is no dtype. `isMember` is for a member of a struct. */
export function dtypeHint(given: unknown, dtypes: string[], isMember: boolean): string | undefined {
  if (!isMember && (typeof given === "number" || Array.isArray(given)))
    return 'The dtype comes before the shape, as in cuda.zeros("float32", [4, 4]).';
  const name = typeof given === "function" ? given.name : given;
  if (typeof name !== "string" || name.length > 64) return undefined;
  const [, stem = "", lanes] = /^(\w+)([1-4])$/.exec(name) ?? [];
  const element = cType(stem);
  if (element && !isMember)
    return `An array of n ${name} has the dtype "${element}" and the shape [n, ${lanes}].`;
  if (element) {
    const aligned = Number(lanes) % 2 === 0 ? ` But C aligns a ${name} further, so it is safer to` : " Or";
    return `Write ["${element}", ${lanes}].${aligned} define the struct in a %%cuda cell, and use its name as the dtype.`;
  }
  const [, type = "", length] = /^(\w+)\[(\d+)\]$/.exec(name) ?? [];
  if (length && isMember) return `Write ["${cType(type) ?? type}", ${length}].`;
  const meant = cType(name) ?? dtypes.find((dtype) => dtype === spelledOut(name));
  const near = meant ? [meant] : nearest(name, dtypes);
  if (near.length > 0) return didYouMean(near)?.replaceAll("`", '"');
  if (!/^[A-Z]\w*$/.test(name)) return undefined;
  return typeof given === "string"
    ? `A struct of a %%cuda cell goes by its name, without quotes: ${name}.`
    : `If JavaScript's ${name} hides a struct of a %%cuda cell, use kernel.module.dtype("${name}").`;
}
