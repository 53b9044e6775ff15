import { groupBy } from "../../support/lists.ts";
import { privateName } from "./predefined.ts";
import type { Directive, Inclusion, Preprocessed } from "./preprocess.ts";
import { replaceLexemes, type Span, type Token } from "./tokens.ts";

/** The name that an `#include` should use instead, if any. */
export type Rename = (inclusion: Inclusion) => string | undefined;

export interface Edit extends Span {
  text: string;
}

/** A source's files without the `omitted` runs of tokens, with some tokens replaced, and with every line's number kept. */
export function renderFiles(
  files: Map<string, string>,
  code: Preprocessed,
  omitted: Token[][],
  replacements: Map<Token, string>,
  rename: Rename,
): Map<string, string> {
  const byFile = <T extends Span>(spans: T[]): Map<string, T[]> => groupBy(spans, ({ file }) => file);
  const blanks = byFile(omitted.flatMap(extentsOf));
  const directives = byFile(code.directives.filter(isKept).map(({ span }) => span));
  const edits = byFile([...codeEdits(code, omitted, replacements), ...includeEdits(code, rename)]);
  return new Map(
    [...files].map(([file, text]) => {
      const blanked = blankOut(text, blanks.get(file) ?? [], directives.get(file) ?? []);
      return [file, applyEdits(blanked, edits.get(file) ?? [])];
    }),
  );
}

/** A pragma belongs to the statement after it; any other directive has its effect wherever it stands. */
function isKept({ name }: Directive): boolean {
  return name !== "pragma";
}

/** The part of each file that a run of tokens covers. */
function extentsOf(run: Token[]): Span[] {
  const extents = new Map<string, Span>();
  for (const { span } of run) {
    const extent = extents.get(span.file);
    if (extent) extent.end = span.end;
    else extents.set(span.file, { ...span });
  }
  return [...extents.values()];
}

const SPACE = 32;
const NEWLINE = 10;

function blankOut(text: string, blanks: Span[], kept: Span[]): string {
  if (blanks.length === 0) return text;
  const bytes = Buffer.from(text, "utf16le");
  let at = 0;
  for (const { start, end } of blanks.sort((a, b) => a.start - b.start)) {
    for (at = Math.max(at, start); at < end; at++)
      if (text.charCodeAt(at) !== NEWLINE) bytes.writeUInt16LE(SPACE, 2 * at);
  }
  for (const { start, end } of kept) bytes.write(text.slice(start, end), 2 * start, "utf16le");
  return bytes.toString("utf16le");
}

/** What follows an edit stays on its line. */
export function applyEdits(old: string, edits: Edit[]): string {
  const pieces: string[] = [];
  let at = 0;
  for (const { start, end, text } of edits.sort((a, b) => a.start - b.start)) {
    // A header that is included twice asks for its edits twice.
    if (start < at) continue;
    pieces.push(old.slice(at, start), text, old.slice(start, end).replace(/[^\n]+/g, ""));
    at = end;
  }
  return pieces.join("") + old.slice(at);
}

/** A string that goes over several lines, written on one. */
function onOneLine(literal: string): string {
  if (!literal.includes("\n")) return literal;
  const [, prefix, , content] = /^(\w*)R"([^(]*)\((.*)\)\2"$/s.exec(literal) ?? [];
  return content === undefined ? literal.replace(/\\?\n/g, "") : prefix + JSON.stringify(content);
}

/** A macro call that makes both host and device code is replaced by the part of its expansion that stays. */
function codeEdits(code: Preprocessed, omitted: Token[][], replacements: Map<Token, string>): Edit[] {
  const isExpanded = ({ expansion }: Token): boolean => expansion !== undefined;
  const gone = new Set(omitted.flatMap((run) => run.filter(isExpanded)));
  const written = (token: Token): string =>
    replacements.get(token) ?? (gone.has(token) ? "" : onOneLine(token.text));
  const plain = [...replacements.keys()].filter((token) => !isExpanded(token));
  const calls = [...groupBy(code.tokens.filter(isExpanded), ({ span }) => span)].filter(([, tokens]) =>
    tokens.some((token) => gone.has(token) || replacements.has(token)),
  );
  return [
    ...plain.map((token) => ({ ...token.span, text: written(token) })),
    ...calls
      .map(([span, tokens]) => ({ ...span, text: tokens.map(written).filter(Boolean).join(" ") }))
      .filter(({ text }) => text !== ""),
  ];
}

function includeEdits(code: Preprocessed, rename: Rename): Edit[] {
  return code.inclusions.flatMap((inclusion) => {
    const name = rename(inclusion);
    return name === undefined ? [] : [{ ...inclusion.span, text: `#include "${name}"` }];
  });
}

/** What may not be a literal's suffix, and that nvcc therefore reads as a word: `"C"__global__`, `"%"PRIu64`. */
const TOUCHING_WORD = /"(?!_[^_]|sv?\b)[A-Za-z_]/y;

/** Gives `macros` their private names, and parts strings from the words that touch them. */
export function forNvrtc(text: string, macros: ReadonlyMap<string, unknown>): string {
  if (macros.size === 0 && !/"[A-Za-z_]/.test(text)) return text;
  return replaceLexemes(text, (lexeme, start) => {
    if (macros.has(lexeme)) return privateName(lexeme);
    TOUCHING_WORD.lastIndex = start + lexeme.length - 1;
    return lexeme !== '""' && TOUCHING_WORD.test(text) ? `${lexeme} ` : undefined;
  });
}
