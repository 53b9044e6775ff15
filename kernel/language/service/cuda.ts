// Tab and Shift-Tab in CUDA C++. Loaded by the first of them.
import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import {
  type CppName,
  CppScope,
  openerOf,
  readNames,
  type Token,
  tokensOf,
  toolkitNames,
} from "../../compiler/index.ts";
import { plural } from "../../support/format.ts";
import type { MimeBundle } from "../../support/mime.ts";
import { locateCompiler } from "../../toolchain/index.ts";
import type { Completions } from "../types.ts";
import { continuing, wordBefore } from "./completion.ts";
import { helpBundle } from "./inspection.ts";

/** Of a cell, and of the headers that it includes together. Reading more would hold up the cells that wait. */
const MOST_CHARACTERS = 300_000;
const MOST_LINES = 16;
/** Looking for headers that are not there starts Python, so it is not done for every key. */
const SEARCH_AGAIN_MS = 10_000;

/** As JupyterLab knows them. */
const TYPES: Record<CppName["kind"], string> = {
  function: "function",
  variable: "variable",
  enumerator: "property",
  type: "class",
  macro: "constant",
  namespace: "module",
  keyword: "keyword",
};

function includeFolders(): string[] {
  try {
    return locateCompiler()?.includes ?? [];
  } catch {
    // Running a cell says what is wrong with the installation.
    return [];
  }
}

function fileText(path: string): string | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MOST_CHARACTERS ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

