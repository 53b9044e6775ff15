import { type Instruction, inputsOf, resultsOf } from "../../ptx/index.ts";
import type { TracedFunction } from "../../simulator/index.ts";
import { append } from "../../support/lists.ts";

/** The register that a `mov` copies, if that is all it does. */
export function copiedBy({ opcode, operands: [to, from] }: Instruction): string | undefined {
  return opcode === "mov" && to.kind === "name" && from.kind === "name" ? from.name : undefined;
}

/** A function's code, with who sets each register and where its basic blocks start. */
export class Code {
  readonly instructions: [index: number, instruction: Instruction][] = [];
  /** The labels that something branches to. The others only serve the debug information. */
  readonly targets = new Set<string>();
  /**
   * The moves that carry a variable from one register to another where branches join. They are no part of any
   * statement, and have the line of whatever the compiler wrote next to them.
   */
  readonly phis = new Set<Instruction>();
  readonly #setters = new Map<string, Instruction[]>();

  constructor({ code }: TracedFunction) {
    const uses = new Map<string, number>();
    for (const [index, each] of code.entries()) {
      if (each.kind !== "instruction") continue;
      this.instructions.push([index, each]);
      for (const name of resultsOf(each)) append(this.#setters, name, each);
      for (const name of inputsOf(each)) uses.set(name, (uses.get(name) ?? 0) + 1);
      if (each.opcode === "bra") this.targets.add(inputsOf(each)[0]);
    }
    const isMerged = (name: string): boolean => this.settersOf(name).length > 1;
    const [leading, trailing] = [this.#movesAfterLabels(code), this.#movesBeforeBranches()];
    for (const [, each] of this.instructions) {
      const source = copiedBy(each);
      if (source === undefined || this.settersOf(source).length === 0) continue;
      if (isMerged(source) || isMerged(resultsOf(each)[0])) this.phis.add(each);
      // A variable that has no value yet on one of the ways is set on the other alone.
      const [setter] = this.settersOf(source);
      if (leading.has(each) && trailing.has(setter) && !leading.has(setter) && uses.get(source) === 1)
        this.phis.add(each).add(setter);
    }
  }

  settersOf(register: string): Instruction[] {
    return this.#setters.get(register) ?? [];
  }

  #movesAfterLabels(code: TracedFunction["code"]): Set<Instruction> {
    const moves = new Set<Instruction>();
    let leads = false;
    for (const each of code) {
      leads =
        each.kind === "label"
          ? this.targets.has(each.name) && !each.name.includes("tmp")
          : leads && !!copiedBy(each);
      if (leads && each.kind === "instruction") moves.add(each);
    }
    return moves;
  }

  #movesBeforeBranches(): Set<Instruction> {
    const moves = new Set<Instruction>();
    let trails = false;
    for (const [, each] of this.instructions.toReversed()) {
      trails = each.opcode === "bra" || (trails && !!copiedBy(each));
      if (trails) moves.add(each);
    }
    return moves;
  }
}
