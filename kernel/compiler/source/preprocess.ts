import { MAIN_FILE } from "../types.ts";
import { holds } from "./conditions.ts";
import type { Includes } from "./includes.ts";
import { Macros } from "./macros.ts";
import { type Span, spell, type Token, tokenize, tokensOf } from "./tokens.ts";

export interface Directive {
  name: string;
  span: Span;
}

export interface Inclusion {
  /** As written, without quotes or brackets. */
  name: string;
  quoted: boolean;
  /** The source's own file that it means, if any. */
  file?: string;
  span: Span;
}

export interface Preprocessed {
  /** The code of the source and its own headers, as the compiler will see it. */
  tokens: Token[];
  directives: Directive[];
  inclusions: Inclusion[];
}

export interface Environment {
  /** `NAME` or `NAME=VALUE`. */
  defines: string[];
  undefines: string[];
  /** The source's own files that come before its text. */
  preIncludes: string[];
  /** Whether the toolkit has this header. */
  provides(name: string): boolean;
}

/** `pending` is an `#if` none of whose branches has been taken yet. */
type Branch = "taken" | "pending" | "done";

/**
 * NVRTC has no way to show its preprocessed text, so this makes it, to see through macros and conditions
 * when kernels and host code are looked for. The compiler still gets the text as written.
 */
export function preprocess(includes: Includes, environment: Environment): Preprocessed {
  const code: Preprocessed = { tokens: [], directives: [], inclusions: [] };
  const macros = new Macros();
  const once = new Set<string>();
  const open: string[] = [];

  function read(file: string): void {
    // A third entry means headers that include each other without guards, which the compiler reports.
    const reentered = open.filter((other) => other === file).length > 1;
    if (once.has(file) || reentered) return;
    open.push(file);
    const branches: Branch[] = [];
    for (const { directive, tokens } of tokenize(includes.texts.get(file) ?? "", file)) {
      const active = branches.every((branch) => branch === "taken");
      if (!directive) {
        if (active) for (const token of macros.expand(tokens)) code.tokens.push(token);
        continue;
      }
      const name = tokens[0]?.text ?? "";
      const rest = tokens.slice(1);
      code.directives.push({ name, span: directive });
      if (/^(if|el|endif)/.test(name)) {
        const undecided = name.startsWith("if") ? active : branches.pop() === "pending";
        if (name !== "endif")
          branches.push(undecided ? (test(name, rest, file) ? "taken" : "pending") : "done");
      } else if (active) obey(name, rest, directive);
    }
    open.pop();
  }

  function test(name: string, tokens: Token[], file: string): boolean {
    if (name === "else") return true;
    if (name.endsWith("def")) return macros.has(tokens[0]?.text) !== name.endsWith("ndef");
    const exists = (spelling: string): boolean =>
      includes.find(spelling, file) !== undefined || environment.provides(spelling.slice(1, -1));
    return holds(tokens, macros, exists);
  }

  function obey(name: string, tokens: Token[], span: Span): void {
    const actions: Record<string, () => unknown> = {
      define: () => macros.define(tokens),
      undef: () => macros.undefine(tokens[0]?.text),
      pragma: () => tokens[0]?.text === "once" && once.add(span.file),
      include: () => include(tokens, span),
    };
    if (Object.hasOwn(actions, name)) actions[name]();
  }

  function include(tokens: Token[], span: Span): void {
    const written = spell(tokens[0]?.kind === "word" ? macros.expand(tokens) : tokens);
    const spelling = /^("[^"]+"|<[^>]+>)/.exec(written)?.[0];
    if (!spelling) return;
    const file = includes.find(spelling, span.file);
    code.inclusions.push({ name: spelling.slice(1, -1), quoted: spelling.startsWith('"'), file, span });
    if (file !== undefined) read(file);
  }

  for (const macro of environment.defines)
    macros.define(tokensOf(macro.includes("=") ? macro.replace("=", " ") : `${macro} 1`));
  for (const name of environment.undefines) macros.undefine(name);
  for (const file of [...environment.preIncludes, MAIN_FILE]) read(file);
  return code;
}
