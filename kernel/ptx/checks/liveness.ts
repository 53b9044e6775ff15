import { append } from "../../support/lists.ts";
import { once } from "../../support/once.ts";
import type { Instruction, Label } from "../ast.ts";
import { inputsOf, resultsOf } from "../instructions.ts";
import { successorsOf } from "./control.ts";
import { isInstruction, type Routine } from "./routine.ts";

/** Where a routine's registers hold values that will still be read. Most routines never ask. */
export class Liveness {
  private readonly routine: Routine;
  private readonly graph = once(() => {
    const predecessors = new Map<number, number[]>();
    const uses = new Map<string, number[]>();
    for (const [place, successors] of successorsOf(this.routine).entries()) {
      const statement = this.routine.body.code[place];
      for (const next of successors) append(predecessors, next, place);
      for (const name of isInstruction(statement) ? inputsOf(statement) : []) append(uses, name, place);
    }
    return { predecessors, uses };
  });

  constructor(routine: Routine) {
    this.routine = routine;
  }

  /** The instructions that read a name. */
  readers(name: string): Instruction[] {
    return (this.graph().uses.get(name) ?? []).map((place) => this.routine.body.code[place] as Instruction);
  }

  /** The statements after which a register may be read with the value that it had before them. */
  across(name: string): Set<Instruction | Label> {
    const { predecessors, uses } = this.graph();
    const across = new Set<Instruction | Label>();
    const liveBefore = new Set(this.routine.isRegister(name) ? uses.get(name) : []);
    for (const place of liveBefore) {
      for (const earlier of predecessors.get(place) ?? []) {
        const statement = this.routine.body.code[earlier];
        if (isInstruction(statement) && !statement.guard && resultsOf(statement).includes(name)) continue;
        across.add(statement);
        liveBefore.add(earlier);
      }
    }
    return across;
  }
}
