import { basename } from "node:path";
import { type Cell, hasTag, InputError, type Notebook } from "../client/index.ts";
import type { Json } from "../protocol/index.ts";
import { lineAt } from "../support/text.ts";
import { type ExerciseCall, hiddenOptionsIn } from "./exercises.ts";
import { recordHandout, type StudentText } from "./handout.ts";
import { LAB_VERSION, type Lab, type LabCell, ownMetadata } from "./lab.ts";
import { contains, overlaps, type Span } from "./solutions.ts";

/** Metadata in which front ends keep outputs, or traces of a run. */
const TRACES_OF_A_RUN = ["widgets", "execution", "executionInfo", "ExecuteTime", "outputId", "papermill"];

const ONLY_COMMENTS_AND_MAGICS = /^(\s|\/\/.*|\/\*[\s\S]*?\*\/|%%.*)*$/;

function withoutTraces(metadata: Json): Json {
  return Object.fromEntries(Object.entries(metadata).filter(([key]) => !TRACES_OF_A_RUN.includes(key)));
}

function placeholder({ cell, source }: LabCell, { start, end }: Span): string {
  const starter = [...source.slice(start, end).matchAll(/^([ \t]*)\/\/ STARTER: ?(.*)/gm)];
  if (starter.length > 0) return starter.map(([, margin, code], at) => (at ? margin : "") + code).join("\n");
  const indent = /^[ \t]*/.exec(source.slice(start))?.[0];
  if (cell.cell_type !== "code") {
    const inFence = (source.slice(0, start).match(/^\s*```/gm)?.length ?? 0) % 2 === 1;
    if (!inFence) return "*Your answer here.*";
  }
  const endsLine = /^[ \t]*(\n|$)/.test(source.slice(end));
  return indent + (endsLine ? "// Your code here." : "/* Your code here. */");
}

/** The statement's lines, with the comments just above and beside it, which would give it away. */
function withComments({ source, syntax, solutions }: LabCell, statement: Span): Span {
  let { start, end } = statement;
  for (const comment of syntax.comments.filter((each) => each.end <= statement.start).reverse()) {
    const ownsLine = /(^|\n)[ \t]*$/.test(source.slice(0, comment.start));
    const isAdjacent = /^[ \t]*\n?[ \t]*$/.test(source.slice(comment.end, start));
    if (!ownsLine || !isAdjacent || solutions.some((solution) => overlaps(solution, comment))) break;
    start = comment.start;
  }
  const before = /(?:^|\n)([ \t]*)$/.exec(source.slice(0, start));
  const after = /^[ \t]*(\/\/.*)?(\n|$)/.exec(source.slice(end));
  if (after) end += before ? after[0].length : after[0].trimEnd().length;
  return { start: start - (before && after ? before[1].length : 0), end };
}

function removalOf(labCell: LabCell, call: ExerciseCall): Span & { text: string } {
  const { source, place } = labCell;
  const refuse = (problem: string): InputError =>
    new InputError(`${place}, line ${lineAt(source, call.start)}: ${problem}, or tag the cell "hidden".`);
  if (call.hidden === undefined)
    throw refuse("only a run would tell whether this exercise is hidden. Write its options in the call");
  if (!call.statement) throw refuse("a hidden exercise's result is used. Make it a statement of its own");
  const { start, end } = call.statement;
  return call.inList ? { ...withComments(labCell, call.statement), text: "" } : { start, end, text: "{}" };
}

/** Undefined if the cell is all hidden. */
export function studentText(labCell: LabCell): StudentText | undefined {
  const { cell, source, exercises, solutions } = labCell;
  if (hasTag(cell, "hidden")) return undefined;
  const removals = exercises
    .filter((call) => call.hidden !== false && !solutions.some((solution) => contains(solution, call)))
    .map((call) => removalOf(labCell, call));
  const blanked = solutions.map((span) => ({ ...span, text: placeholder(labCell, span) }));
  const blanks: Span[] = [];
  let [text, done] = ["", 0];
  for (const edit of [...removals, ...blanked].sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (edit.end <= done) continue;
    text += source.slice(done, edit.start) + edit.text;
    if (blanked.includes(edit)) blanks.push({ start: text.length - edit.text.length, end: text.length });
    done = edit.end;
  }
  text += source.slice(done);
  if (removals.length === 0) return { source: text, blanks };
  const isEmpty = solutions.length === 0 && ONLY_COMMENTS_AND_MAGICS.test(text);
  return isEmpty ? undefined : { source: text.trimEnd(), blanks };
}

/** A hidden exercise that goes through a function of the lab's own cannot be told from other code. */
function refuseDisguised(lab: Lab): void {
  const hidesAny = lab.cells.some(({ exercises }) => exercises.some(({ hidden }) => hidden));
  for (const { cell, source, syntax, exercises, solutions, place } of lab.cells) {
    // A constant may hold the options of the exercises that were found.
    const code = syntax.statements.filter(({ type }) => !hidesAny || type !== "VariableDeclaration");
    const stray = hiddenOptionsIn(code).find(
      (node) => ![...exercises, ...solutions].some((span) => contains(span, node)),
    );
    if (!stray || hasTag(cell, "hidden")) continue;
    throw new InputError(
      `${place}, line ${lineAt(source, stray.start)}: \`hidden: true\` is not in a call of cuda.exercise, ` +
        'so the exercise would not be hidden. Call cuda.exercise here, or tag the cell "hidden".',
    );
  }
}

function studentCell({ cell }: LabCell, source: string): Cell {
  const metadata = withoutTraces(cell.metadata);
  if (cell.cell_type === "code") return { ...cell, source, metadata, execution_count: null, outputs: [] };
  const shown = Object.entries(cell.attachments ?? {}).filter(([name]) =>
    [name, encodeURI(name)].some((spelling) => source.includes(`attachment:${spelling}`)),
  );
  return { ...cell, source, metadata, attachments: cell.attachments && Object.fromEntries(shown) };
}

const CLOSING_ID = "before-you-hand-in";

function closingCell(path: string, hasIds: boolean): Cell {
  const name = basename(path);
  const argument = /^\w[\w.-]*$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`;
  const source = [
    "## Before you hand in",
    "Save this notebook. Then run this in a terminal, in the notebook's folder:",
    `\`\`\`sh\nwarpbook check ${argument}\n\`\`\``,
    "It marks the exercises that you can see, just as your teacher's `warpbook grade` will. " +
      "Your teacher may also have hidden exercises. Hand in this notebook alone, with its outputs.",
  ].join("\n\n");
  return { cell_type: "markdown", id: hasIds ? CLOSING_ID : undefined, metadata: {}, source };
}

/** The lab without its solutions, hidden exercises and outputs, to be saved as `path`. */
export function studentCopy(lab: Lab, path: string = lab.path): Notebook {
  const { notebook } = lab;
  // A lab that was written on top of a handout has the closing cell already.
  const texts = lab.cells.flatMap((labCell): [LabCell, StudentText][] => {
    const text = labCell.cell.id === CLOSING_ID ? undefined : studentText(labCell);
    return text ? [[labCell, text]] : [];
  });
  refuseDisguised(lab);
  const cells = texts.map(([labCell, { source }]) => studentCell(labCell, source));
  const warpbook: Json = { ...ownMetadata(notebook), lab: { version: LAB_VERSION }, handout: undefined };
  if (texts.some(([{ exercises }]) => exercises.some(({ hidden }) => !hidden))) {
    warpbook.handout = recordHandout(texts);
    cells.push(
      closingCell(
        path,
        cells.some(({ id }) => id !== undefined),
      ),
    );
  }
  return { ...notebook, cells, metadata: { ...withoutTraces(notebook.metadata), warpbook } };
}
