import {
  instructionsIn,
  namesIn,
  type PtxModule,
  parsePtx,
  printInstruction,
  type Statement,
  userLocation,
  withoutChecks,
} from "../../ptx/index.ts";
import type { Image } from "../images/build.ts";
import { type ListedFunction, type ListedInstruction, NO_LINE } from "./types.ts";

function listed(module: PtxModule, statement: Statement): ListedInstruction[] {
  if (statement.kind === "block") return statement.body.flatMap((inner) => listed(module, inner));
  if (statement.kind === "label") return [{ text: `${statement.name}:`, ...NO_LINE }];
  if (statement.kind !== "instruction") return [];
  const place = userLocation(module, statement.location);
  return [{ text: printInstruction(statement).trim(), ...(place?.line ? place : NO_LINE) }];
}

/** An image's PTX as an unchecked launch runs it. Empty for a cubin. */
export function plainPtxOf({ ptx }: Image): string {
  return withoutChecks(ptx);
}

/** The PTX of a kernel, and then of each function that it may call. Declarations are left out. */
export function listPtx(ptx: string, entry: string): ListedFunction[] {
  const module = parsePtx(ptx);
  const bodies = new Map(
    module.items.flatMap((item) => (item.kind === "function" && item.body ? [[item.name, item.body]] : [])),
  );
  const reached = new Set([entry]);
  for (const name of reached) {
    const used = instructionsIn(bodies.get(name) ?? []).flatMap(({ operands }) => operands.flatMap(namesIn));
    for (const callee of used) if (bodies.has(callee)) reached.add(callee);
  }
  return [...reached].map((symbol) => ({
    symbol,
    instructions: (bodies.get(symbol) ?? []).flatMap((statement) => listed(module, statement)),
  }));
}
