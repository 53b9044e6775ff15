import { drawWarp, Picture, sourceOf, type WarpModel, warpText } from "../../pictures/index.ts";
import { formatIndex } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Index3, WarpRow, WarpTrace } from "../model.ts";
import { formatValue } from "../variables/format.ts";
import { indexInto } from "./position.ts";
import type { Subject } from "./subject.ts";

const MOST_ROWS = 24;

/** Which rows to draw. The stepper marks its own thread's `lane`, and the `current` one of the rows. */
export interface WarpExcerpt {
  from: number;
  count?: number;
  lane?: number;
  current?: number;
}

function warpModel(subject: Subject, trace: WarpTrace, excerpt: WarpExcerpt): WarpModel {
  const { from, count = MOST_ROWS, lane, current } = excerpt;
  const { block, warp, threads, rows, fault } = trace;
  const shown = rows.slice(from, from + count);
  const [first, last] = [0, -1].map((index) => formatIndex(threads.at(index) as Index3, subject.block));
  const more =
    from + count < rows.length && lane === undefined ? ` For the next ones: .at(${from + count}).` : "";
  const range = `rows ${formatCount(from)}–${formatCount(from + shown.length - 1)}`;
  return {
    kernel: subject.kernel,
    who: `warp ${warp} of block ${formatIndex(block, subject.grid)} · threads ${first} to ${last}`,
    lines: shown.map((row, index) => ({
      ...subject.source.at(row),
      variable: row.variable,
      lanes: row.lanes.map((value) =>
        value === null ? "" : value === undefined ? value : formatValue(value, 24),
      ),
      skipped: row.skipped ?? 0,
      current: from + index === current,
    })),
    lane,
    notes: [
      shown.length < rows.length && `These are ${range} of ${formatCount(rows.length)}.${more}`,
      fault && `The block did not end: ${fault}`,
    ].flatMap((note) => note || []),
  };
}

/** A picture of which lanes of one warp ran which line, with a variable's value in each. */
export class WarpPicture extends Picture {
  readonly block: Index3;
  readonly warp: number;
  /** The thread of each lane. A block's last warp may have fewer than 32. */
  readonly threads: Index3[];
  /** In the order in which the warp ran them. Of a long loop, only the first and last passes are here. */
  readonly rows: WarpRow[];
  /** How many rows it has, with those that were left out. */
  readonly total: number;
  /** The names that `variable` can have. */
  readonly variables: string[];
  /** What ended its block early, such as a deadlock. */
  readonly fault: string | undefined;
  readonly #subject: Subject;
  readonly #trace: WarpTrace;

  /** @internal */
  constructor(subject: Subject, trace: WarpTrace, excerpt: WarpExcerpt = { from: 0 }) {
    super(sourceOf(warpModel(subject, trace, excerpt), drawWarp, warpText));
    ({
      block: this.block,
      warp: this.warp,
      threads: this.threads,
      rows: this.rows,
      total: this.total,
    } = trace);
    this.variables = trace.variables;
    this.fault = trace.fault;
    this.#subject = subject;
    this.#trace = trace;
  }

  /** The picture that starts at this one of its `rows`. A negative number counts from the end. */
  at(row: number): WarpPicture {
    return new WarpPicture(this.#subject, this.#trace, { from: indexInto(this.rows.length, row, "row") });
  }
}
