// A submission's code in the order in which the student ran it, or from the top if that was not saved.
import { append } from "../support/lists.ts";
import { type Fragment, squeeze } from "./fragments.ts";
import type { ReadCell } from "./lab.ts";
import type { Slot } from "./pairing.ts";
import { countOf, didNotCompile } from "./saved.ts";
import { contains } from "./solutions.ts";

export interface OwnFragment extends Fragment {
  cell: ReadCell;
}

/** A point in the student's session: an offset in a cell as it ran, or with no cell, the end. */
export interface Moment {
  cell?: ReadCell;
  start: number;
}

const END = Number.MAX_SAFE_INTEGER;

/** Compares lists of numbers as words are compared. */
function compare(a: number[], b: number[]): number {
  const at = a.findIndex((value, index) => value !== b[index]);
  return at < 0 ? 0 : a[at] - b[at];
}

export function endOf(cell: ReadCell | undefined): Moment {
  return { cell, start: END };
}

export class History {
  /** All but the exercises, the earliest first. */
  readonly fragments: OwnFragment[];
  readonly #definers = new Map<string, OwnFragment[]>();
  readonly #hasCounts: boolean;
  /** Answers that are still as they were handed out. */
  readonly #untouched: Set<ReadCell | undefined>;

  constructor(cells: ReadCell[], slots: Slot[]) {
    this.#hasCounts = cells.some((cell) => countOf(cell) !== undefined);
    const blanks = slots.flatMap(({ isAnswer, blank }) => (isAnswer ? squeeze(blank) : []));
    this.#untouched = new Set(cells.filter(({ source }) => blanks.includes(squeeze(source))));
    this.fragments = cells
      .flatMap((cell) => cell.fragments.map((fragment) => ({ ...fragment, cell })))
      .filter((fragment) => !fragment.cell.exercises.some((call) => contains(fragment, call)))
      .sort((a, b) => compare(this.#timeOf(a), this.#timeOf(b)));
    for (const fragment of this.fragments)
      for (const name of fragment.defines) append(this.#definers, name, fragment);
    // A variable hides a CUDA cell's name, and the lab's own need nothing of the student's.
    const taken = new Set([
      ...this.#definers.keys(),
      ...slots.flatMap(({ labCell }) => labCell.names),
      ...slots.flatMap(({ isAnswer, labCell }) =>
        isAnswer ? [] : labCell.fragments.flatMap(({ offers = [] }) => offers),
      ),
    ]);
    for (const fragment of this.fragments) {
      fragment.offers = fragment.offers?.filter((name) => !taken.has(name));
      for (const name of fragment.offers ?? []) append(this.#definers, name, fragment);
    }
  }

  isBefore(first: Moment, second: Moment): boolean {
    return compare(this.#timeOf(first), this.#timeOf(second)) < 0;
  }

  isUntouched(cell: ReadCell): boolean {
    return this.#untouched.has(cell);
  }

  /** The definitions of a name: first the one that held at `moment`, then the others, the likeliest first. */
  definitionsAt(name: string, moment: Moment): OwnFragment[] {
    const rank = (fragment: OwnFragment): number[] => {
      const { cell, kind } = fragment;
      const isHoisted = cell === moment.cell && kind === "definition";
      const neverRan = this.#hasCounts && countOf(cell) === undefined && cell !== moment.cell;
      const held = !neverRan && (isHoisted || this.isBefore(fragment, moment));
      const [time, index, start] = this.#timeOf(fragment);
      const nearness = held ? [0, -time, -index] : [1, time, index];
      return [Number(this.isUntouched(cell)), Number(didNotCompile(cell)), ...nearness, -start];
    };
    const all = (this.#definers.get(name) ?? []).filter((fragment) => fragment !== moment);
    return all.sort((a, b) => compare(rank(a), rank(b)));
  }

  #timeOf({ cell, start }: Moment): number[] {
    return cell ? [countOf(cell) ?? END, cell.index, start] : [END, END, END];
  }
}
