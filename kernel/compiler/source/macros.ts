import { CompileError } from "../diagnostics.ts";
import { spell, type Token, tokensOf } from "./tokens.ts";

interface Macro {
  /** Absent for an object-like macro. */
  parameters?: string[];
  variadic: boolean;
  body: Token[];
}

interface Call {
  args: Token[][];
  /** The closing parenthesis. */
  last: Token;
}

/** Far more than any real source expands to, and little enough to stop a runaway macro in about a second. */
const MAX_EXPANDED_TOKENS = 5_000_000;

/** The macros in force, and their expansion. */
export class Macros {
  readonly #macros = new Map<string, Macro>();
  #expanded = 0;

  has(name: string): boolean {
    return this.#macros.has(name);
  }

  undefine(name: string): void {
    this.#macros.delete(name);
  }

  /** Takes what follows `#define`. */
  define([name, ...rest]: Token[]): void {
    if (!name) return;
    if (rest[0]?.text !== "(" || rest[0].spaced) {
      this.#macros.set(name.text, { variadic: false, body: rest });
      return;
    }
    const close = rest.findIndex(({ text }) => text === ")");
    const list = rest.slice(1, close);
    const parameters = list.filter(({ kind }) => kind === "word").map(({ text }) => text);
    const variadic = list.at(-1)?.text === "...";
    if (variadic && list.at(-2)?.kind !== "word") parameters.push("__VA_ARGS__");
    this.#macros.set(name.text, { parameters, variadic, body: rest.slice(close + 1) });
  }

  expand(tokens: readonly Token[]): Token[] {
    const output: Token[] = [];
    const stack = tokens.toReversed();
    for (let token = stack.pop(); token; token = stack.pop()) {
      const macro = token.hidden?.has(token.text) ? undefined : this.#macros.get(token.text);
      const call = macro?.parameters ? takeCall(stack, macro) : undefined;
      if (!macro || (macro.parameters && !call)) {
        output.push(token);
        continue;
      }
      const span = token.hidden ? token.span : { ...token.span };
      if (call?.last.span.file === span.file) span.end = Math.max(span.end, call.last.span.end);
      const hidden = new Set(token.hidden).add(token.text);
      const replacement = this.#substitute(macro, call?.args ?? []);
      this.#expanded += replacement.length;
      if (this.#expanded > MAX_EXPANDED_TOKENS)
        throw CompileError.of(`The macro ${token.text} expands without end`);
      for (let index = replacement.length - 1; index >= 0; index--) {
        const made = replacement[index];
        const spaced = index === 0 ? token.spaced : made.spaced;
        stack.push({
          ...made,
          spaced,
          span,
          hidden: made.hidden ? new Set([...made.hidden, ...hidden]) : hidden,
        });
      }
    }
    return output;
  }

  #substitute({ parameters = [], body }: Macro, args: Token[][]): Token[] {
    const argumentOf = (token: Token | undefined): Token[] | undefined => {
      const position = parameters.indexOf(token?.text ?? "");
      return position < 0 ? undefined : (args[position] ?? []);
    };
    const output: Token[] = [];
    let leftIsEmpty = false;
    for (const [index, token] of body.entries()) {
      const before = body[index - 1]?.text;
      if (token.text === "##" || (token.text === "#" && argumentOf(body[index + 1]))) continue;
      const argument = argumentOf(token);
      let piece = argument ?? [token];
      if (argument && before === "#") piece = tokensOf(JSON.stringify(spell(argument)));
      else if (argument && before !== "##" && body[index + 1]?.text !== "##") piece = this.expand(argument);
      if (argument && piece.length > 0) piece = piece.with(0, { ...piece[0], spaced: token.spaced });
      const pasted: boolean = before === "##" && !leftIsEmpty;
      if (pasted) piece = paste(output.pop(), piece);
      leftIsEmpty = piece.length === 0 && !pasted;
      for (const made of piece) output.push(made);
    }
    return output;
  }
}

function paste(left: Token | undefined, right: Token[]): Token[] {
  if (!left) return right;
  // `, ##__VA_ARGS__` loses its comma when there are no arguments.
  if (right.length === 0) return left.text === "," ? [] : [left];
  const [first, ...more] = tokensOf(left.text + right[0].text);
  return first ? [{ ...first, spaced: left.spaced }, ...more, ...right.slice(1)] : [left, ...right];
}

/** Takes a call's arguments off the stack, whose top is the next token. Leaves it as it is if none follow. */
function takeCall(stack: Token[], { parameters = [], variadic }: Macro): Call | undefined {
  if (stack.at(-1)?.text !== "(") return undefined;
  const args: Token[][] = [[]];
  let depth = 1;
  for (let index = stack.length - 2; index >= 0; index--) {
    const token = stack[index];
    if (token.text === "(") depth++;
    if (token.text === ")" && --depth === 0) {
      stack.length = index;
      return { args, last: token };
    }
    const isRest = variadic && args.length === parameters.length;
    if (token.text === "," && depth === 1 && !isRest) args.push([]);
    else args[args.length - 1].push(token);
  }
  return undefined;
}
