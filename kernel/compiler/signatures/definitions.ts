// Asks the compiler what a name in a source stands for, by compiling the source with a few lines added.
import { parsePtx } from "../../ptx/index.ts";
import { compileSource, parameterTypes } from "../compile.ts";
import type { Source, StructType, Target, ValueType } from "../types.ts";
import { narrowed } from "./dwarf.ts";

export type ConstantValue = number | bigint | boolean;

// Every name is prefixed, since the source's macros apply here too.
const VALUE_OF = `
struct warpbook_value { unsigned long long warpbook_kind, warpbook_bits; double warpbook_real; };
constexpr __device__ warpbook_value warpbook_of(double warpbook_x) { return {1, 0, warpbook_x}; }
constexpr __device__ warpbook_value warpbook_of(float warpbook_x) { return {1, 0, warpbook_x}; }
constexpr __device__ warpbook_value warpbook_of(bool warpbook_x) { return {2, warpbook_x, 0}; }
template <class warpbook_T> constexpr __device__ warpbook_value warpbook_of(warpbook_T warpbook_x) {
  return {warpbook_x < warpbook_T() ? 3u : 4u, static_cast<unsigned long long>(warpbook_x), 0};
}`;
const VALUE_BYTES = 24;

/** By `warpbook_kind`. */
const READERS: Record<number, (bytes: Buffer) => ConstantValue> = {
  1: (bytes) => bytes.readDoubleLE(16),
  2: (bytes) => bytes[8] !== 0,
  3: (bytes) => narrowed(bytes.readBigInt64LE(8)),
  4: (bytes) => narrowed(bytes.readBigUInt64LE(8)),
};

function extended(source: Source, lines: string[]): Source {
  return { ...source, text: [source.text, "", ...lines].join("\n") };
}

/** The values of constant expressions, as the end of the source sees them. Throws a `CompileError`. */
export function constantValues(source: Source, target: Target, expressions: string[]): ConstantValue[] {
  const lines = expressions.map(
    (text, index) => `__device__ warpbook_value warpbook_${index} = warpbook_of(${text});`,
  );
  const { items } = parsePtx(compileSource(extended(source, [VALUE_OF, ...lines]), target).ptx);
  const variables = new Map(items.flatMap((item) => (item.kind === "variable" ? [[item.name, item]] : [])));
  return expressions.map((_, index) => {
    const initializer = variables.get(`warpbook_${index}`)?.initializer;
    const given = initializer?.kind === "list" ? initializer.items : [];
    const bytes = Buffer.alloc(VALUE_BYTES);
    bytes.set(given.map((item) => (item.kind === "integer" ? Number(item.value) : 0)));
    return READERS[bytes[0]](bytes);
  });
}

/** The layout and the alignment of the type that C++ spells so. Throws a `CompileError`. */
export function typeCalled(
  source: Source,
  target: Target,
  spelling: string,
): { type: ValueType; alignment: number } {
  const probe = extended(source, [
    `using warpbook_type = ${spelling};`,
    "struct warpbook_layout { char warpbook_alignment[alignof(warpbook_type)]; warpbook_type warpbook_value; };",
    'extern "C" __device__ void warpbook_describe(warpbook_layout warpbook_x) {}',
  ]);
  const [alignment, value] = (parameterTypes(probe, target, "warpbook_describe", [])[0] as StructType).fields;
  return { type: value.type, alignment: alignment.type.bytes };
}
