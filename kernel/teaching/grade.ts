import { InputError, type Notebook } from "../client/index.ts";
import { messageOf } from "../support/format.ts";
import { describeOtherLab } from "./identity.ts";
import { isStudentCopy, readCells } from "./lab.ts";
import { isPass, type Mark } from "./marks.ts";
import type { Check } from "./outline.ts";
import { type Marking, markFirstReading, tryOtherReadings } from "./readings.ts";
import type { StepResult } from "./run-plan.ts";
import { describeCell, placeOf, verdictsIn } from "./saved.ts";
import type { Scheme } from "./scheme.ts";
import { matchSubmission, type Submission } from "./submission.ts";

export interface Grading {
  marks: Mark[];
  /** What someone should look at. */
  warnings: string[];
  /** Which definition was marked, for each name that has several. */
  notes: string[];
  results: StepResult[];
}

/** A notebook to be marked. */
export interface Entry {
  name: string;
  /** Throws an `InputError` that says why it cannot. */
  read(): Notebook;
}

/** A submission may take the timeout once for each of the lab's cells and exercises, and this many times more. */
const SPARE_TIMEOUTS = 3;

function notesOn({ choices }: Marking, { outline }: Submission): string[] {
  const notes = [...choices.values()].flatMap((byName) =>
    [...byName]
      .filter(([name, { rivals }]) => outline.asked.includes(name) && rivals.length > 0)
      .map(
        ([name, { chosen, rivals }]) =>
          `\`${name}\` is defined in ${rivals.length + 1} cells. The one that was marked is ${describeCell(chosen)}.`,
      ),
  );
  return [...new Set(notes)];
}

/** Says so if the exercise fails although the notebook shows it passing. */
function describeSavedPass(
  mark: Mark,
  { choices }: Marking,
  { cells, outline }: Submission,
): string | undefined {
  const shows = cells.find((cell) => verdictsIn(cell).get(mark.exercise));
  if (!shows || isPass(mark)) return undefined;
  const answer = [...(choices.get(mark.check as Check) ?? [])].find(([name]) => outline.asked.includes(name));
  const marked = answer ? `the answer in ${describeCell(answer[1].chosen)}` : "it";
  return `The notebook shows a pass under ${placeOf(shows)}, but ${marked} fails now.`;
}

function unmarked(marks: Mark[] = [], message: string, points?: number): Grading {
  return {
    marks: marks.map((mark) => ({ ...mark, points, message })),
    warnings: [message],
    notes: [],
    results: [],
  };
}

/** An exercise that the lab's own solution fails says nothing against a student. */
function isBroken({ outline, marks = [] }: Scheme, { exercise }: Mark): boolean {
  const hasSolutions = [...outline.answers].some(({ solutions }) => solutions.length > 0);
  return hasSolutions && marks.some((mark) => mark.exercise === exercise && !isPass(mark));
}

async function gradeNotebook(scheme: Scheme, notebook: Notebook): Promise<Grading> {
  const { outline } = scheme;
  const cells = readCells(notebook.cells);
  const submission = matchSubmission(outline, cells);
  const allowance = submission.slots.length + outline.lab.cells.flatMap(({ exercises }) => exercises).length;
  const seconds = Math.ceil((allowance + SPARE_TIMEOUTS) * scheme.settings.timeoutSeconds);
  const limit = new AbortController();
  const timer = setTimeout(
    () => limit.abort(`The submission timed out after ${seconds} s in all.`),
    Math.min(seconds * 1000, 2 ** 31 - 1),
  );
  const settings = { ...scheme.settings, signal: AbortSignal.any([scheme.settings.signal, limit.signal]) };
  try {
    const marking = await markFirstReading(submission, settings, scheme.marks);
    const otherLab = describeOtherLab(outline, cells);
    if (otherLab && !marking.marks.some(isPass)) return unmarked(marking.marks, otherLab, 0);
    await tryOtherReadings(submission, settings, marking);
    const warnings: string[] = [];
    const marks = marking.marks.map((mark) => {
      if (!isPass(mark) && isBroken(scheme, mark))
        return {
          ...mark,
          points: undefined,
          message: `Not marked: the lab's own solution fails too. ${mark.message}`,
        };
      const savedPass = describeSavedPass(mark, marking, submission);
      if (!savedPass) return mark;
      warnings.push(`${mark.exercise}: ${savedPass}`);
      return { ...mark, message: `${savedPass} ${mark.message}` };
    });
    return { marks, warnings, notes: notesOn(marking, submission), results: marking.results };
  } finally {
    clearTimeout(timer);
  }
}

/**
 * A mark for each of the lab's exercises. A file that cannot be read gets zeros, with the reason. After a fault of
 * the marker's own it is tried once more, and then left without points.
 */
export async function gradeSubmission(scheme: Scheme, { name, read }: Entry): Promise<Grading> {
  let notebook: Notebook;
  try {
    notebook = read();
    isStudentCopy(notebook, name);
  } catch (error) {
    if (error instanceof InputError) return unmarked(scheme.marks, error.message, 0);
    return unmarked(scheme.marks, `Not marked: Warpbook could not read it. ${messageOf(error)}`);
  }
  return gradeNotebook(scheme, notebook)
    .catch(() => gradeNotebook(scheme, notebook))
    .catch((error) =>
      unmarked(scheme.marks, `Not marked, through a fault of the marker's. ${messageOf(error)}`),
    );
}
