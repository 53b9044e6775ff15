// How each kind of instruction passes taint from its operands to its results.
import type { Step, Term } from "../engine/tracer.ts";
import { type FloatStep, floatStepOf } from "./non-finite.ts";
import { FLOAT_TYPE, type Registers } from "./registers.ts";
import { awake, type MaybeTaint, union } from "./taint.ts";

export type StepKind =
  | "compute"
  | "move"
  | "bits"
  | "select"
  | "load"
  | "store"
  | "atomic"
  | "shuffle"
  /** Any other instruction that moves values through memory or between lanes. All its inputs taint all its outputs. */
  | "mix"
  | "branch"
  /** It acts on its operands in a way that a replay does not follow. */
  | "sink"
  | "call"
  | "exit";

export interface Rule {
  kind: StepKind;
  inputs: Term[];
  /** An operand with this value fixes the result, or the product in a `mad`, whatever the other holds. */
  absorbs: boolean | undefined;
  float: FloatStep | undefined;
  /** The type of a `selp` of floats. */
  chosenType: string | undefined;
  /** For a branch: whether what it controls does more than set registers. Worked out on first need. */
  hasEffects: boolean | undefined;
}

const KINDS: [opcodes: RegExp, kind: StepKind][] = [
  [/^mov$/, "move"],
  [/^(and|or|xor|not|lop3|shl|shr|shf|prmt|bfi|bfe)$/, "bits"],
  [/^selp$/, "select"],
  [/^ldu?$/, "load"],
  [/^st$/, "store"],
  [/^(atom|red)$/, "atomic"],
  [/^shfl$/, "shuffle"],
  [/^(vote|match|redux|wmma|mma|ldmatrix|stmatrix|cp|mbarrier)$/, "mix"],
  [/^bra$/, "branch"],
  [/^(brx|sust|bar|barrier)$/, "sink"],
  [/^call$/, "call"],
  [/^(ret|exit)$/, "exit"],
];

const EFFECTS = /^(atom|red|call|sust|cp|mbarrier|stmatrix|wmma|trap)$/;

const rules = new WeakMap<Step, Rule>();

function makeRule(step: Step): Rule {
  const { opcode, modifiers } = step.instruction;
  const type = modifiers.at(-1) ?? "";
  const isFloat = FLOAT_TYPE.test(type);
  let kind = KINDS.find(([opcodes]) => opcodes.test(opcode))?.[1] ?? "compute";
  const packs = kind === "move" && step.operands.some((terms) => terms.length > 1);
  if (packs || (opcode === "cvt" && !modifiers.some((each) => FLOAT_TYPE.test(each)))) kind = "bits";
  const absorbsZero = /^(and|mul|mad)$/.test(opcode) && !isFloat;
  return {
    kind,
    inputs: step.operands.slice(step.results.length > 0 ? 1 : 0).flat(),
    absorbs: absorbsZero ? false : (opcode === "or" && type === "pred") || undefined,
    float: floatStepOf(step),
    chosenType: kind === "select" && isFloat ? type : undefined,
    hasEffects: undefined,
  };
}

export function ruleOf(step: Step): Rule {
  let rule = rules.get(step);
  if (!rule) {
    rule = makeRule(step);
    rules.set(step, rule);
  }
  return rule;
}

export function hasEffect({ instruction: { opcode, modifiers, inserted } }: Step): boolean {
  if (inserted) return false;
  return opcode === "st" ? !modifiers.includes("local") : EFFECTS.test(opcode);
}

export function taintOfAll(terms: readonly Term[], registers: Registers): MaybeTaint {
  let taint: MaybeTaint;
  for (const term of terms) taint = union(taint, awake(registers.find(term)?.taint));
  return taint;
}

/** For `compute`, `bits` and `move`. */
export function taintOfResult({ kind, inputs, absorbs }: Rule, registers: Registers): MaybeTaint {
  if (kind === "move") return inputs[0] && registers.find(inputs[0])?.taint;
  let taint: MaybeTaint;
  for (const term of inputs) {
    const own = registers.find(term)?.taint;
    if (own && !(own.dormant && kind === "bits")) taint = union(taint, awake(own));
  }
  if (!taint || absorbs === undefined) return taint;
  const fixes = (term: Term): boolean => {
    const register = registers.find(term);
    return !register?.taint && !register?.high && registers.truth(term) === absorbs;
  };
  return inputs.slice(0, 2).some(fixes) ? taintOfAll(inputs.slice(2), registers) : taint;
}
