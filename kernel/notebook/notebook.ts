import { createHash } from "node:crypto";
import type { Ledger, Resource } from "../ledger/index.ts";
import {
  recoverFromInterrupt,
  type Session,
  type ShutdownReport,
  session,
  shutDown,
} from "../runtime/index.ts";
import { messageOf } from "../support/format.ts";
import { Collector } from "./collector.ts";
import { Exercises } from "./exercises/exercises.ts";
import { leaving } from "./leaving.ts";
import { type NameSource, nameResources } from "./names.ts";
import { type Before, stateBefore, summarize } from "./summary.ts";

export interface CellStart {
  /** The execution count. */
  count: number;
  /** With these, a later execution is known for a re-run of this cell. */
  cellId?: string;
  source?: string;
}

/**
 * Joins cells to a session. For each cell: `beginCell`, run it, `session.finishWork`, `endCell`. After an
 * interrupt, `abandonCell` takes the place of `finishWork`.
 */
export class Notebook {
  readonly session: Session;
  readonly exercises: Exercises;
  readonly #collector = new Collector();
  #names: NameSource = () => [];
  #before: Before = stateBefore(undefined);
  #inSight: ReadonlySet<Resource> = new Set();

  constructor(session: Session) {
    this.session = session;
    this.exercises = new Exercises(session);
  }

  /** Call once, before any cell. From then on signals and exit are the caller's, which must call `shutdown`. */
  attach(names: NameSource): void {
    this.#names = names;
    this.session.settings.releaseAtExit = false;
    this.session.hooks.refreshNames = () => void nameResources(names);
    this.session.hooks.leaving = () => leaving(this.#inSight, nameResources(names));
  }

  beginCell({ count, cellId, source = "" }: CellStart): void {
    const digest = createHash("sha1").update(source).digest("base64");
    this.session.execution = { count, digest, cellId, cursor: { line: 0 } };
    const { ledger } = this.session;
    ledger?.beginTally();
    this.#before = stateBefore(ledger);
  }

  /** Gives the object whose `line` the running cell keeps up to date. */
  followLines(cursor: { readonly line: number }): void {
    this.session.execution.cursor = cursor;
  }

  /** False if some work would not stop. It never throws, and returns within a second. */
  abandonCell(): boolean {
    return recoverFromInterrupt(this.session);
  }

  /**
   * Names resources, releases those that nothing can reach, and gives the summary line if the cell changed
   * anything. A cell that `failed` gets the context stack put back. Drop the cell's value and its error
   * first, since they keep arrays alive. It never throws, and never waits for the device.
   */
  async endCell({ failed }: { failed: boolean }): Promise<string | undefined> {
    const { ledger, hooks } = this.session;
    if (!ledger) return undefined;
    try {
      if (failed) ledger.contexts.restore(this.#before.stack);
      if (ledger.live.size > 0) await this.#tidy(ledger);
    } catch (error) {
      hooks.notice(messageOf(error));
    }
    ledger.tally.record.contextStack = ledger.contexts.stack.map((context) => context.id);
    const summary = summarize(ledger, this.#before);
    this.session.execution.cursor = { line: 0 };
    return summary;
  }

  /** Whether a fault has ruined the process, so that only a new one can use the device. */
  get poisoned(): boolean {
    return this.session.ledger?.poison !== undefined;
  }

  /** The device, if one has been opened. It opens none. */
  deviceStatus(): { name: string; simulated: boolean } | undefined {
    const { ledger } = this.session;
    return ledger && { name: this.session.device().name, simulated: ledger.driver.simulated };
  }

  /**
   * Stops work and releases everything in order, within 1.5 s. If the report says `stuck`, the trace has a
   * line that says so, and the process must be killed. It never throws.
   */
  shutdown(beforeRelease?: () => void): ShutdownReport {
    const { ledger } = this.session;
    return ledger
      ? shutDown(ledger, undefined, beforeRelease)
      : { stuck: false, cutShort: false, failures: [] };
  }

  async #tidy(ledger: Ledger): Promise<void> {
    const inSight = nameResources(this.#names);
    this.#inSight = inSight;
    for (const context of ledger.contexts.all) context.stopwatch.collect();
    await this.#collector.collect(ledger, inSight, this.#names);
  }
}

/** The cells of this process, in the session that the public API works in. */
export const notebook: Notebook = new Notebook(session);
