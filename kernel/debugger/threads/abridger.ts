import type { Iteration } from "./calls.ts";

/** An iteration of one run of a loop. */
interface Turn {
  run: { loop: Iteration["loop"]; last: number };
  count: number;
  outer: Turn | undefined;
  depth: number;
}

/** How far a turn is from both ends of its loop, or of one around it. The last may be only the test that ends the loop. */
function distanceOf(turn: Turn | undefined): number {
  if (!turn) return 0;
  const { count, run, outer } = turn;
  return Math.max(Math.min(count, run.last - 1 - count), distanceOf(outer));
}

/** Of any number of items, keeps a bounded number: those of as many of each loop's first and last iterations as fit. */
export class Abridger<Item> {
  /** How many have been added. */
  total = 0;
  readonly #most: number;
  #entries: { number: number; item: Item; turn: Turn | undefined }[] = [];
  /** How many iterations are kept at each end of a loop. */
  #reach: number;
  /** The latest turn at each depth. */
  readonly #turns: Turn[] = [];

  constructor(most: number) {
    this.#most = most;
    this.#reach = 2 ** Math.floor(Math.log2(most));
  }

  add(item: Item, iteration: Iteration | undefined): void {
    this.#entries.push({ number: this.total++, item, turn: this.#turnOf(iteration) });
    if (this.#entries.length >= 2 * this.#most) this.#shorten(this.#most);
  }

  /** At most `most`, by their numbers. */
  kept(most: number = this.#most): Map<number, Item> {
    if (this.total > most) this.#shorten(most);
    return new Map(this.#entries.map(({ number, item }) => [number, item]));
  }

  #turnOf(iteration: Iteration | undefined): Turn | undefined {
    if (!iteration) return undefined;
    const { loop, count } = iteration;
    const outer = this.#turnOf(iteration.outer);
    const depth = outer ? outer.depth + 1 : 0;
    const latest: Turn | undefined = this.#turns[depth];
    const continues = latest?.run.loop === loop && latest.outer === outer && latest.count <= count;
    if (continues && latest.count === count) return latest;
    const run = continues ? latest.run : { loop, last: 0 };
    run.last = count;
    this.#turns[depth] = { run, count, outer, depth };
    return this.#turns[depth];
  }

  #shorten(most: number): void {
    for (; ; this.#reach /= 2) {
      this.#entries = this.#entries.filter(({ turn }) => distanceOf(turn) < this.#reach);
      if (this.#entries.length <= most) return;
      if (this.#reach === 1) break;
    }
    // Recursion has no loops to cut, and loses its middle.
    this.#entries.splice(most >> 1, this.#entries.length - most);
  }
}

/** Tells each numbered item how many are missing before it. */
export function withSkips<Item extends { number: number }>(items: Item[]): (Item & { skipped?: number })[] {
  return items.map((item, index) => {
    const skipped = index === 0 ? 0 : item.number - items[index - 1].number - 1;
    return skipped > 0 ? { ...item, skipped } : item;
  });
}
