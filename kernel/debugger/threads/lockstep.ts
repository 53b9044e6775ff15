import type { Call, Iteration } from "./calls.ts";
import type { LineListener } from "./follower.ts";
import type { Line } from "./line.ts";

/** One step of one lane. */
interface LaneStep {
  number: number;
  /** The same in all lanes that run the same line in the same calls and iterations. */
  progress: number[];
  iteration: Iteration | undefined;
}

/** For each lane, the number of its step, unless it sat out. */
export type Row = (number | undefined)[];

/** A lane this far ahead no longer waits for one that stands still, which is as a rule past the loop. */
const MOST_WAITING = 4096;

/** A line comes after those of the functions that it calls, whose progress starts with its own. */
function compare(a: number[], b: number[]): number {
  const differing = a.findIndex((each, index) => each !== b[index]);
  return differing < 0 || differing >= b.length ? b.length - a.length : a[differing] - b[differing];
}

/**
 * Puts the steps of a warp's lanes in rows. The simulator runs lanes one after the other, so this goes by the source:
 * the lanes that are furthest behind in it move, and so meet the others where their branches join.
 */
export class Lockstep {
  readonly #waiting: LaneStep[][];
  readonly #ended = new Set<number>();
  readonly #onRow: (row: Row, iteration: Iteration | undefined) => void;

  constructor(lanes: number, onRow: (row: Row, iteration: Iteration | undefined) => void) {
    this.#waiting = Array.from({ length: lanes }, () => []);
    this.#onRow = onRow;
  }

  listener(lane: number): LineListener {
    const waiting = this.#waiting[lane];
    // By the lines' depths.
    const progress: number[][] = [];
    let number = 0;
    return {
      opened({ call, caller, depth }: Line): boolean {
        const calls = [call];
        while (caller && calls[0] !== caller.call) calls.unshift(calls[0].caller as Call);
        progress[depth] = (progress[depth - 1] ?? []).concat(...calls.map((each) => each.progress()));
        return false;
      },
      finished: (line) => {
        if (line.isBrace) return;
        waiting.push({ number: number++, progress: progress[line.depth], iteration: line.iteration });
        if (waiting.length > MOST_WAITING) this.#moveOnce();
        if (waiting.length === 1) this.#move();
      },
      ended: () => {
        this.#ended.add(lane);
        this.#move();
      },
    };
  }

  #move(): void {
    const isKnown = (steps: LaneStep[], lane: number): boolean => steps.length > 0 || this.#ended.has(lane);
    while (this.#waiting.every(isKnown) && this.#moveOnce());
  }

  #moveOnce(): boolean {
    let earliest: LaneStep | undefined;
    for (const [next] of this.#waiting)
      if (next && (!earliest || compare(next.progress, earliest.progress) < 0)) earliest = next;
    if (!earliest) return false;
    const { progress, iteration } = earliest;
    const row = this.#waiting.map((steps) =>
      steps[0] && compare(steps[0].progress, progress) === 0 ? steps.shift()?.number : undefined,
    );
    this.#onRow(row, iteration);
    return true;
  }
}
