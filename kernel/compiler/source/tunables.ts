// Finds what `kernel.with` can give another value. It reads the texts as written, in every branch of their conditions,
// since a new value may change which branches are taken.
import { groupBy } from "../../support/lists.ts";
import { definitionOf, macroIn, type Options } from "../options.ts";
import { splitList } from "./split.ts";
import { type Segment, type Span, spell, type Token, tokenize, tokensOf } from "./tokens.ts";
import type { Unit } from "./unit.ts";

/** One place that gives a name its value. */
export interface Definition {
  /** A macro's whole directive, or a constant's initializer. Absent for a `-D` option. */
  span?: Span;
  line: number;
  value: string;
  /** Of a macro that takes arguments: `(a, b)`. */
  parameters?: string;
}

export interface Tunable {
  name: string;
  /** A constant is a `constexpr` or `const` variable whose value the compiler knows, or a type's alias. */
  kind: "macro" | "constant";
  definitions: Definition[];
  /** Whether its value must come from a `-D` option, as no `#define` of it takes effect. */
  needsOption: boolean;
  /** Whether the source asks only if it is defined, and never for its value. */
  isFlag: boolean;
}

/** Plain data: it survives JSON. */
export interface Tunables {
  all: Tunable[];
  /** Every other name in the source. */
  others: string[];
  files: Record<string, string>;
}

type Named = Definition & { name: string };

const ASKS_IF_DEFINED = /^((el)?ifn?def|defined)$/;
/** The words that a constant expression may have, besides macros and other constants. */
const CONSTANT_WORDS = /^(true|false|sizeof|unsigned|char|short|int|long|float|double|size_t|static_cast)$/;

function wordsIn(tokens: Token[]): string[] {
  return tokens.filter(({ kind }) => kind === "word").map(({ text }) => text);
}

function spanOver(first: Span, tokens: Token[]): Span {
  return { ...first, end: (tokens.at(-1) as Token).span.end };
}

/** Takes what follows `#define`. */
function macroFrom(tokens: Token[]): Named {
  const [name, next] = tokens;
  const close = next?.text === "(" && !next.spaced ? tokens.findIndex(({ text }) => text === ")") : 0;
  const value = spell(tokens.slice(Math.max(close, 0) + 1));
  const parameters = close > 0 ? spell(tokens.slice(1, close + 1)) : undefined;
  return { name: name?.text ?? "", line: 0, value, parameters };
}

/** The names that a directive asks about with `#ifdef` or `defined`, and those whose value it may read. */
function namesInDirective(tokens: Token[]): { asked: string[]; read: string[] } {
  const words = wordsIn(tokens);
  const isAsked = (_: string, index: number): boolean => ASKS_IF_DEFINED.test(words[index - 1] ?? "");
  const first = /^(define|undef)$/.test(words[0]) ? 2 : 1;
  const read = words.filter((word, index) => index >= first && !isAsked(word, index) && word !== "defined");
  return { asked: words.filter(isAsked), read: /^(include|error|warning)$/.test(words[0]) ? [] : read };
}

/** The runs of tokens that end with a semicolon, from the brace or semicolon before. */
function* statementsIn(tokens: Token[]): Generator<Token[]> {
  let start = 0;
  for (const [index, { text }] of tokens.entries()) {
    if (text === ";") yield tokens.slice(start, index);
    if (text === ";" || text === "{" || text === "}") start = index + 1;
  }
}

