import type { Origin } from "../runner/index.ts";
import type { Failure } from "../support/failure.ts";

/** What a cell that is not TypeScript looks like, and what to say to whoever wrote it. */
const HINTS: [looks: RegExp, hint: string][] = [
  [
    /^\s*(#\s*include\s*[<"]|(template\s*<.*>\s*)?__(global|device)__\s)/m,
    "CUDA C++ needs %%cuda as the cell's first line.",
  ],
  [/<<<.*>>>/, "A launch is written kernel.launch({ grid, block }, ...args)."],
  [/^![a-z][\w-]*( .*)?$/m, "There is no ! for shell commands. Put them in a cell that begins with %%bash."],
  [/^(import \w+( as \w+)?$|from [\w.]+ import |def \w+\(|print\()/m, "Cells are TypeScript, not Python."],
];

function languageHint(code: string): string | undefined {
  if (/^\s*%%cuda\b/m.test(code)) return undefined;
  // The text of a template may be in any language.
  const outside = code.replace(/`[^`]*`/g, "");
  return HINTS.find(([looks]) => looks.test(outside))?.[1];
}

/** Adds a hint to the failure of a cell that uses one of the `earlier` runners' names, or another language. */
export function withHint(failure: Failure, code: string, earlier: ReadonlyMap<string, Origin>): Failure {
  if (failure.ename !== "SyntaxError" && failure.ename !== "ReferenceError") return failure;
  const lost = earlier.get(failure.evalue.replace(/ is not defined$/, ""));
  const hint = lost
    ? `${lost.name} was lost when the runner was replaced. It came from cell ${lost.cell}.`
    : languageHint(code);
  return hint ? { ...failure, traceback: [...failure.traceback, hint] } : failure;
}
