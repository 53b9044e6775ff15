import { type Checker, type CompletionEntry, CompletionItemKind, SymbolFlags } from "typescript/async";
import { groupBy } from "../../support/lists.ts";
import { PROFILE_NAMES } from "../../support/profile-names.ts";
import type { Completions } from "../types.ts";
import type { OpenCell } from "./workspace.ts";

const TYPES: Partial<Record<CompletionItemKind, string>> = {
  [CompletionItemKind.Method]: "function",
  [CompletionItemKind.Function]: "function",
  [CompletionItemKind.Field]: "property",
  [CompletionItemKind.Property]: "property",
  [CompletionItemKind.EnumMember]: "property",
  [CompletionItemKind.Class]: "class",
  [CompletionItemKind.Interface]: "interface",
  [CompletionItemKind.Enum]: "enum",
  [CompletionItemKind.Module]: "module",
  [CompletionItemKind.Keyword]: "keyword",
  [CompletionItemKind.File]: "path",
  [CompletionItemKind.Folder]: "path",
};

const ALIASED_TYPES: [SymbolFlags, string][] = [
  [SymbolFlags.Function, "function"],
  [SymbolFlags.Class, "class"],
  [SymbolFlags.Variable, "variable"],
  [SymbolFlags.Enum, "enum"],
  [SymbolFlags.Module, "module"],
  [SymbolFlags.Type, "interface"],
];

const OF_EVERY_FUNCTION = /^(apply|arguments|bind|call|caller|length|name|prototype|toString)$/;

/** The part of a name that stands before the cursor. */
export function wordBefore(source: string, cursor: number): string {
  const line = source.slice(Math.max(0, cursor - 200), cursor);
  return /[\p{ID_Continue}$#]*$/u.exec(line)?.[0] ?? "";
}

/** The candidates that continue `typed`: in its case if any do, else in any case. */
export function continuing<Candidate extends { text: string }>(
  candidates: Candidate[],
  typed: string,
): Candidate[] {
  const distinct = Array.from(groupBy(candidates, ({ text }) => text).values(), ([first]) => first);
  const exact = distinct.filter(({ text }) => text.startsWith(typed));
  return exact.length > 0
    ? exact
    : distinct.filter(({ text }) => text.toLowerCase().startsWith(typed.toLowerCase()));
}

export function completeFrom(words: string[], type: string, typed: string, cursor: number): Completions {
  const candidates = words.map((text) => ({ text, type }));
  return { matches: continuing(candidates, typed), start: cursor - typed.length, end: cursor };
}

/** `line` is a magic's line up to the cursor. */
export function completeArgument(usage: string, line: string, cursor: number): Completions {
  const choices = usage.match(/--[a-z-]+|(?<=\| )[a-z]+:?|[a-z]+(?= \|)/g) ?? [];
  const typed = /(?<!\S)\S*$/.exec(line)?.[0] ?? "";
  const isProfile = choices.some((choice) => choice === "sim:" && typed.startsWith(choice));
  return completeFrom(
    isProfile ? PROFILE_NAMES.map((name) => `sim:${name}`) : choices,
    "keyword",
    typed,
    cursor,
  );
}

/** TypeScript calls every imported or re-exported name a variable, which is all of `cuda` and of earlier cells. */
async function typeOf(checker: Checker, { kind, symbol }: CompletionEntry): Promise<string> {
  if (!symbol || !(symbol.flags & SymbolFlags.Alias)) return (kind && TYPES[kind]) ?? "variable";
  const { flags } = await checker.getAliasedSymbol(symbol);
  return ALIASED_TYPES.find(([wanted]) => flags & wanted)?.[1] ?? "variable";
}

/** What every function has would bury the methods of one such as `display`. It shows once nothing else fits. */
function withoutFunctionMembers<Candidate extends { text: string }>(
  matches: Candidate[],
  all: Candidate[],
): Candidate[] {
  const isFunction = ["apply", "bind", "call"].every((name) => all.some(({ text }) => text === name));
  const own = isFunction ? matches.filter(({ text }) => !OF_EVERY_FUNCTION.test(text)) : matches;
  return own.length > 0 ? own : matches;
}

/** `source` starts at `offset` of the open file. */
export async function completeTypeScript(
  { project, file }: OpenCell,
  offset: number,
  source: string,
  cursor: number,
): Promise<Completions> {
  const found = await project.languageService.getCompletionsAtPosition(file, offset + cursor, {
    includeSymbol: true,
  });
  const order = ({ sortText = "", name }: CompletionEntry): string => `${sortText} ${name}`;
  const candidates = (found?.entries ?? [])
    // Neither `[Symbol.dispose]`, which cannot follow a dot, nor the files that stand for cells.
    .filter(({ name, insertText = name }) => !insertText.startsWith("["))
    .sort((a, b) => (order(a) < order(b) ? -1 : 1))
    .map((entry) => ({ text: entry.name.replace(/\?$/, ""), entry }));

  // Inside a string, a candidate such as `node:fs` continues more than a word.
  const quoted = /["']([^"'\s]+)$/.exec(source.slice(0, cursor))?.[1];
  const typed =
    quoted && candidates.some(({ text }) => text.startsWith(quoted)) ? quoted : wordBefore(source, cursor);
  const matches = withoutFunctionMembers(continuing(candidates, typed), candidates).map(
    async ({ text, entry }) => ({
      text,
      type: await typeOf(project.checker, entry),
    }),
  );
  return { matches: await Promise.all(matches), start: cursor - typed.length, end: cursor };
}
