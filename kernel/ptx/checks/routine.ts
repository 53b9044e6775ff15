import { append } from "../../support/lists.ts";
import type { Instruction, Label, Operand, PtxFunction, Variable } from "../ast.ts";
import { Declarations, type FlatBody, flatten } from "../flatten.ts";
import { callParts, itemsOf, resultsOf } from "../instructions.ts";
import { type Access, accessesOf } from "./accesses.ts";

/** A constant address: so many bytes into a variable. */
export interface FixedAddress {
  variable: Variable;
  offset: number;
}

/** A kernel or a device function, flattened, with what the pass keeps asking about it. */
export class Routine {
  readonly fn: PtxFunction;
  readonly body: FlatBody;
  readonly instructions: Instruction[];
  readonly callees = new Set<Routine>();
  private readonly own: Declarations;
  private readonly globals: Declarations;
  private readonly definitions = new Map<string, Instruction[]>();
  private readonly accesses = new Map<Instruction, Access[]>();

  constructor(fn: PtxFunction, globals: Declarations, prepare: (body: FlatBody) => FlatBody) {
    this.fn = fn;
    this.body = prepare(flatten(fn));
    this.globals = globals;
    this.own = new Declarations([...fn.params, ...fn.results, ...this.body.variables]);
    this.instructions = this.body.code.filter(isInstruction);
    const isPredicate = (name: string): boolean => this.find(name)?.type === "pred";
    for (const instruction of this.instructions) {
      for (const name of resultsOf(instruction)) append(this.definitions, name, instruction);
      const accesses = accessesOf(instruction, isPredicate);
      if (accesses.length > 0) this.accesses.set(instruction, accesses);
    }
  }

  find(name: string): Variable | undefined {
    return this.own.find(name) ?? this.globals.find(name);
  }

  isRegister(name: string): boolean {
    return this.find(name)?.space === "reg";
  }

  accessesOf(instruction: Instruction): Access[] {
    return this.accesses.get(instruction) ?? [];
  }

  /** The instruction that gives a register its value, if only one ever does. */
  definitionOf(name: string): Instruction | undefined {
    const [definition, another] = this.definitions.get(name) ?? [];
    return another || definition?.guard || this.fn.params.some((each) => each.name === name)
      ? undefined
      : definition;
  }

  /** The address that a name plus `offset` stands for, if it is the same whenever it is used. */
  fixedAddress(name: string | undefined, offset: number): FixedAddress | undefined {
    let at = { name, offset };
    // Bounded, because a register may be defined by itself.
    for (let step = 0; step < 16 && at.name !== undefined; step++) {
      const variable = this.find(at.name);
      if (variable?.space !== "reg") return variable && { variable, offset: at.offset };
      const definition = this.definitionOf(at.name);
      if (!definition) return undefined;
      const [, source, addend] = definition.operands;
      const adds = definition.opcode === "add" && addend?.kind === "integer";
      if (source?.kind !== "name" || !(adds || /^(mov|cvta)$/.test(definition.opcode))) return undefined;
      const added = adds ? Number(BigInt.asIntN(64, addend.value)) : 0;
      at = { name: source.name, offset: at.offset + (source.offset ?? 0) + added };
    }
    return undefined;
  }

  /** Where in a parameter an `ld.param` finds 8 bytes for `register`, if that is always the same place. */
  loadedFrom(load: Instruction, register: string): FixedAddress | undefined {
    const [results, address] = load.operands;
    if (!parameterOf(load, "ld") || address.kind !== "address") return undefined;
    const lane = itemsOf(results).findIndex((item) => item.kind === "name" && item.name === register);
    return this.fixedAddress(address.base, address.offset + 8 * lane);
  }

  /** The instruction that stores a call's argument in its parameter; none for an argument in a register. */
  argumentStore(call: Instruction, index: number): Instruction | undefined {
    const argument = callParts(call).args[index];
    if (argument?.kind !== "name") return undefined;
    for (let at = this.instructions.indexOf(call) - 1; at >= 0; at--) {
      if (parameterOf(this.instructions[at], "st") === argument.name) return this.instructions[at];
    }
    return undefined;
  }

  /** What a call passes as a scalar argument. */
  argument(call: Instruction, index: number): Operand | undefined {
    return this.argumentStore(call, index)?.operands[1] ?? callParts(call).args[index];
  }
}

export function isInstruction(statement: Instruction | Label): statement is Instruction {
  return statement.kind === "instruction";
}

/** The parameter that an `ld.param` or an `st.param` names. */
export function parameterOf(statement: Instruction | Label, opcode: "ld" | "st"): string | undefined {
  if (!isInstruction(statement) || statement.opcode !== opcode) return undefined;
  if (!statement.modifiers.some((modifier) => modifier.startsWith("param"))) return undefined;
  return statement.operands.find((operand) => operand.kind === "address")?.base;
}
