import type { Instruction, Operand, PtxFunction, PtxModule } from "../../ptx/index.ts";
import { flatten, inputsOf, itemsOf, namesIn, resultsOf } from "../../ptx/index.ts";

/** Where an access does more than the source means by it. Both are keyed by lines of the PTX. */
export interface Intent {
  /**
   * Stores of a minimum, a maximum, or a choice between the old value and another. `d = min(d, x)` means
   * `if (x < d) d = x`, and Floyd–Warshall relies on it for the row that all threads read.
   */
  conditionalUpdates: Set<number>;
  /** For a vector load, whether each part is unused: the compiler loads a whole `float4` for three fields. */
  unusedParts: Map<number, boolean[]>;
}

const known = new WeakMap<PtxModule, Intent>();

export function intentOf(ptx: PtxModule): Intent {
  const intent = known.get(ptx) ?? read(ptx);
  known.set(ptx, intent);
  return intent;
}

/** A function's instructions, without those that checks added. */
export function originalCode(fn: PtxFunction): Instruction[] {
  return flatten(fn).code.filter(
    (item): item is Instruction => item.kind === "instruction" && !item.inserted,
  );
}

function read({ items }: PtxModule): Intent {
  const bodies = items.flatMap((item) => (item.kind === "function" && item.body ? [originalCode(item)] : []));
  return {
    conditionalUpdates: new Set(bodies.flatMap(conditionalUpdates)),
    unusedParts: new Map(bodies.flatMap(unusedParts)),
  };
}

function isSameAddress(one: Operand | undefined, other: Operand): boolean {
  if (one?.kind !== "address" || other.kind !== "address") return false;
  return one.base === other.base && one.offset === other.offset;
}

function conditionalUpdates(code: Instruction[]): number[] {
  const lines: number[] = [];
  const makers = new Map<string, Instruction>();
  const makersOf = (operand: Operand): Instruction[] =>
    namesIn(operand).flatMap((name) => makers.get(name) ?? []);
  const mayKeep = ({ opcode, operands }: Instruction, address: Operand): boolean => {
    if (opcode !== "selp") return opcode === "min" || opcode === "max";
    const choices = operands.slice(1, 3).flatMap(makersOf);
    return choices.some((choice) => choice.opcode === "ld" && isSameAddress(choice.operands[1], address));
  };
  for (const instruction of code) {
    const [address, value] = instruction.operands;
    if (instruction.opcode === "st" && value && makersOf(value).some((maker) => mayKeep(maker, address)))
      lines.push(instruction.line);
    for (const result of resultsOf(instruction)) makers.set(result, instruction);
  }
  return lines;
}

function unusedParts(code: Instruction[]): [number, boolean[]][] {
  const loads = code.filter(({ opcode, operands }) => opcode === "ld" && operands[0]?.kind === "vector");
  if (loads.length === 0) return [];
  const used = new Set(code.flatMap(inputsOf));
  const isUnused = (part: Operand): boolean => !namesIn(part).some((name) => used.has(name));
  return loads.map(({ line, operands }) => [line, itemsOf(operands[0]).map(isUnused)]);
}