/** The indices of the words that Shift-Tab may mean: the one at the cursor, then the calls around it. */
function subjectsAt(tokens: Token[], cursor: number): number[] {
  const last = tokens.findLastIndex(({ span }) => span.start < cursor);
  const touching = [last + 1, last].find(
    (index) =>
      tokens[index]?.kind === "word" &&
      tokens[index].span.start <= cursor &&
      cursor <= tokens[index].span.end,
  );
  const opened = tokens[last]?.text === ")" ? [openerOf(tokens, last)] : [];
  for (let index = last; index >= 0 && !/^[;{}]$/.test(tokens[index].text); index--) {
    if (tokens[index].text === ")") index = openerOf(tokens, index);
    else if (/^(\(|<<<)$/.test(tokens[index].text)) opened.push(index);
  }
  const callees = opened.map((open) => {
    const before = tokens[open - 1]?.text;
    const launch =
      before === ">>>" ? tokens.findLastIndex(({ text }, index) => index < open && text === "<<<") : open;
    return (tokens[launch - 1]?.text === ">" ? openerOf(tokens, launch - 1) : launch) - 1;
  });
  return [touching ?? -1, ...callees].filter((index) => tokens[index]?.kind === "word");
}

function abridged(lines: string[], indent: string = ""): string[] {
  const more = lines.length - MOST_LINES;
  const shown = more > 0 ? [...lines.slice(0, MOST_LINES), `// and ${plural(more, "other")}`] : lines;
  return shown.map((line) => indent + line);
}

function heading(names: CppName[]): string {
  const { kind, declaration, members = [] } = names[0];
  const fields = new Set(
    members.filter((member) => member.kind === "variable").map((member) => `${member.declaration};`),
  );
  if (kind === "type" && fields.size > 0)
    return [`${declaration} {`, ...abridged([...fields], "  "), "}"].join("\n");
  return abridged([...new Set(names.map((one) => one.declaration || one.name))]).join("\n");
}

/** Knows the toolkit's names, and those of the cell and of the headers that it includes. */
export class CudaHelp {
  readonly #folder: string;
  readonly #headers: ReadonlyMap<string, string>;
  #toolkit: CppName[] = [];
  #searchAt = 0;

  /** `headers` are those of `%%cuda --header` cells. */
  constructor(folder: string, headers: ReadonlyMap<string, string>) {
    this.#folder = folder;
    this.#headers = headers;
  }

  complete(whole: string, end: number): Completions {
    const typed = wordBefore(whole, end);
    const start = end - typed.length;
    const from = Math.max(0, start - MOST_CHARACTERS);
    const before = whole.slice(from, start);
    // The word that is being typed must not run into the next line's declaration.
    const source = `${before};${whole.slice(end, from + MOST_CHARACTERS + typed.length)}`;
    const tokens = tokensOf(`${before}word`);
    // In a comment, a string or a number.
    if (tokens.at(-1)?.text !== "word" || /^\d/.test(typed)) return { matches: [], start, end };

    const { scope, own } = this.#scopeAt(source, before.length);
    const open = new Set([
      ...own.flatMap(({ kind, scope }) => (kind === "enumerator" ? [] : [scope])),
      ...(source.match(/(?<=using\s{1,9}namespace\s[\s\w:]{0,99}\b)\w+(?=\s*;)/g) ?? []),
    ]);
    const names = scope.candidatesAt(tokens, tokens.length - 1, (name) => open.has(name));
    const isQualified = /^(\.|->|::)$/.test(tokens.at(-2)?.text ?? "");
    const candidates = names.map(({ name, kind }) => ({
      text: name,
      type: isQualified && kind === "variable" ? "property" : TYPES[kind],
    }));
    const matches = continuing(candidates, typed);
    if (matches.length > 0 || typed === "") return { matches, start, end };
    // What is declared in a way that is not followed here is still among the cell's words.
    const words = tokensOf(source).filter(({ kind }) => kind === "word");
    return {
      matches: continuing(
        words.map(({ text }) => ({ text, type: "variable" })),
        typed,
      ),
      start,
      end,
    };
  }

  inspect(whole: string, at: number): MimeBundle | undefined {
    const from = Math.max(0, at - MOST_CHARACTERS / 2);
    const source = whole.slice(from, from + MOST_CHARACTERS);
    const tokens = tokensOf(source);
    const { scope } = this.#scopeAt(source, at - from);
    for (const index of subjectsAt(tokens, at - from)) {
      const names = scope.meaningOf(tokens, index);
      const doc = names.find((name) => name.doc)?.doc ?? "";
      if (names.length === 0 || (names[0].kind === "keyword" && doc === "")) continue;
      const lacking = names[0].declaration === "" && Number.isFinite(this.#searchAt);
      const note = lacking
        ? "\n\nSignatures come with CUDA's headers, which the first `%%cuda` cell installs."
        : "";
      return helpBundle(heading(names), (doc + note).trim(), "cpp");
    }
    return undefined;
  }

  #scopeAt(source: string, cursor: number): { scope: CppScope; own: CppName[] } {
    const names = readNames(source);
    const locals = names.filter(({ extent }) => extent && extent.start <= cursor && cursor < extent.end);
    // The innermost hides the others, and of two in one block, the last before the cursor does.
    const nearness = ({ extent, offset = 0 }: CppName): number =>
      (extent?.start ?? 0) * MOST_CHARACTERS + (offset <= cursor ? offset : 0);
    locals.sort((a, b) => nearness(b) - nearness(a));
    const outer = [names, ...this.#included(source).map((text) => readNames(text))]
      .flat()
      .filter(({ extent }) => !extent);
    const own = [...locals, ...outer];
    return { scope: new CppScope([...own, ...this.#toolkitNames()]), own };
  }

  /** The texts of the user's own headers, at any depth. */
  #included(source: string): string[] {
    const texts = new Map([["", source]]);
    let room = MOST_CHARACTERS;
    for (const text of texts.values()) {
      for (const [, name] of text.matchAll(/^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)/gm)) {
        const header = texts.has(name)
          ? undefined
          : (this.#headers.get(name) ?? fileText(resolve(this.#folder, name)));
        if (header === undefined || header.length > room) continue;
        texts.set(name, header);
        room -= header.length;
      }
    }
    return [...texts.values()].slice(1);
  }

  #toolkitNames(): CppName[] {
    if (Date.now() < this.#searchAt) return this.#toolkit;
    const folders = includeFolders();
    this.#toolkit = toolkitNames(folders).sort((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
    this.#searchAt = folders.length > 0 ? Number.POSITIVE_INFINITY : Date.now() + SEARCH_AGAIN_MS;
    return this.#toolkit;
  }
}
