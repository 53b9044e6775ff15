import type { Instruction, PtxFunction, PtxModule } from "./ast.ts";
import { inputsOf, instructionsIn, namesIn, resultsOf } from "./instructions.ts";

const LOADS: ReadonlySet<string> = new Set(["ld", "ldu"]);
/** With these an address is written through, or leaves the function. */
const ESCAPES: ReadonlySet<string> = new Set(["st", "atom", "red", "call", "cp"]);

/** The instructions of a kernel, and of each function that it may call. */
export function reachedFrom({ items }: PtxModule, entry: string): Instruction[][] {
  const defined = items.filter(
    (item): item is PtxFunction => item.kind === "function" && item.body !== undefined,
  );
  const bodies = new Map(defined.map(({ name, body = [] }) => [name, instructionsIn(body)]));
  const reached = new Set([entry]);
  for (const name of reached) {
    for (const { operands } of bodies.get(name) ?? [])
      for (const used of operands.flatMap(namesIn)) if (bodies.has(used)) reached.add(used);
  }
  return [...reached].map((name) => bodies.get(name) ?? []);
}

/** Whether a kernel, with what it calls, loads from a module's variable, and whether it may store to it. */
export function useOfVariable(
  module: PtxModule,
  entry: string,
  symbol: string,
): { reads: boolean; mayWrite: boolean } {
  const users = reachedFrom(module, entry).flatMap((body) => {
    const addresses = new Set([symbol]);
    const uses = (instruction: Instruction): boolean =>
      inputsOf(instruction).some((name) => addresses.has(name));
    for (let known = 0; known < addresses.size; ) {
      known = addresses.size;
      for (const instruction of body)
        if (!LOADS.has(instruction.opcode) && uses(instruction))
          for (const name of resultsOf(instruction)) addresses.add(name);
    }
    return body.filter(uses);
  });
  return {
    reads: users.some(({ opcode }) => LOADS.has(opcode)),
    mayWrite: users.some(({ opcode }) => ESCAPES.has(opcode)),
  };
}
