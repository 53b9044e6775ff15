// The code that runs for one of the lab's cells.
import type { LabCell, ReadCell } from "./lab.ts";
import { type Check, isHidden } from "./outline.ts";
import type { Slot } from "./pairing.ts";
import { codeOf, fillIn, type Piece, piecesOf } from "./pieces.ts";
import { contains, overlaps, type Span } from "./solutions.ts";
import type { Statement } from "./syntax.ts";

/** Code that runs as one cell. */
export interface Step {
  author: "instructor" | "student";
  code: string;
  /** The ids of the exercises in it, as far as the syntax tells. */
  exercises: string[];
  /** The student's cell that it is from, or their copy of the lab's. */
  cell?: ReadCell;
  /** Whether it has code that was not handed out. */
  hidden?: boolean;
  check?: Check;
}

export function studentStep(cell: ReadCell, piece: Span = { start: 0, end: cell.source.length }): Step {
  // A new runner would know nothing of the marking.
  const code = codeOf(cell, piece).replace(/^[ \t]*%recover\b.*/gm, "");
  return { author: "student", code, exercises: [], cell };
}

function instructorStep({ labCell, own }: Slot, piece: Piece): Step {
  const holes = labCell.solutions.filter((solution) => piece.isCheck && contains(piece, solution));
  const calls = labCell.exercises.filter((call) => contains(piece, call));
  const hidden = isHidden(labCell) || calls.some((call) => call.hidden !== false);
  return {
    author: "instructor",
    code: holes.length > 0 ? fillIn(labCell, piece, holes, own) : codeOf(labCell, piece),
    exercises: calls.flatMap(({ id }) => id ?? []),
    cell: hidden ? undefined : own,
    hidden,
  };
}

/** Each check is a step of its own, so that one that hangs does not take the next with it. */
function givenPieces(labCell: LabCell): Piece[] {
  const pieces = piecesOf(labCell);
  const firstCheck = pieces.find(({ isCheck }) => isCheck)?.start ?? Number.POSITIVE_INFINITY;
  const isHoisted = ({ type, start }: Statement): boolean =>
    type === "FunctionDeclaration" && start > firstCheck;
  const whole = { start: 0, end: labCell.source.length, isCheck: false };
  return labCell.syntax.statements.some(isHoisted) ? [whole] : pieces;
}

/** The lab's cell, or for an answer all of the student's, with the lab's exercises in it. */
export function stepsOf(slot: Slot): Step[] {
  const { labCell, isAnswer, own } = slot;
  if (!isAnswer) return givenPieces(labCell).map((piece) => instructorStep(slot, piece));
  if (labCell.exercises.length === 0) return own ? [studentStep(own)] : [];
  const pieces = piecesOf(labCell);
  const code = pieces.filter(({ isCheck }) => !isCheck);
  const marked = code.filter((piece) => labCell.solutions.some((solution) => overlaps(solution, piece)));
  const answers = labCell.solutions.length > 0 ? marked : code;
  const theirs = own ? piecesOf(own).flatMap((piece) => (piece.isCheck ? [] : studentStep(own, piece))) : [];
  const fits = theirs.length === code.length;
  const steps = pieces.flatMap((piece) => {
    if (!answers.includes(piece)) return instructorStep(slot, piece);
    return fits ? theirs[code.indexOf(piece)] : theirs.splice(0);
  });
  return [...(fits ? [] : theirs), ...steps];
}
