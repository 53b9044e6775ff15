// Takes apart the cells that hold both the instructor's code and the student's.

import { lineAt } from "../support/text.ts";
import { type LabCell, type ReadCell, readCells } from "./lab.ts";
import { contains, overlaps, type Span } from "./solutions.ts";
import { isConstant, namesAssignedIn, namesBoundBy, type Statement } from "./syntax.ts";

/** A part of a cell: one statement with an exercise in it, or all that lies between two such. */
export interface Piece extends Span {
  isCheck: boolean;
}

export function piecesOf(cell: ReadCell & Partial<LabCell>): Piece[] {
  const { source, syntax, exercises, solutions = [] } = cell;
  const isCheck = (statement: Statement): boolean =>
    statement.type !== "FunctionDeclaration" && exercises.some((call) => contains(statement, call));
  const whole = syntax.cellMagics.some(({ name }) => name !== "time");
  const pieces: Piece[] = [];
  let start = 0;
  const addCode = (end: number): void => {
    const hasCode =
      whole ||
      syntax.error ||
      [...syntax.statements, ...solutions].some((each) => contains({ start, end }, each));
    if (hasCode || /^%\w/m.test(source.slice(start, end))) pieces.push({ start, end, isCheck: false });
  };
  for (const check of whole ? [] : syntax.statements.filter(isCheck)) {
    addCode(check.start);
    pieces.push({ start: check.start, end: check.end, isCheck: true });
    start = check.end;
  }
  addCode(source.length);
  return pieces;
}

/** A piece as a cell of its own, with its old line numbers. */
export function codeOf({ source, syntax }: ReadCell, piece: Span): string {
  if (piece.start === 0 && piece.end === source.length) return source;
  // What `using` holds must outlast its piece.
  const code = syntax.statements.reduceRight((text, statement) => {
    if (statement.type !== "VariableDeclaration" || !statement.kind.endsWith("using")) return text;
    const { length } = statement.kind;
    return text.slice(0, statement.start) + "const".padEnd(length) + text.slice(statement.start + length);
  }, source);
  return "\n".repeat(lineAt(source, piece.start) - 1) + code.slice(piece.start, piece.end);
}

/** An exercise with a solution inside it takes the student's text there, if the rest is as the lab has it. */
export function fillIn(labCell: LabCell, check: Piece, holes: Span[], own: ReadCell | undefined): string {
  const edges = [check.start, ...holes.flatMap(({ start, end }) => [start, end]), check.end];
  const fixed = holes.concat(check).map((_, at) => labCell.source.slice(edges[2 * at], edges[2 * at + 1]));
  const loosely = (text: string): string =>
    text
      .trim()
      .replace(/[^\w\s]/g, "\\$&")
      .replace(/\s+/g, "\\s*");
  const pattern = new RegExp(`^${fixed.map(loosely).join("[\\s\\S]*?")}$`);
  const theirs = own && piecesOf(own).find(({ start, end }) => pattern.test(own.source.slice(start, end)));
  return theirs ? codeOf(own, theirs) : fixed.join("");
}

/** The constants in an answer cell that are outside its solutions, and among the names `used`. */
export function givenConstants({ syntax, solutions }: LabCell, used: Set<string>): Statement[] {
  const assigned = namesAssignedIn(syntax.statements);
  return syntax.statements.filter(
    (statement) =>
      solutions.length > 0 &&
      isConstant(statement) &&
      !solutions.some((solution) => overlaps(solution, statement)) &&
      namesBoundBy(statement).some((name) => used.has(name) && !assigned.includes(name)),
  );
}

/** The student's answer cell, with the lab's own text for its given constants. */
export function withGivenConstants(labCell: LabCell, own: ReadCell, used: Set<string>): ReadCell {
  const { source } = labCell;
  const given = givenConstants(labCell, used);
  if (given.length === 0) return own;
  const restored = own.syntax.statements.reduceRight((text, theirs) => {
    const ours = given.find((statement) => String(namesBoundBy(statement)) === String(namesBoundBy(theirs)));
    return ours
      ? text.slice(0, theirs.start) + source.slice(ours.start, ours.end) + text.slice(theirs.end)
      : text;
  }, own.source);
  return { ...readCells([{ ...own.cell, source: restored }])[0], index: own.index };
}
