// Where the infinities and NaNs of a replay come from.
import type { Step, Term } from "../engine/tracer.ts";
import { FLOAT_TYPE, floatOf, type Registers } from "./registers.ts";
import type { Event } from "./taint.ts";

const [FINITE, INFINITE, NAN] = [0, 1, 2];
const MOST_INPUTS = 4;

/** The instruction that first gave an infinity from finite values, or a NaN from values that were none. */
export interface Birth extends Event {
  result: number;
  /** The PTX type of the operands. */
  type: string;
  /** Empty where a constant stands for the result, as in the library's `logf(0)`. */
  operands: number[];
  /** The values that its source line started from, if they are few. */
  inputs: number[];
  /** Made of constants alone, like `0.0f / 0.0f`, and so on purpose. */
  constant: boolean;
  /** For a NaN: where one of its operands became infinite. */
  overflow?: Birth;
}

/** A step that computes or chooses a float. */
export interface FloatStep {
  resultType: string;
  operandType: string;
  terms: Term[];
}

const COMPUTES =
  /^(add|sub|mul|fma|mad|div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2|tanh|min|max|abs|neg|copysign|cvt)$/;
/** Where the search for a line's inputs ends. */
const FETCHES = /^(ld|ldu|atom|shfl|tex|tld4|suld|call)$/;

export function floatStepOf({ instruction: { opcode, modifiers }, operands }: Step): FloatStep | undefined {
  const types = modifiers.filter((modifier) => FLOAT_TYPE.test(modifier));
  if (!COMPUTES.test(opcode) || types.length !== (opcode === "cvt" ? 2 : 1)) return undefined;
  return { resultType: types[0], operandType: types.at(-1) as string, terms: operands.slice(1).flat() };
}

function classOf(value: number): number {
  if (Number.isFinite(value)) return FINITE;
  return Number.isNaN(value) ? NAN : INFINITE;
}

/** Prefers a NaN's. */
export function worse(a: Birth | undefined, b: Birth | undefined): Birth | undefined {
  return !a || (b && Number.isNaN(b.result) && !Number.isNaN(a.result)) ? b : a;
}

/** A function such as `expf` is many instructions, whose operands would mean nothing to its caller. */
function inputsOf(step: Step, registers: Registers): number[] {
  const inputs: number[] = [];
  const seen = new Set<number>();
  const visit = (user: Step, time: number): boolean => {
    const type = user.instruction.modifiers.findLast((modifier) => FLOAT_TYPE.test(modifier));
    return user.operands
      .slice(1)
      .flat()
      .every((term) => {
        const register = registers.find(term);
        if (term.constant || !register?.producer || seen.has(term.register)) return true;
        seen.add(term.register);
        // A loop has set it again since.
        if (register.time >= time) return false;
        const { location, opcode } = register.producer.instruction;
        if (location && !FETCHES.test(opcode) && register.producer.position.source?.line === line)
          return visit(register.producer, register.time);
        if (type) inputs.push(registers.float(term, type));
        return inputs.length <= MOST_INPUTS;
      });
  };
  const line = step.position.source?.line;
  return visit(step, Infinity) ? inputs : [];
}

/** The library gives some overflows as a constant infinity that it chooses or adds. */
export function chosenInfinity(
  event: Event,
  registers: Registers,
  type: string,
  result: number,
): Birth | undefined {
  if (classOf(result) !== INFINITE) return undefined;
  const inputs = inputsOf(event.step, registers);
  if (inputs.length === 0 || !inputs.every(Number.isFinite)) return undefined;
  return { thread: event.thread, step: event.step, result, type, operands: [], inputs, constant: false };
}

/** The birth of a float step's result: its own, one that an operand hands on, or none. */
export function birthOf(
  event: Event,
  { resultType, operandType, terms }: FloatStep,
  registers: Registers,
  low: number,
  high: number,
): Birth | undefined {
  let result = floatOf(resultType, low, high);
  const half = Number(
    resultType.endsWith("x2") && classOf(floatOf(resultType, low, high, 1)) > classOf(result),
  );
  if (half) result = floatOf(resultType, low, high, half);
  if (Number.isFinite(result)) return undefined;
  const operands = terms.map((term) => registers.float(term, operandType, half));
  const births = terms.map((term) => registers.find(term)?.birth);
  const alike = terms.flatMap((_, index) => (classOf(operands[index]) >= classOf(result) ? [index] : []));
  if (alike.length > 0) {
    if (alike.every((index) => terms[index].constant))
      return chosenInfinity(event, registers, operandType, result);
    // With a NaN from the input among the operands, the result would have been one anyway.
    const handed = alike.map((index) => births[index]);
    return Number.isNaN(result) && !handed.every(Boolean) ? undefined : handed.find(Boolean);
  }
  return {
    thread: event.thread,
    step: event.step,
    result,
    type: operandType,
    operands,
    inputs: inputsOf(event.step, registers),
    constant: terms.every((term, index) => term.constant || births[index]?.constant),
    overflow: births.find(
      (birth, index) => birth && !birth.constant && classOf(operands[index]) === INFINITE,
    ),
  };
}

/** Whether stored bits hold a NaN of some width. */
export function holdsNaN(low: number, high: number, bytes: number): boolean {
  const isHalfNaN = (bits: number): boolean => (bits & 0x7fff) === 0x7fff;
  if (bytes <= 2) return isHalfNaN(low);
  if (bytes === 4) return Number.isNaN(floatOf("f32", low, 0)) || isHalfNaN(low) || isHalfNaN(low >>> 16);
  return Number.isNaN(floatOf("f64", low, high)) || holdsNaN(low, 0, 4) || holdsNaN(high, 0, 4);
}
