// Tells a submission of another lab, from what every handout has: its title, its exercises and its answers.
import type { ReadCell } from "./lab.ts";
import type { Outline } from "./outline.ts";

export function titleOf(cells: ReadCell[]): string | undefined {
  const prose = cells.filter(({ cell }) => cell.cell_type === "markdown");
  return prose.map(({ source }) => /^#+ +(.*[^\s.])/m.exec(source)?.[1]).find(Boolean);
}

const idsIn = (cells: ReadCell[]): string[] =>
  cells.flatMap(({ exercises }) => exercises.flatMap(({ id }) => id ?? []));

/** What to say if the submission seems to be for another lab. It is marked all the same, since this is a guess. */
export function describeOtherLab({ lab, asked }: Outline, cells: ReadCell[]): string | undefined {
  const [ours, theirs] = [lab.cells, cells].map(idsIn);
  const [title, otherTitle] = [lab.cells, cells].map(titleOf);
  const hasOtherExercises = theirs.length > 0 && !theirs.some((id) => ours.includes(id));
  const hasOtherTitle = otherTitle !== undefined && otherTitle !== title;
  const hasAnswers = cells.some(({ names }) => names.some((name) => asked.includes(name)));
  if (hasOtherTitle ? hasAnswers && !hasOtherExercises : hasAnswers || !hasOtherExercises) return undefined;
  const sign = hasOtherTitle ? `It looks like ${otherTitle}.` : `Its exercises are ${theirs.join(", ")}.`;
  return `This is not ${title ?? lab.path}. ${sign}`;
}
