import type { Step } from "../../simulator/index.ts";
import type { Datum, ThreadMemory } from "../variables/memory.ts";
import type { Region } from "../variables/regions.ts";
import { Registers } from "../variables/registers.ts";
import { enclosing, type Scope, type SourceVariable } from "../variables/scopes.ts";
import { bytesOf } from "../variables/values.ts";
import type { Loop, Outline } from "./outline.ts";

/** One turn of a loop, within those of the loops around it, in its callers too. */
export interface Iteration {
  loop: Loop;
  count: number;
  outer: Iteration | undefined;
}

/** One running call of a PTX function. */
export class Call {
  readonly outline: Outline;
  readonly frame: number;
  readonly caller: Call | undefined;
  readonly registers = new Registers();
  /** The instruction that it is at. */
  step: Step;
  iteration: Iteration | undefined;
  readonly #memory: ThreadMemory;
  readonly #stored = new Map<SourceVariable, Region>();
  /** The iteration in which it was called. */
  readonly #outside: Iteration | undefined;
  /** Those that it has been in since variables were last forgotten. */
  readonly #visited = new Set<Scope>();
  #scope: Scope | undefined;

  constructor(outline: Outline, step: Step, frame: number, caller: Call | undefined, memory: ThreadMemory) {
    this.outline = outline;
    this.step = step;
    this.frame = frame;
    this.caller = caller;
    this.#memory = memory;
    this.iteration = this.#outside = caller?.iteration;
    for (const variable of outline.stored) {
      const { name, type, home } = variable;
      if (home?.kind !== "memory") continue;
      const start = memory.addressOf(home.symbol, step, frame);
      if (start === undefined) continue;
      const region = {
        name,
        type: memory.block.sized(type, home.symbol),
        address: start + BigInt(home.offset),
      };
      this.#stored.set(variable, region);
      this.#forget(variable);
    }
  }

  /** Its variables in memory, and its callers'. */
  regions(): Region[] {
    return [...this.#stored.values(), ...(this.caller?.regions() ?? [])];
  }

  /** Counts the loops' iterations, as it moves to an instruction. */
  moveTo(step: Step, loop: Loop | undefined): void {
    this.step = step;
    const own = this.iteration === this.#outside ? undefined : this.iteration;
    if (own?.loop !== loop || step.index === loop?.start)
      this.iteration = this.#iterationOf(loop, step.index);
  }

  #iterationOf(loop: Loop | undefined, index: number): Iteration | undefined {
    if (!loop) return this.#outside;
    for (let each = this.iteration; each && each !== this.#outside; each = each.outer)
      if (each.loop === loop)
        return index === loop.start ? { loop, count: each.count + 1, outer: each.outer } : each;
    return { loop, count: 0, outer: this.#iterationOf(loop.outer, index) };
  }

  /** Where it is, in numbers that only grow as it runs: each loop's start and count, and then the instruction. */
  progress(): number[] {
    const numbers = [this.step.index];
    for (let each = this.iteration; each && each !== this.#outside; each = each.outer)
      numbers.unshift(each.loop.start, each.count);
    return numbers;
  }

  enter(scope: Scope): void {
    if (scope === this.#scope) return;
    this.#scope = scope;
    for (let each: Scope | undefined = scope; each; each = each.parent) this.#visited.add(each);
  }

  /** A scope that is entered again starts with no values. */
  forgetOutside({ start, end, depth }: Scope): void {
    for (const scope of this.#visited) {
      if (scope.depth <= depth && scope.start <= start && end <= scope.end) continue;
      this.#visited.delete(scope);
      for (const variable of scope.variables) this.#forget(variable);
    }
  }

  #forget(variable: SourceVariable): void {
    const { home, type } = variable;
    const region = this.#stored.get(variable);
    // An argument that stays where the caller put it has its value already.
    if (region && home?.kind === "memory" && !home.symbol.includes("_param_"))
      this.#memory.setWritten(region.address, type.bytes, false);
    this.registers.forget(variable);
  }

  /** Its stack is for other calls from now on. */
  end(): void {
    for (const { address, type } of this.#stored.values()) this.#memory.setWritten(address, type.bytes, true);
  }

  #datumOf(variable: SourceVariable): Datum | undefined {
    const { type, home } = variable;
    if (home?.kind === "constant") return { type, bytes: bytesOf(home.bits, type.bytes) };
    const region = this.#stored.get(variable);
    return region ? { type: region.type, address: region.address } : this.registers.datumOf(variable);
  }

  /** What each name means on a line in a scope, outermost first. A reference is what it refers to. */
  names(scope: Scope, line: number): Map<string, Named> {
    const names = new Map<string, Named>();
    const memory = this.#memory;
    const add = (
      name: string,
      declared: Pick<Named, "type" | "variable">,
      datum: Datum | undefined,
    ): void => {
      names.delete(name);
      names.set(name, {
        ...declared,
        datum: datum?.type.kind === "reference" ? memory.follow(datum) : datum,
      });
    };
    const scopes = enclosing(scope).reverse();
    for (const variable of scopes.flatMap(({ variables }) => variables)) {
      const datum = this.#datumOf(variable);
      // One statement can declare variables on several lines.
      const hasRun = variable.home?.kind !== "constant" && datum?.bytes !== undefined;
      if (variable.line > line && !hasRun) continue;
      const object = variable.name === "this" && datum ? memory.follow(datum) : undefined;
      if (!object || scopes[0].body?.function !== "lambda")
        add(variable.name, { type: datum?.type ?? variable.type, variable }, datum);
      // A method sees its object's members by name, and a lambda what it has captured.
      for (const member of object?.type.kind === "struct" ? object.type.members : [])
        add(member.name, { type: member.type }, memory.member(object as Datum, member));
    }
    return names;
  }
}

/** What a name stands for. It has no `datum` while it has no place. */
export interface Named {
  type: SourceVariable["type"];
  variable?: SourceVariable;
  datum: Datum | undefined;
}
