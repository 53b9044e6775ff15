import { LEFT_OUT } from "../support/report.ts";
import { mayCatch, withoutNewAdvice } from "./advice.ts";
import { comparableLines, onlyErrorsCount } from "./comparable.ts";
import { type CellResult, wasInterrupted } from "./execute.ts";
import { type CodeCell, hasTag, isError, notesOn } from "./notebook.ts";

const SHOWN_LINES = 5;
const SHOWN_COLUMNS = 160;
/** What warpbook/cublas and warpbook/cufft threw in releases whose simulator could not run them. */
const OLD_REFUSAL = / needs a GPU: cu(BLAS|FFT) cannot run on the simulated device\./;
const STAND_INS = new RegExp(Object.values(LEFT_OUT).join("|"));

/** Whether one cell's saved outputs came back. */
export interface Verdict {
  number: number;
  differs: boolean;
  summary: string;
  /** The lines that differ, each marked `saved:` or `now:`. */
  details: string[];
}

function hasError({ outputs }: CodeCell): boolean {
  return outputs.some(({ output_type }) => output_type === "error");
}

/** What a report left out of a saved line can be any text now. */
function fits(saved: string, now: string): boolean {
  if (!STAND_INS.test(saved)) return saved === now;
  const parts = saved.split(STAND_INS);
  let end = 0;
  for (const part of parts.slice(0, -1)) {
    const start = now.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return now.startsWith(parts[0]) && now.slice(end).endsWith(parts[parts.length - 1]);
}

/** A masked time changes the width of its column in a table, so runs of padding count as one. */
function sameLine(a: string | undefined, b: string | undefined): boolean {
  const unpadded = (line: string): string => (line.includes("<time>") ? line.replace(/ +/g, " ") : line);
  return a !== undefined && b !== undefined && fits(unpadded(a), unpadded(b));
}

function excerpt(label: string, lines: string[], column: number): string[] {
  const from = Math.max(0, column - SHOWN_COLUMNS / 2);
  const shown = lines
    .slice(0, SHOWN_LINES)
    .map(
      (line) =>
        (from > 0 ? "…" : "") +
        line.slice(from, from + SHOWN_COLUMNS) +
        (line.length > from + SHOWN_COLUMNS ? "…" : ""),
    );
  if (lines.length > SHOWN_LINES) shown.push(`… and ${lines.length - SHOWN_LINES} more`);
  return (lines.length > 0 ? shown : ["(nothing)"]).map((line) => `${label} ${line}`);
}

/** What lies between the lines that both start with and those that both end with. Empty if they agree. */
function difference(saved: string[], now: string[]): string[] {
  let start = 0;
  while (sameLine(saved[start], now[start])) start++;
  const [before, after] = [saved.slice(start), now.slice(start)];
  while (sameLine(before.at(-1), after.at(-1))) {
    before.pop();
    after.pop();
  }
  if (before.length + after.length === 0) return [];
  const column = Math.max(
    0,
    (before[0] ?? "").split("").findIndex((unit, index) => unit !== after[0]?.[index]),
  );
  return [...excerpt("saved:", before, column), ...excerpt("now:  ", after, column)];
}

function agreement(saved: CodeCell): string {
  if (saved.outputs.some(isError)) return "same error";
  if (onlyErrorsCount(saved)) return "ran; it lists live resources, which are not compared";
  const hasRecord = saved.outputs.some((output) => notesOn(output).aside === "report");
  return hasRecord ? "same; the record is not compared" : "same";
}

function judge(
  saved: CodeCell,
  result: CellResult | undefined,
  { afterError, catches }: { afterError: boolean; catches: boolean },
): Omit<Verdict, "number"> {
  if (!result) return { differs: true, summary: "was not reached", details: [] };
  // What a cell has shown by the time of an interrupt depends on when that came.
  if (wasInterrupted(saved) && result.status === "timeout")
    return { differs: false, summary: `same hang, stopped after ${result.limitSeconds} s`, details: [] };
  const [before, now] = [comparableLines(saved), comparableLines(result.cell)];
  if (result.status === "ok" && before.some((line) => OLD_REFUSAL.test(line)))
    return { differs: false, summary: "needed a GPU, and now runs", details: [] };
  const details = difference(
    ...(catches ? withoutNewAdvice(before, now, sameLine) : ([before, now] as const)),
  );
  // The outputs of a cell that printed without end may not have been kept.
  if (wasInterrupted(saved) && (details.length > 0 || !hasError(saved)))
    return { differs: true, summary: "was interrupted, and now ends", details };
  if (saved.execution_count === null && saved.outputs.length === 0) {
    // "Run All" stops at an error, so the cells after one were never expected to work.
    const differs = result.status !== "ok" && !afterError && !hasTag(saved, "raises-exception");
    return {
      differs,
      summary: differs ? "fails, and no error was saved" : "nothing saved",
      details: differs ? details : [],
    };
  }
  if (details.length > 0) return { differs: true, summary: "differs", details };
  return { differs: false, summary: agreement(saved), details };
}

/** `saved` holds the cells that were to run, as they were before the run. */
export function checkResults(saved: CodeCell[], results: CellResult[]): Verdict[] {
  const firstError = saved.findIndex(hasError);
  // A later cell can call a function that catches.
  const firstCatch = saved.findIndex(mayCatch);
  return saved.map((cell, index) => ({
    number: index + 1,
    ...judge(cell, results[index], {
      afterError: firstError >= 0 && index > firstError,
      catches: firstCatch >= 0 && index >= firstCatch,
    }),
  }));
}

/** Saved results then came from another order than the one that a run takes. */
export function ranOutOfOrder(saved: CodeCell[]): boolean {
  const counts = saved.flatMap(({ execution_count }) => execution_count ?? []);
  return counts.some((count, index) => count < counts[index - 1]);
}
