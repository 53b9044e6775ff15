// When a variable in registers gets a value. DWARF gives ranges of the code as it is written, which say nothing of the
// way that a thread took. So the start of a range is taken as an event, and so is a write to its register within it.
import { type Instruction, resultsOf } from "../../ptx/index.ts";
import type { TracedFunction } from "../../simulator/index.ts";
import { escapeRegExp } from "../../support/format.ts";
import { append, groupBy } from "../../support/lists.ts";
import type { Code } from "./code.ts";
import type { DebugInfo } from "./debug-info.ts";
import type { Location } from "./locations.ts";
import { allScopes, enclosing, type Scope, type SourceVariable, scopeAt } from "./scopes.ts";

/** With no location, the variable loses its value. */
export interface Binding {
  variable: SourceVariable;
  location: Location | undefined;
  register: number | undefined;
  /** False if the value only moves between registers. */
  assigns: boolean;
}

/** The predicate that an instruction turns into 0 or 1. */
function widenedBy({ opcode, operands: [, one, zero, predicate] }: Instruction): string | undefined {
  const widens =
    opcode === "selp" &&
    one.kind === "integer" &&
    one.value === 1n &&
    zero.kind === "integer" &&
    zero.value === 0n;
  return widens && predicate.kind === "name" ? predicate.name : undefined;
}

const resultOf = (setter: Instruction): Location => ({ kind: "register", name: resultsOf(setter)[0] });

const isBool = ({ type, home }: SourceVariable): boolean =>
  !home && type.kind === "scalar" && type.dtype === "bool";

/** Where the text of a line assigns to a variable, or initializes it; −1 if it does not. */
function assignmentIn(text: string | undefined, variable: SourceVariable, line: number): number {
  const initializer = variable.line === line ? "|[({]" : "";
  const assignment = new RegExp(`(?<![\\w.>])${escapeRegExp(variable.name)}\\s*([|&^]?=(?!=)${initializer})`);
  return text?.replace(/\/\/.*|\/\*.*?\*\//g, "").search(assignment) ?? -1;
}

/** The bindings of one function. */
export class Bindings {
  /** By the instruction that they come before, and by the one whose result they take. */
  readonly before = new Map<Instruction, Binding[]>();
  readonly after = new Map<Instruction, Binding[]>();
  readonly #info: DebugInfo;
  readonly #fn: TracedFunction;
  readonly #code: Code;
  readonly #places: Map<Instruction, number>;
  /** The registers that variables have. */
  readonly #taken = new Set<string>();
  /** Where each variable gets a value. */
  readonly #assignedAt = new Map<SourceVariable, Instruction[]>();

  constructor(info: DebugInfo, fn: TracedFunction, code: Code, root: Scope) {
    this.#info = info;
    this.#fn = fn;
    this.#code = code;
    this.#places = new Map(code.instructions.map(([index, each]) => [each, index]));
    const variables = allScopes(root).flatMap((scope) => scope.variables);
    for (const variable of variables) this.#addRanges(variable);
    if (variables.some(isBool)) this.#addLostBools(root);
  }

  #binding(variable: SourceVariable, location: Location | undefined): Binding {
    if (location?.kind !== "register") return { variable, location, register: undefined, assigns: true };
    const setters = this.#code.settersOf(location.name);
    this.#taken.add(location.name);
    for (const setter of setters) append(this.#assignedAt, variable, setter);
    const assigns = !setters.some((setter) => this.#code.phis.has(setter));
    return { variable, location, register: this.#fn.register(location.name), assigns };
  }

  /** A bool is said to be in the register that some later use widens it to. This is the comparison that it got. */
  #comparisonFor(variable: SourceVariable, location: Location | undefined): Instruction | undefined {
    const setterOf = (name: string | undefined): Instruction | undefined => {
      const [setter, another] = this.#code.settersOf(name ?? "");
      return another ? undefined : setter;
    };
    const widening = location?.kind === "register" && isBool(variable) ? setterOf(location.name) : undefined;
    const comparison = widening && setterOf(widenedBy(widening));
    const { file = 0, line = 0 } = comparison?.location ?? {};
    return assignmentIn(this.#info.textAt(file, line), variable, line) >= 0 ? comparison : undefined;
  }

  #addRanges(variable: SourceVariable): void {
    for (const { start, end, location: described } of variable.ranges) {
      const comparison = this.#comparisonFor(variable, described);
      const location = comparison ? resultOf(comparison) : described;
      const binding = this.#binding(variable, location);
      // The label of a move at a join may come late too, even after the next assignment's.
      const isLate = comparison !== undefined || !binding.assigns;
      const first = start < 0 || isLate ? undefined : this.#instructionAfter(start);
      if (first) append(this.before, first, binding);
      if (first && location?.kind === "constant") append(this.#assignedAt, variable, first);
      for (const setter of location?.kind === "register" ? this.#code.settersOf(location.name) : []) {
        const index = this.#places.get(setter) as number;
        const isNew = !this.after.get(setter)?.some((each) => each.variable === variable);
        if (isNew && (isLate || (start < index && index < end))) append(this.after, setter, binding);
      }
    }
  }

  /** Undefined if the label only ends the basic block before it. */
  #instructionAfter(label: number): Instruction | undefined {
    const next = this.#fn.code[label + 1];
    if (next?.kind !== "label") return next;
    return this.#code.targets.has(next.name) ? undefined : this.#instructionAfter(label + 1);
  }

  /**
   * The compiler leaves out a bool that is a comparison's result and is used only in other basic blocks. The line that
   * assigns it still widens it to a byte. If that does not tell which is which, the variable has no value from there on.
   */
  #addLostBools(root: Scope): void {
    const placed = this.#code.instructions.map(([index, each]) => ({
      each,
      scopes: enclosing(scopeAt(root, index)),
    }));
    const lines = groupBy(
      placed,
      ({ each: { location }, scopes }) => `${scopes.at(-1)?.start} ${location?.file} ${location?.line}`,
    );
    for (const onLine of lines.values()) {
      const all = onLine.map(({ each }) => each);
      // The moves at its start bring the values from before it.
      const instructions = all.slice(all.findIndex((each) => !this.#code.phis.has(each)));
      const { file = 0, line = 0 } = instructions[0].location ?? {};
      const { scopes } = onLine.reduce((a, b) => (b.scopes.length > a.scopes.length ? b : a));
      const declared = scopes
        .toReversed()
        .flatMap(({ variables }) => variables.filter((each) => each.line <= line));
      const at = (variable: SourceVariable): number =>
        assignmentIn(this.#info.textAt(file, line), variable, line);
      const lost = [...new Map(declared.map((each) => [each.name, each])).values()]
        .filter((each) => isBool(each) && at(each) >= 0)
        .filter((each) => !this.#assignedAt.get(each)?.some((setter) => instructions.includes(setter)))
        .sort((a, b) => at(a) - at(b));
      if (lost.length > 0) this.#pairWithWidenings(lost, instructions);
    }
  }

  #pairWithWidenings(lost: SourceVariable[], instructions: Instruction[]): void {
    const widenings = instructions.filter((each) => {
      const predicate = each.modifiers.includes("u16") && widenedBy(each);
      return predicate && !this.#taken.has(predicate) && !this.#taken.has(resultsOf(each)[0]);
    });
    const last = instructions.findLast((each) => each.opcode !== "call" && resultsOf(each).length > 0);
    for (const [index, variable] of lost.entries()) {
      const setter = widenings.length === lost.length ? widenings[index] : undefined;
      const location = setter && resultOf(setter);
      if (last) append(this.after, setter ?? last, this.#binding(variable, location));
    }
  }
}
