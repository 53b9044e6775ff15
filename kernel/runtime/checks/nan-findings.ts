import type { NanFinding, Operation } from "../../driver/index.ts";
import { type Wording, who } from "./explanation.ts";
import type { Sources } from "./source.ts";

const TYPE_NAMES: Record<string, string> = { f64: "double", f32: "float", f16: "half", bf16: "bfloat16" };

const FORMULAS: Record<string, (a: string, b: string, c: string) => string> = {
  add: (a, b) => `${a} + ${b}`,
  sub: (a, b) => `${a} - ${b}`,
  mul: (a, b) => `${a} * ${b}`,
  div: (a, b) => `${a} / ${b}`,
  fma: (a, b, c) => `${a} * ${b} + ${c}`,
  mad: (a, b, c) => `${a} * ${b} + ${c}`,
  rcp: (a) => `1 / ${a}`,
  ex2: (a) => `exp2(${a})`,
  lg2: (a) => `log2(${a})`,
};

function formatNumber(value: number): string {
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value < 0 ? "-Inf" : "Inf";
  const rounded = Number(value.toPrecision(6));
  return Math.abs(rounded) >= 1e9 ? rounded.toExponential() : String(rounded);
}

/** `got NaN from Inf / Inf`. Inside a function such as `expf`, only the line's own inputs mean much. */
function describe({ opcode, type, operands, inputs, result }: Operation): string {
  const shown = operands.map(formatNumber);
  const [a, b, c] = shown;
  const given = new Intl.ListFormat("en-GB").format(inputs.map(formatNumber));
  const got = `got ${formatNumber(result)} from`;
  if (operands.length === 0) return `${got} ${given}`;
  const formula =
    opcode === "cvt"
      ? `narrowing the ${TYPE_NAMES[type]} ${shown.join(" or ")}`
      : (FORMULAS[opcode]?.(a, b, c) ?? `${opcode}(${shown.join(", ")})`);
  const direct = operands.every((operand) => inputs.includes(operand));
  const explains = inputs.length > 0 && inputs.every(Number.isFinite) && !direct;
  return explains ? `${got} ${given}, at the step ${formula}` : `${got} ${formula}`;
}

function advice({ at, overflow }: NanFinding): string[] {
  if (overflow?.opcode === "ex2" && at.opcode === "div" && !at.operands.some(Number.isFinite))
    return ["An exponential overflowed. In a softmax, subtract the largest input from all of them first."];
  return [];
}

/** `target` says where the NaN went. */
export function nanWording(finding: NanFinding, kernel: string, target: string, sources: Sources): Wording {
  const { at, overflow, stored } = finding;
  const steps = overflow ? [overflow, { ...at, inputs: [] }] : [at];
  return {
    headline: `${kernel} computed a NaN, and wrote it to ${target}`,
    evidence: [
      ...new Set(steps.map(({ file, line }) => sources.quote(file, line))),
      ...steps.map((step) => `At line ${step.line}, ${who(step)} ${describe(step)}.`),
      `It was stored at line ${stored.line}, by ${who(stored)}.`,
    ],
    advice: advice(finding),
  };
}
