// A later release may add lines of advice to an error's message, which a cell can catch, and then print or give as its value.
import type { CodeCell } from "./notebook.ts";

/** A sentence, or the code to run next. */
const ADVICE_LINE = /^ {2}(?:[A-Z`].* .*[.?]|To .*\))$/;
const IS_STRING = /^["'`]/;
/** In a string that is shown as a value: a line's end, with the quotes and the plus sign after it if the string is long. */
const QUOTED_BREAK = /\\n(?:["'`] \+\n +["'`])?/g;
const OUTER_QUOTES = /^["'`]|["'`]$/g;

export function mayCatch({ source }: CodeCell): boolean {
  return /\bcatch\b|\blastError\b/.test(source);
}

/** With each string that is shown as a value as it would be printed. */
function unquoted(lines: string[]): string[] {
  return lines
    .join("\n")
    .split(/(?<!["'`] \+)\n/)
    .flatMap((text) =>
      (IS_STRING.test(text) ? text.replace(OUTER_QUOTES, "").replace(QUOTED_BREAK, "\n") : text).split("\n"),
    );
}

/** Both sides, without the lines of advice that only `now` has. They stay as they are if there is none. */
export function withoutNewAdvice(
  saved: string[],
  now: string[],
  same: (saved: string, now: string) => boolean,
): [saved: string[], now: string[]] {
  const [before, after] = [unquoted(saved), unquoted(now)];
  const kept = after.filter((line) => !ADVICE_LINE.test(line) || before.some((old) => same(old, line)));
  return kept.length < after.length ? [saved.length > 0 ? before : [], kept] : [saved, now];
}
