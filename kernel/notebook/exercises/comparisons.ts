// An answer against what was wanted.
import { assertClose, type Comparable, type Tolerance } from "../../cuda/index.ts";
import type { ProgramRun } from "../../cudart/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { checkOptions, show } from "../../support/validate.ts";
import { Unmet } from "./failure.ts";

const MOST_QUOTED = 200;

export interface CloseOptions extends Tolerance {
  /** What known mistakes give, each with its hint. */
  mistakes?: readonly (readonly [result: Comparable, hint: string])[];
}

/** How two results differ, if they do. */
function difference(actual: Comparable, expected: Comparable, tolerance: Tolerance): string | undefined {
  try {
    assertClose(actual, expected, tolerance);
    return undefined;
  } catch (error) {
    if ((error as Error).name !== "AssertionError") throw error;
    return (error as Error).message;
  }
}

export function compareValues(actual: Comparable, expected: Comparable, options?: CloseOptions): void {
  const { mistakes = [], ...tolerance } = checkOptions(options, "t.assertClose", [
    "rtol",
    "atol",
    "equalNan",
    "mistakes",
  ]);
  if (!Array.isArray(mistakes) || mistakes.some((each) => typeof each?.[1] !== "string"))
    throw new TypeError(`mistakes must be a list of [result, hint], but is ${show(mistakes)}`);
  const problem = difference(actual, expected, tolerance);
  if (problem === undefined) return;
  const made = mistakes.find(([result]) => difference(actual, result, tolerance) === undefined);
  throw new Unmet(problem, "values", made?.[1]);
}

function linesOf(text: string): string[] {
  const trimmed = text.trimEnd();
  return trimmed === "" ? [] : trimmed.split("\n").map((line) => line.trim().replace(/\s+/g, " "));
}

function quoted(text: string): string {
  return JSON.stringify(text.length > MOST_QUOTED ? `${text.slice(0, MOST_QUOTED)}…` : text);
}

export function compareOutput(run: ProgramRun, expected: string | readonly (string | number)[]): void {
  if (typeof run?.stdout !== "string")
    throw new TypeError(`t.assertOutput needs what \`await program.run()\` gives, but got ${show(run)}`);
  if (typeof expected !== "string" && !Array.isArray(expected))
    throw new TypeError(`The output must be a string or a list of lines, but is ${show(expected)}`);
  if (run.error) {
    const lastWords = linesOf(run.stderr).at(-1);
    throw new Unmet(
      `${run.error.message}${lastWords ? `\n  The end of its stderr: ${quoted(lastWords)}` : ""}`,
    );
  }
  const given = linesOf(run.stdout);
  const wanted = linesOf(typeof expected === "string" ? expected : expected.join("\n"));
  const wrong = wanted.flatMap((line, index) => (index < given.length && given[index] !== line ? index : []));
  const problems = [
    given.length !== wanted.length &&
      `The program printed ${plural(given.length, "line")}, and should print ${formatCount(wanted.length)}.`,
    wrong.length > 0 &&
      `Line ${formatCount(wrong[0] + 1)} of the output is ${quoted(given[wrong[0]])}, and should be ${quoted(wanted[wrong[0]])}.`,
    wrong.length > 1 &&
      given.length === wanted.length &&
      `In all, ${formatCount(wrong.length)} of ${formatCount(wanted.length)} lines differ.`,
  ].filter(Boolean);
  if (problems.length > 0) throw new Unmet(problems.join(" "), "values");
}
