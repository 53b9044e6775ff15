import { groupBy } from "../../support/lists.ts";
import type { HostCode } from "./host-code.ts";
import type { Inclusion, Preprocessed } from "./preprocess.ts";
import type { Span, Token } from "./tokens.ts";

/** The name that an `#include` should use instead, if any. */
export type Rename = (inclusion: Inclusion) => string | undefined;

interface Edit extends Span {
  text: string;
}

/** A source's files for NVRTC: without their host code, with some tokens replaced, and with every line's number kept. */
export function renderFiles(
  files: Map<string, string>,
  code: Preprocessed,
  host: HostCode,
  rename: Rename,
): Record<string, string> {
  const omitted = host.omitted();
  const texts = new Map([...files].map(([file, text]) => [file, blankOut(file, text, omitted, code)]));
  const edits = [
    ...codeEdits(code, new Set(omitted.flat()), host.replacements()),
    ...includeEdits(code, rename),
  ];
  const done = new Set<string>();
  for (const { file, start, end, text } of edits.sort((a, b) => b.start - a.start)) {
    // A header that is included twice asks for its edits twice.
    if (done.has(`${file} ${start}`)) continue;
    done.add(`${file} ${start}`);
    const old = texts.get(file) ?? "";
    texts.set(
      file,
      old.slice(0, start) + text + old.slice(start, end).replace(/[^\n]/g, "") + old.slice(end),
    );
  }
  return Object.fromEntries(texts);
}

function blankOut(file: string, text: string, omitted: Token[][], code: Preprocessed): string {
  const ranges = omitted
    .map((run) => run.filter(({ span }) => span.file === file))
    .filter((run) => run.length > 0)
    .map((run) => [run[0].span.start, run[run.length - 1].span.end]);
  if (ranges.length === 0) return text;
  const characters = text.split("");
  const write = (start: number, written: string): void => {
    for (let index = 0; index < written.length; index++) characters[start + index] = written[index];
  };
  for (const [start, end] of ranges) write(start, text.slice(start, end).replace(/[^\n]/g, " "));
  // A pragma belongs to the statement after it; any other directive has its effect wherever it stands.
  for (const { name, span } of code.directives) {
    if (span.file === file && name !== "pragma") write(span.start, text.slice(span.start, span.end));
  }
  return characters.join("");
}

/** A macro call that makes both host and device code is replaced by the part of its expansion that stays. */
function codeEdits(code: Preprocessed, gone: Set<Token>, replacements: Map<Token, string>): Edit[] {
  const expanded = code.tokens.filter(({ hidden }) => hidden);
  const written = (token: Token): string => replacements.get(token) ?? (gone.has(token) ? "" : token.text);
  const plain = [...replacements.keys()].filter((token) => !token.hidden);
  const calls = [...groupBy(expanded, ({ span }) => span)].filter(([, tokens]) =>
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
