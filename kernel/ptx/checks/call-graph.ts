import type { Instruction, PtxFunction, PtxModule, Variable } from "../ast.ts";
import { Declarations } from "../flatten.ts";
import { callParts, instructionsIn, namesIn, symbolsIn } from "../instructions.ts";
import { dispatchIndirectCalls } from "./dispatch.ts";
import { Routine } from "./routine.ts";

/** A module's kernels, the functions that they call, and the variables that they share. */
export class CallGraph {
  readonly variables: Variable[];
  readonly kernels: Routine[];
  private readonly functions = new Map<string, PtxFunction>();
  private readonly routines = new Map<PtxFunction, Routine>();
  private readonly globals: Declarations;
  private readonly pointedAt: PtxFunction[];

  constructor(module: PtxModule) {
    this.variables = module.items.filter((item) => item.kind === "variable");
    this.globals = new Declarations(this.variables);
    for (const item of module.items) {
      if (item.kind === "function" && (item.body || !this.functions.has(item.name)))
        this.functions.set(item.name, item);
    }
    this.pointedAt = this.findPointedAt();
    for (const item of module.items) {
      const target = item.kind === "alias" && this.functions.get(item.target);
      if (target) this.functions.set(item.name, target);
    }
    this.kernels = [...this.functions.values()]
      .filter((fn) => fn.entry && fn.body)
      .map((fn) => this.routine(fn));
    // The map grows while it is walked, until it holds everything that a kernel can reach.
    for (const routine of this.routines.values()) {
      for (const instruction of routine.instructions) {
        const callee = this.callee(instruction);
        if (callee) routine.callees.add(callee);
      }
    }
  }

  /** The function that an instruction calls, if the module has its code. */
  callee(instruction: Instruction): Routine | undefined {
    const fn = instruction.opcode === "call" ? this.functions.get(callParts(instruction).callee) : undefined;
    return fn?.body && !fn.entry ? this.routine(fn) : undefined;
  }

  /** The name of the function that an instruction calls, if the device provides it. */
  externalCallee(instruction: Instruction): string | undefined {
    return instruction.opcode === "call" && !this.callee(instruction)
      ? callParts(instruction).callee
      : undefined;
  }

  /** The module's definition or declaration of a function. */
  named(name: string): PtxFunction | undefined {
    return this.functions.get(name);
  }

  private routine(fn: PtxFunction): Routine {
    const routine =
      this.routines.get(fn) ??
      new Routine(fn, this.globals, (body) => dispatchIndirectCalls(body, this.pointedAt));
    this.routines.set(fn, routine);
    return routine;
  }

  private findPointedAt(): PtxFunction[] {
    const functions = [...this.functions.values()].filter((fn) => !fn.entry);
    if (functions.length === 0) return [];
    const moves = [...this.functions.values()]
      .flatMap((fn) => instructionsIn(fn.body ?? []))
      .filter(({ opcode }) => opcode === "mov");
    const named = new Set([
      ...this.variables.flatMap((variable) => symbolsIn(variable.initializer)),
      ...moves.flatMap(({ operands }) => operands.slice(1).flatMap(namesIn)),
    ]);
    return functions.filter((fn) => named.has(fn.name));
  }
}

/** The given routines, and all that they call at any depth. */
export function reachableFrom(roots: Iterable<Routine>): Routine[] {
  const reached = new Set(roots);
  for (const routine of reached) for (const callee of routine.callees) reached.add(callee);
  return [...reached];
}

export function isRecursive(routine: Routine): boolean {
  return reachableFrom(routine.callees).includes(routine);
}
