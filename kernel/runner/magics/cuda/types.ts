import type { PointerType, ScalarType, Signature, StructType, ValueType } from "../../../compiler/index.ts";
import { isKeyword } from "./names.ts";

// What each C++ type takes, as TypeScript, for completion and type warnings.

function scalarType({ dtype, enumerators = {} }: ScalarType): string {
  const plain = dtype === "bool" ? "boolean | 0 | 1" : dtype.endsWith("int64") ? "number | bigint" : "number";
  return [plain, ...Object.keys(enumerators).map((name) => JSON.stringify(name))].join(" | ");
}

function pointerType({ element, lanes, anyByte }: PointerType): string {
  const dtypes = [
    `"${element}"`,
    anyByte && '"uint8"',
    lanes === 2 && { float32: '"complex64"', float64: '"complex128"' }[element as string],
    lanes > 1 && "cuda.StructDType",
  ];
  const of = element ? `<${dtypes.filter(Boolean).join(" | ")}>` : "";
  return `cuda.DeviceArray${of} | cuda.PinnedArray${of} | cuda.ArrayPointer${of} | null`;
}

function structType({ fields, vector }: StructType): string {
  const isUnion = fields.some(
    (field, index) => index > 0 && !field.bits && field.offset <= fields[index - 1].offset,
  );
  const object = `{ ${fields.map(({ name, type }) => `${name}${isUnion ? "?" : ""}: ${typeOf(type)}`).join("; ")} }`;
  return vector ? `${object} | readonly (${typeOf(fields[0].type)})[]` : object;
}

function typeOf(type: ValueType): string {
  if (type.kind === "scalar") return scalarType(type);
  if (type.kind === "pointer") return pointerType(type);
  if (type.kind === "struct") return structType(type);
  if (type.kind === "array") return `ArrayLike<${typeOf(type.element)}>`;
  return { texture: "cuda.Texture | bigint", surface: "bigint", opaque: "unknown" }[type.kind];
}

/** `cuda.Kernel<[n: number, x: cuda.DeviceArray<"float32"> | …]>`. */
export function kernelType({ parameters }: Signature): string {
  return `cuda.Kernel<[${parameters.map(({ name, type }) => `${isKeyword(name) ? `${name}_` : name}: ${typeOf(type)}`).join(", ")}]>`;
}
