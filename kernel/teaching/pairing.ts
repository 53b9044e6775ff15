// Works out which of a submission's cells are which of the lab's. Ids may be missing, or all new, and
// cells may have been added, deleted, moved or copied.
import { hasTag } from "../client/index.ts";
import { studentText } from "./assign.ts";
import { squeeze } from "./fragments.ts";
import type { LabCell, ReadCell } from "./lab.ts";

/** One of the lab's code cells, and what the student has for it. */
export interface Slot {
  labCell: LabCell;
  /** As it was handed out. Absent if it is hidden. */
  blank: string | undefined;
  isAnswer: boolean;
  own?: ReadCell;
  /** Cells that the student added after it. */
  added: ReadCell[];
}

/** With less than this share of their words in common, two cells are not taken for versions of one. */
const ALIKE = 0.5;

function likeness(a: string = "", b: string): number {
  const [first, second] = [a, b].map((text) => new Set(text.match(/\w+/g)));
  const common = [...first].filter((word) => second.has(word)).length;
  return common / (first.size + second.size - common || 1);
}

function sharesName({ labCell }: Slot, { names }: ReadCell): boolean {
  return labCell.names.some((name) => names.includes(name));
}

function sharesExercise({ labCell }: Slot, { exercises }: ReadCell): boolean {
  return labCell.exercises.some(({ id }) => id !== undefined && exercises.some((call) => call.id === id));
}

/** The surest first. An id is not enough alone: editors that number cells give old ids to other cells. */
const SIGNS: ((slot: Slot, cell: ReadCell) => boolean)[] = [
  ({ blank, labCell }, { source }) =>
    [blank, labCell.source].some((text) => squeeze(text) === squeeze(source)),
  (slot, cell) => sameId(slot, cell) && (sharesName(slot, cell) || sharesExercise(slot, cell)),
  (slot, cell) => slot.isAnswer && sharesName(slot, cell),
  sharesExercise,
  (slot, cell) => slot.isAnswer && sameId(slot, cell),
  (slot, cell) =>
    slot.blank !== undefined && likeness(slot.blank, cell.source) >= ALIKE && !hasNews(slot, cell),
];

function sameId({ labCell }: Slot, { cell }: ReadCell): boolean {
  return cell.id !== undefined && cell.id === labCell.cell.id;
}

/** Whether it defines something that the lab's cell does not, such as a helper of the student's. */
function hasNews({ labCell, isAnswer }: Slot, { names }: ReadCell): boolean {
  return !isAnswer && names.some((name) => !labCell.names.includes(name));
}

function slotOf(labCell: LabCell, isAnswer: boolean): Slot {
  // A lab that `assign` refuses can still be marked.
  const exercises = labCell.exercises.filter(({ hidden, statement }) => hidden !== undefined && statement);
  const blank = labCell.handedOut ?? studentText({ ...labCell, exercises })?.source;
  return { labCell, blank, isAnswer, added: [] };
}

/** The most cells that are in the lab's order, by their slots. Answers weigh more than all the rest. */
function inOrder(pairs: { index: number; slot: Slot }[]): Set<Slot> {
  const chains: { weight: number; slots: Slot[] }[] = [];
  const heaviest = (among: typeof chains): (typeof chains)[number] =>
    among.reduce((best, chain) => (chain.weight > best.weight ? chain : best), { weight: 0, slots: [] });
  for (const { index, slot } of pairs) {
    const { weight, slots } = heaviest(chains.filter((_, at) => pairs[at].index < index));
    chains.push({ weight: weight + (slot.isAnswer ? pairs.length : 1), slots: [...slots, slot] });
  }
  return new Set(heaviest(chains).slots);
}

export function isRunnable({ cell, source }: ReadCell): boolean {
  return cell.cell_type === "code" && source.trim() !== "" && !hasTag(cell, "skip-execution");
}

/** Gives the lab's code cells, each with the student's. */
export function pairCells(
  labCells: LabCell[],
  submitted: ReadCell[],
  isAnswer: (cell: LabCell) => boolean,
): Slot[] {
  const slots = labCells.filter(isRunnable).map((labCell) => slotOf(labCell, isAnswer(labCell)));
  const cells = submitted.filter(isRunnable);
  const slotFor = new Map<ReadCell, Slot>();
  for (const sign of SIGNS) {
    for (const slot of slots) {
      const fitting = slot.own ? [] : cells.filter((cell) => !slotFor.has(cell) && sign(slot, cell));
      slot.own ??= fitting.find((cell) => sameId(slot, cell)) ?? fitting[0];
      if (slot.own) slotFor.set(slot.own, slot);
    }
  }

  const paired = cells.flatMap((cell) => slotFor.get(cell) ?? []);
  const anchors = inOrder(paired.map((slot) => ({ index: slots.indexOf(slot), slot })));
  let at = -1;
  for (const cell of cells) {
    const slot = slotFor.get(cell);
    if (slot && anchors.has(slot)) at = slots.indexOf(slot);
    if (slot) continue;
    // A cell that is like nothing in the lab, just where an answer is missing, is that answer.
    const next = slots.slice(at + 1).find((later) => later.isAnswer || anchors.has(later));
    if (next?.isAnswer && !next.own) {
      next.own = cell;
      at = slots.indexOf(next);
    } else {
      slots[at]?.added.push(cell);
    }
  }
  return slots;
}
