// A submission, matched to the lab that it answers.
import { History } from "./history.ts";
import type { ReadCell } from "./lab.ts";
import type { Check, Outline } from "./outline.ts";
import { isRunnable, pairCells, type Slot } from "./pairing.ts";
import { withGivenConstants } from "./pieces.ts";
import { countOf, verdictsIn } from "./saved.ts";

export interface Submission {
  outline: Outline;
  cells: ReadCell[];
  slots: Slot[];
  history: History;
  /** The cell in which the student has each check. */
  copies: Map<Check, ReadCell | undefined>;
}

/** Of several copies, the one that shows the most passes, and then the one that was run last. */
function copyOf({ cells: [labCell] }: Check, cells: ReadCell[], slots: Slot[]): ReadCell | undefined {
  const ids = labCell.exercises.flatMap(({ id }) => id ?? []);
  const own = slots.find((slot) => slot.labCell === labCell)?.own;
  const others = cells.filter(({ exercises }) => exercises.some(({ id }) => id && ids.includes(id)));
  const passes = (cell: ReadCell): number => ids.filter((id) => verdictsIn(cell).get(id)).length;
  return [...(own ? [own] : []), ...others].sort(
    (a, b) => passes(b) - passes(a) || (countOf(b) ?? 0) - (countOf(a) ?? 0),
  )[0];
}

export function matchSubmission(outline: Outline, submitted: ReadCell[]): Submission {
  const slots = pairCells(outline.lab.cells, submitted, (cell) => outline.answers.has(cell));
  for (const slot of slots) slot.own &&= withGivenConstants(slot.labCell, slot.own, outline.used);
  const owned = new Map(slots.map(({ own }) => [own?.index, own]));
  const cells = submitted.filter(isRunnable).map((cell) => owned.get(cell.index) ?? cell);
  const copies = new Map(outline.checks.map((check) => [check, copyOf(check, cells, slots)]));
  return { outline, cells, slots, history: new History(cells, slots), copies };
}
