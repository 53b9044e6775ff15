// Which line an instruction belongs to. `.loc` holds until the next one, so code that the compiler adds between
// statements seems to be on a line that the thread may not have run.
import type { Instruction } from "../../ptx/index.ts";
import type { TracedFunction } from "../../simulator/index.ts";
import type { Code } from "../variables/code.ts";
import type { DebugInfo } from "../variables/debug-info.ts";

/** In one of the user's files. `index` is the place in the code of the instruction that it comes from. */
export interface Position {
  file: number;
  line: number;
  column: number;
  index: number;
}

const JUMP = /^(break|continue|return|goto)\b/;

/** An instruction with no line prepares something for the next statement in its basic block. */
export function positionsOf(
  info: DebugInfo,
  { code }: TracedFunction,
  { targets }: Code,
): Map<Instruction, Position> {
  const positions = new Map<Instruction, Position>();
  let next: Position | undefined;
  for (const [index, each] of [...code.entries()].reverse()) {
    if (each.kind === "label") {
      if (targets.has(each.name)) next = undefined;
      continue;
    }
    let { location } = each;
    while (location?.inlinedAt && !info.isUsers(location.file)) location = location.inlinedAt;
    if (location?.line !== 0)
      next = location && info.isUsers(location.file) ? { ...location, index } : undefined;
    if (next) positions.set(each, next);
  }
  return positions;
}

/** The instructions that do not show that a thread has come to their line. */
export function findSilent(
  info: DebugInfo,
  { code }: TracedFunction,
  { targets, phis }: Code,
): Set<Instruction> {
  const startsWith = ({ location }: Instruction, keyword: RegExp): boolean | undefined => {
    const text = location && info.textAt(location.file, location.line);
    return text === undefined
      ? undefined
      : [text.trimStart(), text.slice((location?.column ?? 1) - 1)].some((each) => keyword.test(each));
  };
  const silent = new Set(phis);
  // The last instruction before the basic block, whose line it inherits.
  let inherited: Instruction["location"];
  let previous: Instruction | undefined;
  for (const [index, each] of code.entries()) {
    if (each.kind === "label") {
      if (targets.has(each.name)) inherited = previous?.location;
      continue;
    }
    const { opcode, guard, location, operands } = each;
    const isOwn = location?.line !== inherited?.line || location?.column !== inherited?.column;
    const next = code[index + 1];
    // An inlined call starts with a branch to the next instruction.
    const entersCall =
      next?.kind === "label" &&
      next.name.includes("tmp") &&
      operands[0]?.kind === "name" &&
      operands[0].name === next.name;
    if (opcode === "bra" && !guard && (entersCall || !isOwn || startsWith(each, JUMP) === false))
      silent.add(each);
    // Statements share a constant, which keeps the line of the first. One that a variable gets is followed by a label.
    if (opcode === "mov" && /^(integer|float)$/.test(operands[1].kind) && next?.kind !== "label")
      silent.add(each);
    // Every `return` goes to one block, which follows the last of them.
    if (!isOwn && (opcode === "ret" || startsWith(each, /^return\b/))) silent.add(each);
    previous = each;
  }
  return silent;
}
