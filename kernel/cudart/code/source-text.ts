// Line information says where a call is, but not what its arguments are called. This reads that from the
// text. It is no parser: where the text is not plain, it gives nothing.
import { escapeRegExp } from "../../support/format.ts";

const NOT_CODE = /\/\/.*|\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|^[ \t]*#(?:\\\n|.)*/gm;
const C_CAST = /^\([\w\s:<>]+[*&][\s*&]*(?:const\s*)?\)\s*(?=\S)/;
const NAMED_CAST = /^\w+_cast\s*<[^()]*>\s*(?=\()/;
const VARIABLE = /^[A-Za-z_]\w*(?:(?:\.|->|::)\w+|\[[^[\]]*\])*$/;
/** How far a statement is looked for around a call. */
const REACH = 2000;

/** A call as it is written. */
export interface WrittenCall {
  /** The function's name. */
  callee: string;
  args: string[];
  /** Its statement, up to the function's name. */
  before: string;
}

/** The index after the bracket that closes the one at `open`, and the commas directly inside. */
function scanBrackets(code: string, open: number): { end: number; commas: number[] } {
  const commas: number[] = [];
  let depth = 0;
  for (let at = open; at < code.length; at++) {
    if ("([{".includes(code[at])) depth++;
    else if (code[at] === "," && depth === 1) commas.push(at);
    else if (")]}".includes(code[at]) && --depth === 0) return { end: at + 1, commas };
  }
  return { end: code.length, commas };
}

function listAt(code: string, open: number): { items: string[]; end: number } {
  const { end, commas } = scanBrackets(code, open);
  const cuts = [open, ...commas, end - 1];
  return {
    items: cuts.slice(1).map((cut, i) =>
      code
        .slice(cuts[i] + 1, cut)
        .trim()
        .replace(/\s+/g, " "),
    ),
    end,
  };
}

/** `d_x` for `(void **)&d_x`, `d_x + 4` or `d_x.data()`. Undefined for what is not one variable. */
export function variableIn(expression: string): string | undefined {
  let text = expression.trim();
  for (let earlier = ""; text !== earlier; ) {
    earlier = text;
    text = text
      .replace(C_CAST, "")
      .replace(NAMED_CAST, "")
      .replace(/^[&*]\s*|\.(data|get)\(\)$/, "");
    if (text[0] === "(" && scanBrackets(text, 0).end === text.length) text = text.slice(1, -1).trim();
  }
  return VARIABLE.test(text) && !/^(nullptr|NULL)$/.test(text) ? text : undefined;
}

/** Blanks comments, strings and directives, and keeps every offset. */
export function withoutComments(text: string): string {
  return text.replace(NOT_CODE, (found) => found.replace(/[^\n]/g, " "));
}

/** One source file, without its comments, strings and directives. */
export class SourceText {
  readonly #code: string;
  readonly #lineStarts: number[];

  constructor(text: string) {
    this.#code = withoutComments(text);
    this.#lineStarts = [0, ...[...this.#code.matchAll(/\n/g)].map(({ index }) => index + 1)];
  }

  line(line: number): string {
    return this.#code.slice(this.#lineStarts[line - 1] ?? this.#code.length, this.#lineStarts[line]);
  }

  /** The calls whose statements touch a line. `callee` is a pattern for what comes before the bracket. */
  callsAt(line: number, callee: string): WrittenCall[] {
    const code = this.#code;
    const [from = code.length, to = code.length] = [this.#lineStarts[line - 1], this.#lineStarts[line]];
    const first = Math.max(from - REACH, 0);
    return [...code.slice(first, to + REACH).matchAll(new RegExp(`${callee}\\s*\\(`, "g"))].flatMap(
      (match) => {
        const at = first + match.index;
        const { items, end } = listAt(code, at + match[0].length - 1);
        const before = /[^;{}]*$/.exec(code.slice(Math.max(at - REACH, 0), at))?.[0].trimStart() ?? "";
        const after = /^[\s)]*\)/.exec(code.slice(end, end + REACH))?.[0] ?? "";
        return at - before.length < to && end + after.length > from
          ? { callee: /^\w*/.exec(match[0])?.[0] ?? "", args: items, before }
          : [];
      },
    );
  }

  /** The function of that name that a line is in: its parameters' names, and its text from that line on. */
  functionAt(line: number, name: string): { parameters: string[]; rest: string } | undefined {
    const code = this.#code;
    const at = this.#lineStarts[line] ?? code.length;
    const heads = [...code.slice(0, at).matchAll(new RegExp(`\\b${escapeRegExp(name)}\\s*\\(`, "g"))];
    for (const { index, 0: head } of heads.reverse()) {
      const { items, end } = listAt(code, index + head.length - 1);
      const opening = /^[^;{]*\{/.exec(code.slice(end, end + REACH));
      const close = opening ? scanBrackets(code, end + opening[0].length - 1).end : 0;
      if (close <= this.#lineStarts[line - 1]) continue;
      const parameters = items.map((item) => /(\w+)\s*(\[.*|=.*)?$/.exec(item)?.[1] ?? "");
      return { parameters, rest: code.slice(this.#lineStarts[line - 1], close) };
    }
    return undefined;
  }

  /** Whether a pointer may have been moved back, out of its allocation, as in `p - 1` for indices from 1. */
  subtracts(expression: string): boolean {
    const minus = /-(?!>)/;
    const name = variableIn(expression)?.replace(/\[.*/, "");
    if (!name || /^&/.test(expression)) return minus.test(expression);
    const assignments = this.#code.matchAll(
      new RegExp(`\\b${escapeRegExp(name)}(?:\\[[^\\]]*\\])*\\s*(-=|--|=(?!=)[^;,]*)`, "g"),
    );
    return [...assignments].some(([, value]) => minus.test(value.replace(/\w\s*\(.*/s, "")));
  }
}
