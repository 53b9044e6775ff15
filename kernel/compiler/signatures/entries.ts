import {
  layOut,
  type PtxFunction,
  type PtxModule,
  type Variable as PtxVariable,
  symbolsIn,
  variableBytes,
} from "../../ptx/index.ts";
import type { OpaqueType, Signature, Variable } from "../types.ts";
import { typeSpelled } from "./builtin-types.ts";
import { demangle } from "./demangle.ts";

export function entriesOf({ items }: PtxModule): PtxFunction[] {
  return items.filter(
    (item): item is PtxFunction => item.kind === "function" && item.entry && item.body !== undefined,
  );
}

/** Names with `$` are the compiler's own, such as string literals. */
export function variablesOf({ items }: PtxModule): Variable[] {
  return items.flatMap((item) => {
    if (item.kind !== "variable" || item.linkage === "extern" || item.name.includes("$")) return [];
    if (item.space !== "global" && item.space !== "const") return [];
    const variable = {
      name: demangle(item.name).name,
      symbol: item.name,
      space: item.space,
      bytes: variableBytes(item),
    };
    return [symbolsIn(item.initializer).length > 0 ? { ...variable, holdsAddresses: true } : variable];
  });
}

export interface Slot {
  offset: number;
  bytes: number;
  hint?: OpaqueType["hint"];
}

function hintOf({ type, dimensions }: PtxVariable): OpaqueType["hint"] {
  if (dimensions.length > 0) return undefined;
  return /^f(32|64)$/.test(type) ? "float" : /^[us]/.test(type) ? "integer" : undefined;
}

function slotsOf({ params }: PtxFunction): Slot[] {
  const { offsets } = layOut(params);
  return params.map((param, index) => ({
    offset: offsets[index],
    bytes: variableBytes(param),
    hint: hintOf(param),
  }));
}

/** Newer compilers declare every parameter as plain bits; a mangled name still tells floats from integers. */
function hintIn(spelling: string | undefined): OpaqueType["hint"] {
  const type = spelling === undefined ? undefined : typeSpelled(spelling);
  if (type?.kind === "scalar") return /^float(32|64)$/.test(type.dtype) ? "float" : "integer";
  return spelling?.endsWith("*") ? "integer" : undefined;
}

/** The signature of a kernel that came without source: only sizes are checked. */
export function bareSignature(symbol: string, slots: Slot[]): Signature {
  const { name, parameters: spellings = [] } = demangle(symbol);
  const parameters = slots.map(({ offset, bytes, hint }, index) => ({
    name: `arg${index}`,
    declared: spellings[index] ?? `${bytes}-byte ${hint ?? "value"}`,
    type: { kind: "opaque" as const, bytes, hint: hint ?? hintIn(spellings[index]) },
    offset,
  }));
  const last = slots.at(-1);
  return { name, symbol, parameters, parameterBytes: last ? last.offset + last.bytes : 0 };
}

export function entrySignature(entry: PtxFunction): Signature {
  const bounds = entry.directives.find(({ name }) => name === "maxntid" || name === "reqntid")?.values;
  const launchBounds = bounds?.reduce((product: number, extent) => product * Number(extent), 1);
  return { ...bareSignature(entry.name, slotsOf(entry)), ...(launchBounds && { launchBounds }) };
}
