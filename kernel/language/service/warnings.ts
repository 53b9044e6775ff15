import { getTokenAtPosition, type SourceFile, SyntaxKind } from "typescript/ast";
import { type Diagnostic, DiagnosticCategory } from "typescript/async";
import { spellingOfType } from "../../support/c-habits.ts";
import { plural } from "../../support/format.ts";
import { lineAt } from "../../support/text.ts";
import { trailingBraces } from "../parse.ts";
import { scan } from "../tokens.ts";
import type { OpenCell } from "./workspace.ts";

const SHOWN = 5;
const MESSAGE_LENGTH = 400;
const ASSIGNS_TO_IMPORT = 2632;

interface Context {
  tree: SourceFile;
  /** The names that this cell declares, and an earlier one did too. */
  redeclared: ReadonlySet<string>;
}

interface Warning {
  /** Its offset in the cell. */
  at: number;
  text: string;
}

type Excuse = (diagnostic: Diagnostic, context: Context) => boolean;

const always: Excuse = () => true;

/** A value may come from a later cell or from `globalThis`, and if it does not, running the cell says so. */
const namesValue: Excuse = ({ pos }, { tree }) =>
  getTokenAtPosition(tree, pos).parent.kind !== SyntaxKind.TypeReference;

const usesEarlierValue: Excuse = ({ pos, end }, { tree, redeclared }) =>
  redeclared.has(tree.text.slice(pos, end));

function rootCause({ text, messageChain }: Diagnostic): string {
  const inner = messageChain?.at(-1);
  return inner ? rootCause(inner) : text;
}

/** A variable loses its literal type, as in `for (const dtype of ["int32", "uint8"])`. */
const widensString: Excuse = (diagnostic) =>
  /ype 'string' is not assignable to (parameter of )?type '("|\w*DType\b)/.test(rootCause(diagnostic));

/** What TypeScript objects to in a file, but is ordinary in a notebook, by its code. */
const EXCUSES: Record<number, Excuse> = {
  // Cannot find name, in its several wordings.
  2304: namesValue,
  2552: namesValue,
  2584: namesValue,
  18004: always,
  // A type is used as a value, which a `%%cuda` cell's struct of the same name may be.
  2693: always,
  // Cannot find module, or its types. The import itself reports a missing one.
  2307: always,
  2882: always,
  // Used before its declaration.
  2448: usesEarlierValue,
  2449: usesEarlierValue,
  // A property is added to `{}`.
  2339: ({ text }) => text.endsWith("type '{}'."),
  // A constant that is there to be edited is compared with another literal.
  2367: ({ text }) => /types '(-?\d|"|true|false).* and '(-?\d|"|true|false)/.test(text),
  // Not assignable; no overload matches.
  2322: widensString,
  2345: widensString,
  2769: widensString,
  // An array is spread into arguments.
  2556: always,
  // A function is replaced.
  2630: always,
  // The left side of a comma is unused, as in `{ a, b }`.
  2695: always,
};

function messageOf(diagnostic: Diagnostic): string {
  const { code, text, messageChain } = diagnostic;
  // Earlier cells' names arrive as imports, which is no concern of the reader's.
  if (code === ASSIGNS_TO_IMPORT) return text.replace("an import", "a constant");
  const missing = /^Cannot find name '(\w+)'\./.exec(text);
  const spelling = missing && spellingOfType(missing[1]);
  if (spelling) return `${missing[0]} ${spelling}`;
  const whole = messageChain?.length ? `${text} ${rootCause(diagnostic)}` : text;
  const plain = whole
    .replace(/import\("[^"]*"(, \{.*?\} \})?\)\./g, "")
    .replace(/(typeof import\()?"[^"]*kernel\/index[^"]*"\)?/g, "cuda");
  return plain.length > MESSAGE_LENGTH ? `${plain.slice(0, MESSAGE_LENGTH)}…` : plain;
}

const ITEM = String.raw`\s*[\w$.]+\s*`;
const TUPLE = new RegExp(String.raw`(?<=[(,:=] ?)\(${ITEM}(?:,${ITEM}){1,7}\)(?= ?(?:[,;)}]|$))`, "gm");

/** Python's `(16, 16)` is 16 in JavaScript, to which TypeScript does not object. */
function tupleWarnings(source: string): Warning[] {
  const found = [...source.matchAll(TUPLE)];
  const starts = new Set(found.length > 0 ? scan(source).tokens.map(({ start }) => start) : []);
  return found
    .filter(({ index }) => starts.has(index))
    .map(({ 0: tuple, index }) => {
      const items = tuple.slice(1, -1).split(/\s*,\s*/);
      return {
        at: index,
        text: `There are no tuples, so ${tuple} is just ${items.at(-1)}. Write [${items.join(", ")}].`,
      };
    });
}

async function typeErrors(
  { project: { program }, file }: OpenCell,
  source: string,
  offset: number,
  redeclared: ReadonlySet<string>,
): Promise<Warning[]> {
  const diagnostics = await program.getSemanticDiagnostics(file);
  if (diagnostics.length === 0) return [];
  const [tree, syntax] = await Promise.all([
    program.getSourceFile(file),
    program.getSyntacticDiagnostics(file),
  ]);
  if (!tree) return [];
  // An object at the end of the cell is a broken block to TypeScript, and what it makes of that is noise.
  const end = offset + (syntax.length === 0 ? source.length : (trailingBraces(source)?.start ?? 0));
  const errors = diagnostics.filter(
    (found) =>
      found.category === DiagnosticCategory.Error &&
      found.pos >= offset &&
      found.pos < end &&
      !EXCUSES[found.code]?.(found, { tree, redeclared }),
  );
  return errors.map((error) => ({ at: error.pos - offset, text: messageOf(error) }));
}

/** The lines that describe the type errors in `source`, which starts at `offset` of the open file. */
export async function typeWarnings(
  open: OpenCell,
  source: string,
  offset: number,
  redeclared: ReadonlySet<string>,
): Promise<string[]> {
  const errors = [...tupleWarnings(source), ...(await typeErrors(open, source, offset, redeclared))];
  const lines = source.split("\n");
  const shown = errors.slice(0, SHOWN).flatMap(({ at, text }) => {
    const line = lineAt(source, at);
    return [`Type warning: ${text}`, `  line ${line} │ ${lines[line - 1].trim().slice(0, MESSAGE_LENGTH)}`];
  });
  return errors.length > SHOWN
    ? [...shown, `… and ${plural(errors.length - SHOWN, "more type warning")}`]
    : shown;
}
