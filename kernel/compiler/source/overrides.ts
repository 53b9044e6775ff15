// Gives macros and constants other values by rewriting their definitions where they stand. A `-D` option would lose to
// a `#define` in the source, and would be seen by the toolkit's headers too.
import { groupBy } from "../../support/lists.ts";
import { show } from "../../support/validate.ts";
import { MAIN_FILE, type Source } from "../types.ts";
import { applyEdits, type Edit } from "./edits.ts";
import { tokensOf } from "./tokens.ts";
import type { Definition, Tunable, Tunables } from "./tunables.ts";

/** A string is C++, such as `"double"`. */
export type MacroValue = number | bigint | boolean | string;

const FLOAT_LITERAL = /^\(?-?(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[+-]?\d+)?(f?)\)?$/i;
const INTEGER_LITERAL = /^\(?(?:\d+|0x[\da-f]+)([ul]*)\)?$/i;
/** What would reach past the definition, into the code after it. */
const SPILLS_OVER = /[\n\r\0]|\/[/*]|\\\s*$/;

/** Throws for what cannot stand in a definition. */
export function requireMacroValue(value: unknown, name: string): MacroValue {
  if (typeof value === "string" && SPILLS_OVER.test(value))
    throw new TypeError(`${name} must be one line of C++ without comments, but is ${show(value)}`);
  if (["string", "boolean", "bigint"].includes(typeof value) || Number.isFinite(value))
    return value as MacroValue;
  throw new TypeError(
    `${name} must be a finite number, a boolean or a string such as "double", but is ${show(value)}`,
  );
}

/** A number is written like the literal that it replaces, so that `0.5f` does not become a double, or an int. */
function literalLike(old: string, value: number | bigint): string {
  const text = String(value);
  const isWhole = /^-?\d+$/.test(text);
  const float = FLOAT_LITERAL.exec(old);
  if (float) return `${text}${isWhole ? ".0" : ""}${float[1]}`;
  return isWhole && value >= 0 ? text + (INTEGER_LITERAL.exec(old)?.[1] ?? "") : text;
}

function spelled(value: MacroValue, { kind }: Tunable, old: string): string {
  if (typeof value === "string") return value;
  if (typeof value === "boolean") return String(kind === "macro" ? Number(value) : value);
  return literalLike(old, value);
}

/** A macro keeps its parameters, unless it becomes the name of a function, as `OP(a, b)` becomes `fmaxf`. */
function macroAs(
  value: MacroValue,
  tunable: Tunable,
  { value: old = "", parameters = "" }: Partial<Definition>,
): [head: string, body: string] {
  const body = spelled(value, tunable, old);
  const isName = /^[A-Za-z_][\w:]*$/.test(body) && !tokensOf(parameters).some(({ text }) => text === body);
  return [tunable.name + (isName ? "" : parameters), body];
}

/** Two constants of one name, in different functions or classes, are one thing only if they are equal. */
function requireOneMeaning({ name, definitions }: Tunable): void {
  const [first] = definitions;
  const other = definitions.find(({ value }) => value !== first.value);
  if (!other) return;
  throw new TypeError(
    `The source has several constants named \`${name}\`: ${first.value} at line ${first.line}, and ${other.value} at line ${other.line}\n` +
      "  Give the one that is to change a name of its own.",
  );
}

/** A source with these values, whose names must all be among its tunables. */
export function withValues(
  source: Source,
  { all, files }: Tunables,
  values: ReadonlyMap<string, MacroValue>,
): Source {
  const edits: Edit[] = [];
  const defines: [string, string | null][] = [];
  for (const tunable of all) {
    const { name, kind, definitions, needsOption, isFlag } = tunable;
    const value = values.get(name);
    if (value === undefined) continue;
    if (kind === "constant") requireOneMeaning(tunable);
    const isOff = isFlag && (value === false || value === 0);
    const textFor = (definition: Definition): string => {
      if (kind === "constant") return spelled(value, tunable, definition.value);
      return isOff ? `#undef ${name}` : `#define ${macroAs(value, tunable, definition).join(" ")}`;
    };
    for (const definition of definitions)
      if (definition.span) edits.push({ ...definition.span, text: textFor(definition) });
    if (needsOption)
      defines.push([name, isOff ? null : macroAs(value, tunable, definitions[0] ?? {}).join("=")]);
  }
  const edited = [...groupBy(edits, ({ file }) => file)].map(([file, own]) => [
    file,
    applyEdits(files[file], own),
  ]);
  const { [MAIN_FILE]: text = source.text, ...headers } = Object.fromEntries(edited);
  return { ...source, text, overrides: { files: headers, defines: Object.fromEntries(defines) } };
}
