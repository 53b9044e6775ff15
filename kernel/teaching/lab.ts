import { type Cell, hasTag, InputError, type Notebook, readNotebook } from "../client/index.ts";
import { normalizeSource } from "../language/index.ts";
import { isJsonObject, type Json } from "../protocol/index.ts";
import { type Constants, type ExerciseCall, exercisesIn, noteConstants } from "./exercises.ts";
import { type Fragment, fragmentsOf } from "./fragments.ts";
import { overlaps, type Span, solutionsIn } from "./solutions.ts";
import { NO_CODE, parseCode, type Syntax } from "./syntax.ts";

/** Of `metadata.warpbook.lab` in a student's copy. */
export const LAB_VERSION = 1;

/** A cell of a lab or a submission, with what is known of its code. */
export interface ReadCell {
  cell: Cell;
  /** Its position in its notebook. */
  index: number;
  /** With `\n` line ends. All offsets are in this. */
  source: string;
  syntax: Syntax;
  exercises: ExerciseCall[];
  fragments: Fragment[];
  /** What it defines. */
  names: string[];
}

export interface LabCell extends ReadCell {
  /** For messages: the file and the cell's position in it. */
  place: string;
  solutions: Span[];
  /** Whether an answer to it may do more than define its names, so that all of the student's cell must run. */
  runsWhole: boolean;
  /** Present if the lab is known only from a handout. */
  handedOut?: string;
}

/** The instructor's notebook, with solutions and hidden exercises. */
export interface Lab {
  path: string;
  notebook: Notebook;
  cells: LabCell[];
}

export function readCells(cells: Cell[]): ReadCell[] {
  const constants: Constants = new Map();
  const canHide = cells.some(({ cell_type, source }) => cell_type === "code" && source.includes("hidden"));
  return cells.map((cell, index) => {
    const source = normalizeSource(cell.source);
    const syntax = cell.cell_type === "code" ? parseCode(source) : NO_CODE;
    noteConstants(syntax.statements, constants);
    const exercises = exercisesIn(syntax.statements, constants);
    if (!canHide) for (const call of exercises) call.hidden = false;
    const fragments = fragmentsOf(source, syntax);
    const names = fragments.flatMap(({ defines }) => defines);
    return { cell, index, source, syntax, exercises, fragments, names };
  });
}

export function ownMetadata(notebook: Notebook): Json {
  return isJsonObject(notebook.metadata.warpbook) ? notebook.metadata.warpbook : {};
}

/** Whether `assign` made it. Throws if a later Warpbook did, in a way that this one does not know. */
export function isStudentCopy(notebook: Notebook, path: string): boolean {
  const { lab } = ownMetadata(notebook);
  if (!isJsonObject(lab)) return false;
  if (Number(lab.version) > LAB_VERSION) {
    throw new InputError(
      `${path} has lab metadata of version ${lab.version}, and this Warpbook reads up to ${LAB_VERSION}. Update Warpbook.`,
    );
  }
  return true;
}

export function hasAnswer({ cell, solutions }: LabCell): boolean {
  return solutions.length > 0 || hasTag(cell, "answer");
}

function onlyDefines({ source, fragments }: ReadCell, solutions: Span[]): boolean {
  const isAnswer = (fragment: Fragment): boolean =>
    solutions.length === 0 ||
    fragment.defines.length === 0 ||
    solutions.some((span) => overlaps(span, fragment));
  return (
    !/^%\w/m.test(source) &&
    fragments.every((fragment) => fragment.kind === "definition" && isAnswer(fragment))
  );
}

export function readLab(path: string): Lab {
  const notebook = readNotebook(path);
  const cells = readCells(notebook.cells).map((read) => {
    const place = `${path}: cell ${read.index + 1}`;
    const { error } = read.syntax;
    const solutions = solutionsIn(read.source, place);
    if (error !== undefined && /\bexercise\s*\(/.test(read.source))
      throw new InputError(`${place} has an exercise, but cannot be parsed: ${error}`);
    return { ...read, place, solutions, runsWhole: !onlyDefines(read, solutions) };
  });
  // A lab may have been written on top of a student's copy, so the metadata alone does not settle it.
  if (isStudentCopy(notebook, path) && cells.every(({ solutions }) => solutions.length === 0)) {
    throw new InputError(
      `${path} is a student's copy. Give the lab that it was made from, with the solutions.`,
    );
  }
  return { path, notebook, cells };
}
