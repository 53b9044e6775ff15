// What `traced` code tells a tracer. A record is two words, as for an observer: `index << 8 | kind << 5 | lane`, and a value.
import type { Instruction, Operand } from "../../../ptx/index.ts";
import type { Step, Term, TracedFunction } from "../tracer.ts";
import type { CodePosition } from "../types.ts";
import type { BasicBlock } from "./code.ts";
import type { FunctionContext, Lowering } from "./lowering.ts";
import { elementsOf } from "./operands.ts";
import type { Placement } from "./scope.ts";

export const KIND_SHIFT = 5;

export const TRACED = {
  /** The index is into the translation's `steps`, and the value is the frame. */
  step: 0,
  /** The index is the register. */
  result: 1,
  /** The value is the high word of the result that follows, or the source of the copy that follows. */
  extra: 2,
  /** The index is the number of bytes, and the value an offset into memory. */
  read: 3,
  write: 4,
  copy: 5,
  shuffle: 6,
} as const;

export type TracedEvent = Exclude<keyof typeof TRACED, "extra">;

const NO_REGISTER: Term = { register: -1, negated: false };

function termsOf(op: Lowering, operand: Operand): Term[] {
  const { scope } = op.context;
  const named = (name: string, component?: string, negated = false): Term => ({
    // A video instruction's selector is no element.
    register: (scope.register(name, component) ?? scope.register(name))?.id ?? -1,
    negated,
  });
  switch (operand.kind) {
    case "name": {
      const width = op.widthOf(operand);
      const elements = width ? elementsOf(operand, width) : [operand];
      return elements.map(({ name, component, negated }) => named(name, component, !!negated));
    }
    case "integer":
      return [{ ...NO_REGISTER, constant: { bits: operand.value } }];
    case "float":
      return [{ ...NO_REGISTER, constant: { bits: operand.bits, floatWidth: operand.width } }];
    case "address":
      return [named(operand.base ?? ""), ...(operand.rest ?? []).flatMap((each) => termsOf(op, each))];
    case "pair":
      return [...termsOf(op, operand.first), ...termsOf(op, operand.second)];
    case "sink":
      return [NO_REGISTER];
    default:
      return operand.items.flatMap((each) => termsOf(op, each));
  }
}

/** A branch that checks added is taken only on a fault, so it decides nothing here. */
function successors({ ending, steps }: BasicBlock): BasicBlock[] {
  return ending.kind === "branch" && steps.at(-1)?.instruction.inserted
    ? [ending.targets[1]]
    : ending.targets;
}

/** Blocks are in topological order, so following the earliest way first leaves the join as the only one. */
function blocksUntilJoin(branch: BasicBlock): BasicBlock[] {
  const passed = new Set<BasicBlock>();
  const ways = new Set<BasicBlock>(branch.ending.targets);
  let joins = true;
  while (ways.size > (joins ? 1 : 0)) {
    const earliest = [...ways].reduce((a, b) => (a.pc < b.pc ? a : b));
    ways.delete(earliest);
    passed.add(earliest);
    joins &&= earliest.ending.targets.length > 0;
    for (const next of successors(earliest)) if (!passed.has(next)) ways.add(next);
  }
  return [...passed];
}

class FunctionOfSteps implements TracedFunction {
  readonly name: string;
  readonly isKernel: boolean;
  readonly code: TracedFunction["code"];
  readonly labels = new Map<string, number>();
  readonly places = new Map<Instruction, number>();
  private readonly scope: FunctionContext["scope"];

  constructor({ fn, flat, scope }: FunctionContext) {
    this.name = fn.name;
    this.isKernel = fn.isKernel;
    this.code = flat.code;
    this.scope = scope;
    for (const [index, statement] of flat.code.entries()) {
      if (statement.kind === "label") this.labels.set(statement.name, index);
      else this.places.set(statement, index);
    }
  }

  register(name: string): number | undefined {
    return this.scope.register(name)?.id;
  }

  placement(name: string): Placement | undefined {
    return this.scope.placement(name);
  }
}

const functions = new WeakMap<FunctionContext, FunctionOfSteps>();

export class TracedStep implements Step {
  readonly id: number;
  readonly instruction: Instruction;
  readonly function: FunctionOfSteps;
  readonly index: number;
  readonly operands: Term[][];
  readonly guard: Term | undefined;
  readonly results: number[] = [];
  private readonly op: Lowering;
  private readonly block: BasicBlock;
  private located: CodePosition | undefined;
  private decided: Set<Step> | undefined;

  constructor(op: Lowering) {
    const { instruction, builder, context } = op;
    const { guard } = instruction;
    this.op = op;
    this.id = context.translation.steps.length;
    this.instruction = instruction;
    this.function = functions.get(context) ?? new FunctionOfSteps(context);
    functions.set(context, this.function);
    this.index = this.function.places.get(instruction) as number;
    this.operands = instruction.operands.map((operand) => termsOf(op, operand));
    this.guard = guard && { ...termsOf(op, { kind: "name", name: guard.name })[0], negated: guard.negated };
    this.block = builder.block;
    builder.block.steps.push(this);
  }

  get position(): CodePosition {
    this.located ??= this.op.position;
    return this.located;
  }

  controlled(): ReadonlySet<Step> {
    this.decided ??= new Set(blocksUntilJoin(this.block).flatMap(({ steps }) => steps));
    return this.decided;
  }
}

/** The compiler puts constants in registers, and shares those between lines. Takes the steps of one function. */
export function markConstants(steps: readonly Step[]): void {
  const constants = new Map<number, Term["constant"]>();
  for (const { instruction, operands, results } of steps) {
    const value =
      instruction.opcode === "mov" && operands[1].length === 1 ? operands[1][0].constant : undefined;
    for (const register of results) {
      const agrees = !constants.has(register) || constants.get(register)?.bits === value?.bits;
      constants.set(register, agrees && results.length === 1 ? value : undefined);
    }
  }
  for (const { operands } of steps) {
    for (const term of operands.flat()) if (term.register >= 0) term.constant = constants.get(term.register);
  }
}
