// Single- and double-precision arithmetic in each of the four rounding modes.
import * as exact from "../numbers/exact.ts";
import { ROUNDINGS, type Rounding } from "../numbers/formats.ts";
import type { Lowering } from "../translate/lowering.ts";
import { F32, type ValueType } from "../translate/types.ts";
import { choose, i32, i64 } from "../translate/wat.ts";
import { processor } from "../wasm.ts";
import { ADD_TO_ODD, FMA_DOUBLE, helper, hosted } from "./helpers.ts";

export type Compute = (op: Lowering, type: ValueType, ...inputs: string[]) => string;
type Operation = "add" | "sub" | "mul" | "div" | "sqrt" | "fma";

/**
 * Through a double the product is exact, but the sum is rounded twice. That matters only if the first
 * rounding lands halfway between two singles, or among the subnormals, where halfway is elsewhere.
 */
function fmaThroughDouble({ builder }: Lowering, a: string, b: string, c: string): string {
  const product = builder.hold("f64", `(f64.mul (f64.promote_f32 ${a}) (f64.promote_f32 ${b}))`);
  const addend = `(f64.promote_f32 ${c})`;
  const sum = builder.hold("f64", `(f64.add ${product} ${addend})`);
  const bits = `(i64.reinterpret_f64 ${sum})`;
  const halfway = `(i32.eq (i32.shl (i32.wrap_i64 ${bits}) ${i32(3)}) ${i32(1 << 31)})`;
  const subnormal = `(i64.lt_u (i64.sub (i64.shl ${bits} ${i64(1)}) ${i64(1)}) ${i64(0x381n << 53n)})`;
  const roundedToOdd = builder.call(ADD_TO_ODD, product, addend);
  return `(f32.demote_f64 ${choose("f64", `(i32.or ${halfway} ${subnormal})`, roundedToOdd, sum)})`;
}

const fmaToNearest: Compute = (op, type, a, b, c) => {
  if (!processor.fuses())
    return type === F32 ? fmaThroughDouble(op, a, b, c) : op.builder.call(FMA_DOUBLE, a, b, c);
  const shape = type === F32 ? "f32x4" : "f64x2";
  const vectors = [a, b, c].map((value) => `(${shape}.splat ${value})`);
  return `(${shape}.extract_lane 0 (${shape}.relaxed_madd ${vectors.join(" ")}))`;
};

/** Takes the nearest single, and steps back if that went the wrong way. */
function directedSingle(mode: Rounding, wentWrong: string): ReturnType<typeof helper> {
  return helper(
    `toSingle_${mode}`,
    `(param $exact f64) (result f32) (local $nearest f32) (local $got f64) (local $grew i32)
    (local.set $got (f64.promote_f32 (local.tee $nearest (f32.demote_f64 @exact))))
    (local.set $grew (f64.gt (f64.abs @got) (f64.abs @exact)))
    (f32.reinterpret_i32 (i32.add (i32.reinterpret_f32 @nearest)
      (i32.mul ${wentWrong} (select ${i32(-1)} ${i32(1)} @grew))))`,
  );
}

const TO_SINGLE = {
  rz: directedSingle("rz", "@grew"),
  rm: directedSingle("rm", "(f64.gt @got @exact)"),
  rp: directedSingle("rp", "(f64.lt @got @exact)"),
};

type Sum = (a: string, b: string) => string;

/**
 * On singles widened to doubles. A sum is rounded to odd; a quotient or root is never so close to a
 * single that its rounding matters.
 */
const WIDENED: Record<Operation, (sum: Sum, a: string, b: string, c: string) => string> = {
  add: (sum, a, b) => sum(a, b),
  sub: (sum, a, b) => sum(a, `(f64.neg ${b})`),
  fma: (sum, a, b, c) => sum(`(f64.mul ${a} ${b})`, c),
  mul: (_, a, b) => `(f64.mul ${a} ${b})`,
  div: (_, a, b) => `(f64.div ${a} ${b})`,
  sqrt: (_, a) => `(f64.sqrt ${a})`,
};

const EXACT: Record<Operation, (mode: Rounding, a: number, b: number, c: number) => number> = {
  add: (mode, a, b) => exact.fma(a, 1, b, mode),
  sub: (mode, a, b) => exact.fma(b, -1, a, mode),
  fma: (mode, a, b, c) => exact.fma(a, b, c, mode),
  mul: (mode, a, b) => exact.multiply(a, b, mode),
  div: (mode, a, b) => exact.divide(a, b, mode),
  sqrt: (mode, a) => exact.squareRoot(a, mode),
};

export function rounded(name: Operation): Compute {
  return (op, type, ...inputs) => {
    const { builder } = op;
    const mode = op.modifiers.pick(ROUNDINGS) ?? "rn";
    if (mode === "rn")
      return name === "fma"
        ? fmaToNearest(op, type, ...inputs)
        : `(${type.wasm}.${name} ${inputs.join(" ")})`;
    if (type !== F32) {
      const run = (a: number, b: number, c: number): number => EXACT[name](mode, a, b, c);
      return builder.call(hosted(Array(inputs.length).fill("f64"), "f64", run, 2000), ...inputs);
    }
    // Rounding down, terms that cancel give -0.
    const sum: Sum = (a, b) =>
      mode === "rm"
        ? `(f64.neg ${builder.call(ADD_TO_ODD, `(f64.neg ${a})`, `(f64.neg ${b})`)})`
        : builder.call(ADD_TO_ODD, a, b);
    const [a, b, c] = inputs.map((value) => `(f64.promote_f32 ${value})`);
    return builder.call(TO_SINGLE[mode], WIDENED[name](sum, a, b, c));
  };
}
