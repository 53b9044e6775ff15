// C's numbers: their conversions, operators and literals.
import type { ScalarName } from "../../compiler/index.ts";
import { type NumberType, numberType } from "../variables/types.ts";
import { ExpressionError } from "./error.ts";

/** An integer is a bigint, whatever its size. */
export interface Numeric {
  type: NumberType;
  number: number | bigint;
}

export const isFloat = ({ dtype }: NumberType): boolean => dtype.includes("float");

/** Halves compute as floats. */
export function convert(number: number | bigint, type: NumberType): Numeric {
  const { dtype, bytes } = type;
  if (dtype === "float64") return { type, number: Number(number) };
  if (isFloat(type)) return { type: numberType("float32"), number: Math.fround(Number(number)) };
  if (dtype === "bool") return { type, number: Number(number) === 0 ? 0n : 1n };
  const whole =
    typeof number === "bigint" ? number : BigInt(Number.isFinite(number) ? Math.trunc(number) : 0);
  return {
    type,
    number: dtype.startsWith("u") ? BigInt.asUintN(8 * bytes, whole) : BigInt.asIntN(8 * bytes, whole),
  };
}

export const truth = (holds: boolean): Numeric => ({ type: numberType("bool"), number: holds ? 1n : 0n });

/** Two operands take the later of their types. What is smaller than an `int` counts as one. */
const RANKS: ScalarName[] = ["int32", "uint32", "int64", "uint64", "float32", "float64"];

export function commonType(...operands: Numeric[]): NumberType {
  return numberType(RANKS[Math.max(0, ...operands.map(({ type }) => RANKS.indexOf(type.dtype)))]);
}

type Operation<Result> = (a: number, b: number) => Result;

// JavaScript's operators do the same for two bigints as C's do for integers.
const COMPARISONS: Record<string, Operation<boolean>> = {
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};
const OPERATIONS: Record<string, Operation<number>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  min: (a, b) => (b < a || Number.isNaN(a) ? b : a),
  max: (a, b) => (b > a || Number.isNaN(a) ? b : a),
};
const INTEGER_OPERATIONS: Record<string, Operation<number>> = {
  "%": (a, b) => a % b,
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => a << b,
  ">>": (a, b) => a >> b,
};

export const isComparison = (operator: string): boolean => operator in COMPARISONS;

export function combine(operator: string, left: Numeric, right: Numeric): Numeric {
  if (operator in INTEGER_OPERATIONS && (isFloat(left.type) || isFloat(right.type)))
    throw new ExpressionError(`\`${operator}\` needs integers`);
  const shifts = operator === "<<" || operator === ">>";
  const type = shifts ? commonType(left) : commonType(left, right);
  const [a, b] = [left, right].map(({ number }) => convert(number, type).number as number);
  if (isComparison(operator)) return truth(COMPARISONS[operator](a, b));
  if (!isFloat(type) && /^[/%]$/.test(operator) && Number(b) === 0)
    throw new ExpressionError("Division by zero", "value");
  if (shifts && (right.number < 0 || right.number >= 8 * type.bytes))
    throw new ExpressionError(`A shift of ${type.name} by ${right.number} is undefined`, "value");
  return convert((OPERATIONS[operator] ?? INTEGER_OPERATIONS[operator])(a, b), type);
}

export function negate(operand: Numeric): Numeric {
  return convert(-operand.number, commonType(operand));
}

const INTEGER = /^(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(u?l{0,2}|l{1,2}u)$/;
const FLOAT = /^((?:\d+\.\d*|\.\d+)(?:e[-+]?\d+)?|\d+e[-+]?\d+)(f?)$/;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", 0: "\0" };

export function literal(written: string): Numeric {
  const [, escaped, character] = /^'(\\?)(.)'$/.exec(written) ?? [];
  if (character)
    return convert(((escaped && ESCAPES[character]) || character).charCodeAt(0), numberType("int8"));
  const text = written.toLowerCase().replaceAll("'", "");
  const [, decimal, single] = FLOAT.exec(text) ?? [];
  if (decimal) return convert(Number(decimal), numberType(single ? "float32" : "float64"));
  const [, digits, suffix] = INTEGER.exec(text) ?? [];
  if (!digits) throw new ExpressionError(`${written} is not a number`);
  const value = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  const suits = (dtype: ScalarName): boolean =>
    (dtype.startsWith("u")
      ? suffix.includes("u") || digits.startsWith("0") || dtype === "uint64"
      : !suffix.includes("u")) &&
    (dtype.endsWith("64") || !suffix.includes("l"));
  const fitting = RANKS.slice(0, 4)
    .filter(suits)
    .map((dtype) => convert(value, numberType(dtype)));
  const found = fitting.find(({ number }) => number === value);
  if (!found) throw new ExpressionError(`${written} is too large for any integer type`);
  return found;
}

const ofFloat = (compute: (x: number) => number) => (x: Numeric) =>
  convert(compute(Number(x.number)), isFloat(x.type) ? x.type : numberType("float64"));

/** The functions that an expression may call. Each also goes by its names in C, such as `fabsf`. */
export const FUNCTIONS = new Map<string, (...operands: Numeric[]) => Numeric>([
  ["abs", (x) => (x.number < 0 ? negate(x) : x)],
  ["min", (a, b) => combine("min", a, b)],
  ["max", (a, b) => combine("max", a, b)],
  ["isnan", (x) => truth(Number.isNaN(x.number))],
  ["isinf", (x) => truth(Math.abs(Number(x.number)) === Infinity)],
  ["isfinite", (x) => truth(Number.isFinite(Number(x.number)))],
  ["sqrt", ofFloat(Math.sqrt)],
  ["floor", ofFloat(Math.floor)],
  ["ceil", ofFloat(Math.ceil)],
]);
