// A handout's record of its own code cells, from which `warpbook check` knows the lab whatever the student edits.
import { type Cell, hasTag, InputError, type Notebook } from "../client/index.ts";
import { isJsonObject } from "../protocol/index.ts";
import { type Lab, type LabCell, ownMetadata, type ReadCell, readCells } from "./lab.ts";
import type { Span } from "./solutions.ts";
import { parseCode } from "./syntax.ts";

/** Of `metadata.warpbook.handout`. */
const HANDOUT_VERSION = 1;

interface RecordedCell {
  id?: string;
  source: string;
  /** Whether it is tagged as an answer. */
  tagged: boolean;
  /** Where solutions were taken out. */
  blanks: Span[];
  /** What the lab's cell defines, as far as the handout shows. */
  names: string[];
  runsWhole: boolean;
}

/** What a student sees of a cell. */
export interface StudentText {
  source: string;
  blanks: Span[];
}

export function recordHandout(cells: [LabCell, StudentText][]): { version: number; cells: RecordedCell[] } {
  const shown = new Set(cells.flatMap(([, { source }]) => source.match(/[\w$]+/g) ?? []));
  const recorded = cells
    .filter(([{ cell }]) => cell.cell_type === "code" && !hasTag(cell, "skip-execution"))
    .map(([{ cell, names, runsWhole }, text]) => ({
      id: cell.id,
      ...text,
      tagged: hasTag(cell, "answer"),
      names: names.filter((name) => shown.has(name) || text.source.includes(name)),
      runsWhole,
    }));
  return { version: HANDOUT_VERSION, cells: recorded };
}

function isRecordedCell(cell: unknown): cell is RecordedCell {
  if (!isJsonObject(cell) || typeof cell.source !== "string") return false;
  const isSpan = (span: unknown): boolean =>
    isJsonObject(span) && [span.start, span.end].every(Number.isInteger);
  return Array.isArray(cell.names) && Array.isArray(cell.blanks) && cell.blanks.every(isSpan);
}

/** A blank in the middle of an expression leaves code that cannot be parsed. */
function parsable({ source, blanks }: RecordedCell): string {
  if (parseCode(source).error === undefined) return source;
  return blanks.reduce(
    (text, { start, end }) => text.slice(0, start) + "0".padEnd(end - start) + text.slice(end),
    source,
  );
}

function codeCell(source: string, id: string | undefined, tags: string[]): Cell {
  return { cell_type: "code", id, source, metadata: { tags }, execution_count: null, outputs: [] };
}

function recordedCells(notebook: Notebook, path: string): LabCell[] | undefined {
  const { handout } = ownMetadata(notebook);
  if (!isJsonObject(handout)) return undefined;
  if (Number(handout.version) > HANDOUT_VERSION) {
    throw new InputError(
      `${path} is a handout of version ${handout.version}, and this Warpbook reads up to ${HANDOUT_VERSION}. Update Warpbook.`,
    );
  }
  const { cells } = handout;
  if (!Array.isArray(cells) || !cells.every(isRecordedCell)) return undefined;
  const read = readCells(
    cells.map((cell) => codeCell(parsable(cell), cell.id, cell.tagged ? ["answer"] : [])),
  );
  return (cells as RecordedCell[]).map(({ source, blanks, names, runsWhole }, index) => ({
    ...read[index],
    place: path,
    solutions: blanks,
    names,
    runsWhole,
    handedOut: source,
  }));
}

/** With no record, the lab is the notebook's own exercises, the first copy of each, and all else is the student's. */
function cellsWithExercises(notebook: Notebook, path: string): LabCell[] {
  const all = readCells(notebook.cells);
  const isFirst = ({ exercises, index }: ReadCell): boolean =>
    exercises.some(
      ({ id }) => !id || all.find((cell) => cell.exercises.some((call) => call.id === id))?.index === index,
    );
  return all.filter(isFirst).map((cell) => ({ ...cell, place: path, solutions: [], runsWhole: true }));
}

/** The visible part of the lab that a submission was made from. `isRecorded` is false if that had to be guessed. */
export function labOfHandout(notebook: Notebook, path: string): { lab: Lab; isRecorded: boolean } {
  const recorded = recordedCells(notebook, path);
  const cells = recorded ?? cellsWithExercises(notebook, path);
  if (cells.every(({ exercises }) => exercises.length === 0))
    throw new InputError(`${path} has no exercises to check.`);
  return { lab: { path, notebook, cells }, isRecorded: recorded !== undefined };
}
