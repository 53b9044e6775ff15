import type { Statement } from "../ast.ts";
import { parameterOf } from "./routine.ts";

/** A single-entry, single-exit region: it may branch forward within itself, but has no loop and no call. */
export type Region = readonly Statement[];

/** The assembler's time grows faster than the length of code without branches. */
const MAX_STATEMENTS = 200;

function targetOf(statement: Statement): string | undefined {
  const last = statement.kind === "instruction" && statement.opcode === "bra" && statement.operands.at(-1);
  return last && last.kind === "name" ? last.name : undefined;
}

/** No branch may come between a call and its arguments, and no code between a loop's label and its pragma. */
function standsAlone(statement: Statement): boolean {
  if (statement.kind !== "instruction") return true;
  return /^(brx|call|ret|exit)$/.test(statement.opcode) || parameterOf(statement, "st") !== undefined;
}

/** Cuts code into regions. A statement that can be in none comes alone. */
export function regionsOf(code: readonly Statement[]): Region[] {
  const labels = new Map<string, number>();
  const branches = new Map<string, { first: number; last: number }>();
  for (const [index, statement] of code.entries()) {
    const target = targetOf(statement);
    if (statement.kind === "label") labels.set(statement.name, index);
    if (target) branches.set(target, { first: branches.get(target)?.first ?? index, last: index });
  }
  const jumps = code.some((each) => each.kind === "instruction" && each.opcode === "brx");

  const endOf = (start: number): number => {
    let [end, reach] = [start + 1, start];
    for (let index = start; index < code.length && end - start < MAX_STATEMENTS; index++) {
      const statement = code[index];
      if (statement.kind === "label") {
        // A jump table, or code out of line, may lead to a label that no branch here names.
        const from = branches.get(statement.name);
        if (jumps || !from || from.first < start || from.last > index) break;
      } else if (standsAlone(statement)) break;
      const target = targetOf(statement);
      const place = target === undefined ? index : (labels.get(target) ?? -1);
      if (place < index) break;
      reach = Math.max(reach, place);
      if (reach === index) end = index + 1;
    }
    return end;
  };

  const regions: Region[] = [];
  for (let start = 0; start < code.length; start += regions[regions.length - 1].length)
    regions.push(code.slice(start, endOf(start)));
  return regions;
}
