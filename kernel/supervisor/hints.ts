import type { Origin } from "../runner/index.ts";
import { spellingOfLine, spellingOfName } from "../support/c-habits.ts";
import type { Failure } from "../support/failure.ts";

/** Hints go by the start of a cell, since some of the patterns take quadratic time. */
const READ_CHARACTERS = 10_000;

/** What a cell that is not TypeScript looks like, and what to say to whoever wrote it. */
const HINTS: [looks: RegExp, hint: string][] = [
  // First, since Python holds its kernels' C++ in strings.
  [
    /^(import [\w.]+( as \w+)?(, [\w.]+)* *$|from [\w.]+ import |def \w+\(|print\(|@\w+\.jit\b|for \w+ in range\()|[(=] *[rf]?("""|''')/m,
    "Cells are TypeScript, not Python.",
  ],
  [/^\s*int\s+main\s*\(/m, "A C++ program needs %%cuda --main as the cell's first line."],
  [
    /^\s*(#\s*include\s*[<"]|(template\s*<.*>\s*)?__(global|device)__\s)/m,
    "CUDA C++ needs %%cuda as the cell's first line.",
  ],
  [/<<<.*>>>/, "A launch is written kernel.launch({ grid, block }, ...args)."],
  [/^![a-z][\w-]*( .*)?$/m, "There is no ! for shell commands. Put them in a cell that begins with %%bash."],
];

function languageHint(code: string): string | undefined {
  // The text of a template or a comment may be in any language.
  const outside = code
    .replace(/`[^`]*`|^[ \t]*\/\*[\s\S]*?(\*\/|$(?![\s\S]))/gm, "")
    .slice(0, READ_CHARACTERS);
  return HINTS.find(([looks]) => looks.test(outside))?.[1];
}

/** It goes by what failed, since the rest of the cell may be right. */
function habitHint({ ename, traceback }: Failure, name: string): string | undefined {
  if (ename === "ReferenceError") return spellingOfName(name);
  const line = /^ {2}cell \d+, line \d+ │ (.*)/.exec(traceback[1] ?? "")?.[1];
  return line && spellingOfLine(line);
}

/** Adds a hint to the failure of a cell that uses one of the `earlier` runners' names, or another language. */
export function withHint(failure: Failure, code: string, earlier: ReadonlyMap<string, Origin>): Failure {
  if (failure.ename !== "SyntaxError" && failure.ename !== "ReferenceError") return failure;
  const name = failure.evalue.replace(/ is not defined$/, "");
  const lost = earlier.get(name);
  const isCuda = /^[ \t\uFEFF]*%%cuda\b/m.test(code);
  const hint = lost
    ? `${lost.name} was lost when the runner was replaced. It came from cell ${lost.cell}.`
    : !isCuda && (languageHint(code) ?? habitHint(failure, name));
  if (!hint || failure.traceback.at(-1)?.startsWith(hint)) return failure;
  // The runner, which knows less, may have guessed at the name too.
  const traceback = failure.traceback.filter((line) => !/^(Did you mean|Declare a variable) /.test(line));
  return { ...failure, traceback: [...traceback, hint] };
}