/** The names that a statement declares as constants or aliases, each with its initializer. */
function declaredIn(statement: Token[]): { name: Token; initializer: Token[]; isCertain: boolean }[] {
  if (
    statement[0]?.text === "typedef" &&
    statement.length > 2 &&
    statement.every(({ kind, text }) => kind === "word" || text === "::")
  )
    return [{ name: statement.at(-1) as Token, initializer: statement.slice(1, -1), isCertain: true }];
  const end = statement.findIndex(({ text }) => text === "=");
  const head = statement.slice(0, Math.max(end, 0)).map(({ text }) => text);
  const isCertain = head.includes("constexpr") || head[0] === "using";
  if (!(isCertain || head.includes("const")) || head.some((text) => /^([(*&[]|template)$/.test(text)))
    return [];
  return splitList(statement.slice(end - 1)).flatMap(([name, equals, ...initializer]) =>
    name.kind === "word" && equals?.text === "=" && initializer.length > 0
      ? { name, initializer, isCertain }
      : [],
  );
}

/** Those of host code are left out, since no kernel would change with them. */
function constantsIn(code: Segment[], unit: Unit, macros: Set<string>): Named[] {
  const keyOf = ({ span }: Token): string => `${span.start} ${span.file}`;
  const onHost = new Set(unit.host.omitted().flatMap((run) => run.map(keyOf)));
  const declared = code
    .flatMap(({ tokens }) => [...statementsIn(tokens)].flatMap(declaredIn))
    .filter(({ name }) => !onHost.has(keyOf(name)));
  const known = new Set(macros);
  const isKnown = (word: string): boolean => known.has(word) || CONSTANT_WORDS.test(word);
  // Headers come after the file that includes them, and so does what they declare.
  const inHeaders = declared.filter(({ name }) => name.span.file !== code[0]?.tokens[0]?.span.file);
  const constants = new Set<(typeof declared)[number]>();
  for (const one of [...inHeaders, ...declared]) {
    if (!one.isCertain && !wordsIn(one.initializer).every(isKnown)) continue;
    known.add(one.name.text);
    constants.add(one);
  }
  return [...constants].map(({ name, initializer }) => ({
    name: name.text,
    span: spanOver(initializer[0].span, initializer),
    line: unit.lineOf(name),
    value: spell(initializer),
  }));
}

export function tunablesIn(unit: Unit, options: Options): Tunables {
  const segments = Object.entries(unit.files).flatMap(([file, text]) => tokenize(text, file));
  const code = segments.filter(({ directive }) => !directive);
  const directives = segments.filter(({ directive }) => directive);
  const inDirectives = directives.map(({ tokens }) => namesInDirective(tokens));
  const asked = new Set(inDirectives.flatMap((each) => each.asked));
  const read = new Set([
    ...code.flatMap(({ tokens }) => wordsIn(tokens)),
    ...inDirectives.flatMap((each) => each.read),
  ]);
  const defined = groupBy<string, Named>(
    [
      ...options.defines.map((macro) => macroFrom(tokensOf(definitionOf(macro)))),
      ...directives
        .filter(({ tokens }) => tokens[0]?.text === "define" && tokens.length > 1)
        .map(({ directive, tokens }) => ({
          ...macroFrom(tokens.slice(1)),
          span: spanOver(directive as Span, tokens),
          line: unit.lineOf(tokens[0]),
        })),
    ],
    ({ name }) => name,
  );
  // A name that is read, and that the compiler has never seen, can only be a macro that is yet to be defined.
  const compiled = new Set(wordsIn(unit.code.tokens));
  const conditions = directives.filter(({ tokens }) => /^(el)?if$/.test(tokens[0]?.text));
  const tested = conditions.flatMap(({ tokens }) => namesInDirective(tokens).read);
  const macros = new Set([...defined.keys(), ...asked, ...tested]);
  const constants = groupBy(constantsIn(code, unit, macros), ({ name }) => name);
  for (const name of read)
    if (!compiled.has(name) && !constants.has(name) && /^[A-Z][A-Z\d_]*$/.test(name)) macros.add(name);

  const given = new Set(options.defines.map(macroIn));
  const takesEffect = ({ span }: Definition): boolean =>
    span !== undefined &&
    !unit.code.skipped.some(
      ({ file, start, end }) => file === span.file && start <= span.start && span.start < end,
    );
  const all = [
    ...[...macros].map((name): Tunable => {
      const definitions = defined.get(name) ?? [];
      const needsOption = given.has(name) || !definitions.some(takesEffect);
      return { name, kind: "macro", definitions, needsOption, isFlag: asked.has(name) && !read.has(name) };
    }),
    ...[...constants]
      .filter(([name]) => !macros.has(name))
      .map(
        ([name, definitions]): Tunable => ({
          name,
          kind: "constant",
          definitions,
          needsOption: false,
          isFlag: false,
        }),
      ),
  ];
  return {
    all,
    others: [...read].filter((name) => !macros.has(name) && !constants.has(name)),
    files: unit.files,
  };
}
