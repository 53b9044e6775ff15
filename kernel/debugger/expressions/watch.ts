import { escapeRegExp } from "../../support/format.ts";
import type { Evaluation, Index3 } from "../model.ts";
import type { Line } from "../threads/line.ts";
import type { DebugInfo } from "../variables/debug-info.ts";
import { type Datum, MOST_ELEMENTS } from "../variables/memory.ts";
import { type CppType, numberType, pointerType, typeNamed, VOID } from "../variables/types.ts";
import { convert, truth } from "./arithmetic.ts";
import { ExpressionError } from "./error.ts";
import { datumOf, Evaluator } from "./evaluator.ts";
import { type Node, parseExpression } from "./parser.ts";

/** The launch that an expression is about. */
interface Geometry {
  grid: readonly number[];
  block: readonly number[];
}

const CONSTANTS = new Map<string, () => Datum>([
  ["true", () => datumOf(truth(true))],
  ["false", () => datumOf(truth(false))],
  ["nullptr", () => ({ type: pointerType(VOID), bytes: new Uint8Array(8) })],
  ["NULL", () => ({ type: pointerType(VOID), bytes: new Uint8Array(8) })],
  ["warpSize", () => datumOf(convert(32, numberType("int32")))],
  ["INFINITY", () => datumOf(convert(Infinity, numberType("float32")))],
]);

function vector(name: string, parts: readonly number[]): Datum {
  return { type: typeNamed(name) as CppType, bytes: new Uint8Array(Uint32Array.from(parts).buffer) };
}

/** Only one that is defined once, and not under `#ifndef`, is sure to have had that meaning. */
function macroIn({ sources }: DebugInfo, name: string): string | undefined {
  const text = Object.values(sources).join("\n");
  const directives = [
    ...text.matchAll(
      new RegExp(`^[ \\t]*#[ \\t]*(define|ifndef|undef)[ \\t]+${escapeRegExp(name)}\\b(.*)`, "gm"),
    ),
  ];
  const [, directive, body] = directives.length === 1 ? directives[0] : [];
  return directive === "define" && /^\s/.test(body) ? body : undefined;
}

function enumerator(info: DebugInfo, name: string): Datum | undefined {
  for (const type of info.declaredTypes())
    if (type.kind === "scalar" && Object.hasOwn(type.enumerators ?? {}, name))
      return datumOf(convert(type.enumerators?.[name] as number, type));
  return undefined;
}

/** An expression that a user typed, to evaluate on any thread's line. Its methods throw `ExpressionError`. */
export class Watch {
  readonly text: string;
  readonly #launch: Geometry;
  #node: Node | undefined;

  constructor(text: string, launch: Geometry) {
    this.text = text;
    this.#launch = launch;
  }

  /** An array of more than `most` elements is given as a pointer. */
  evaluate(line: Line, block: Index3, thread: Index3, most: number = MOST_ELEMENTS): Evaluation {
    const evaluator = this.#evaluator(line, block, thread);
    const datum = evaluator.evaluate(this.#parse(line));
    const value = line.memory.holds(datum) ? line.memory.valueOf(datum, most) : undefined;
    if (value === undefined) throw evaluator.missing(datum);
    return { value, type: datum.type.name };
  }

  holds(line: Line, block: Index3, thread: Index3): boolean {
    return this.#evaluator(line, block, thread).holds(this.#parse(line));
  }

  #parse(line: Line): Node {
    const { info } = line.memory.block;
    this.#node ??= parseExpression(this.text, {
      macro: (name) => macroIn(info, name),
      type: (name) => info.declaredTypes().find((type) => type.name === name),
    });
    return this.#node;
  }

  #evaluator(line: Line, block: Index3, thread: Index3): Evaluator {
    const { memory } = line;
    const { info } = memory.block;
    const names = line.names();
    const builtins = new Map<string, () => Datum>([
      ["threadIdx", () => vector("uint3", thread)],
      ["blockIdx", () => vector("uint3", block)],
      ["blockDim", () => vector("dim3", this.#launch.block)],
      ["gridDim", () => vector("dim3", this.#launch.grid)],
    ]);
    const global = (name: string): Datum | undefined => {
      const { symbol, type } = info.globals.get(name) ?? {};
      const address = symbol === undefined ? undefined : memory.addressOf(symbol);
      return address === undefined || !type ? undefined : { type, address };
    };
    return new Evaluator(memory, (name) => {
      const named = names.get(name);
      if (named && !named.datum) throw new ExpressionError(`${name} has no value yet`, "value");
      const datum =
        named?.datum ??
        (builtins.get(name) ?? CONSTANTS.get(name))?.() ??
        global(name) ??
        enumerator(info, name);
      if (datum) return datum;
      const others = names.size > 0 ? ` It has ${[...names.keys()].join(", ")}.` : "";
      throw new ExpressionError(
        `Line ${line.place.line} has no variable \`${name}\` in scope.${others}`,
        "name",
      );
    });
  }
}
