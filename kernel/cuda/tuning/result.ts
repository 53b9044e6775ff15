import { inspect } from "node:util";
import type { DeviceFacts } from "../../ledger/index.ts";
import { drawTuning, Picture, type Sweep, sourceOf, tuningText } from "../../pictures/index.ts";
import { type Displayable, displaySymbol, type MimeBundle } from "../../support/mime.ts";
import type { Choices } from "./options.ts";
import type { TuningFailure, TuningRow } from "./row.ts";

const FAILURES: Record<TuningFailure, string> = {
  compile: "does not compile",
  arguments: "bad config or arguments",
  fit: "does not fit",
  fault: "faults",
  check: "fails the check",
};

const headline = (message: string): string => message.split("\n")[0];

/** The result of `cuda.tune`. In a notebook it shows as a picture. */
export class Tuning<Given extends Choices = Choices> implements Displayable {
  /** One for each combination, in the order in which they were tried. */
  readonly rows: readonly TuningRow<Given>[];
  /** The fastest row. Undefined if all failed, and on the simulator, which has no times. */
  readonly best: TuningRow<Given> | undefined;
  readonly picture: Picture;

  /** @internal */
  constructor(kernel: string, device: DeviceFacts, rows: TuningRow<Given>[]) {
    this.rows = rows;
    this.best = rows
      .filter(({ medianMs }) => !Number.isNaN(medianMs))
      .sort((a, b) => a.medianMs - b.medianMs)[0];
    const sweep: Sweep = {
      kernel,
      device: device.name,
      simulated: device.ledger.driver.simulated,
      names: Object.keys(rows[0].parameters),
      entries: rows.map((row) => ({
        values: Object.values(row.parameters).map(String),
        ms: row.medianMs,
        isBest: row === this.best,
        usage: row.attributes,
        counts: row.counts,
        failure: row.failure && `${FAILURES[row.failure]}: ${headline(row.error ?? "")}`,
        warning: row.warning && headline(row.warning),
      })),
    };
    this.picture = new Picture(sourceOf(sweep, drawTuning, tuningText));
  }

  toString(): string {
    return this.picture.toString();
  }

  [inspect.custom](): string {
    return this.toString();
  }

  [displaySymbol](): MimeBundle {
    return this.picture[displaySymbol]();
  }
}
