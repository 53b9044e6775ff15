import { createHash } from "node:crypto";
import { spellKernel } from "../cuda/index.ts";
import type { Execution, Ledger, Resource } from "../ledger/index.ts";
import {
  canCollect,
  recoverFromInterrupt,
  type Session,
  type ShutdownReport,
  session,
  shutDown,
} from "../runtime/index.ts";
import { formatBytes, messageOf, plural } from "../support/format.ts";
import { sumOf } from "../support/lists.ts";
import { Collector, collectNow } from "./collector.ts";
import { Exercises } from "./exercises/exercises.ts";
import { GrowthWatch } from "./growth.ts";
import { lastError } from "./last-error.ts";
import { leaving } from "./leaving.ts";
import { type NameSource, nameResources } from "./names.ts";
import { ShutdownRecorder } from "./shutdowns/record.ts";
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
  /** Undefined unless the end of this process is to be recorded. */
  recorder: ShutdownRecorder | undefined;
  readonly #collector = new Collector();
  readonly #growth = new GrowthWatch();
  /** The latest execution that was told of a collection in its middle. */
  #toldOfCollection: Execution | undefined;
  #names: NameSource = () => [];
  #before: Before = stateBefore(undefined);
  #inSight: ReadonlySet<Resource> = new Set();

  constructor(session: Session) {
    this.session = session;
    this.exercises = new Exercises(session);
  }

  /**
   * Call once, before any cell. From then on signals and exit are the caller's, which must call `shutdown`. How
   * that went is written to `shutdownFile`.
   */
  attach(names: NameSource, shutdownFile?: string): void {
    const { settings, hooks } = this.session;
    this.#names = names;
    this.recorder = shutdownFile === undefined ? undefined : new ShutdownRecorder(shutdownFile);
    settings.releaseAtExit = false;
    hooks.refreshNames = () => void nameResources(names);
    hooks.spellKernel = (code, signature) => spellKernel(names(), code, signature);
    hooks.variables = function* () {
      yield* names();
      yield ["cuda.lastError", lastError];
    };
    hooks.collect = (ledger) => ledger === this.session.ledger && this.#collectNow(ledger);
    hooks.leaving = () => leaving(this.#inSight, nameResources(names));
  }

  beginCell({ count, cellId, source = "" }: CellStart): void {
    const digest = createHash("sha1").update(source).digest("base64");
    this.session.execution = { count, digest, source, cellId, cursor: { line: 0 } };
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
      this.recorder?.noteAlive(ledger);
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
    if (!ledger) return { stuck: false, cutShort: false, failures: [], released: [] };
    return this.recorder?.shutDown(ledger, beforeRelease) ?? shutDown(ledger, undefined, beforeRelease);
  }

  #collectNow(ledger: Ledger): boolean {
    const garbage = canCollect(this.session) ? collectNow(ledger) : [];
    if (garbage.length === 0) return false;
    const { execution, hooks } = this.session;
    if (this.#toldOfCollection !== execution) {
      const size = formatBytes(sumOf(garbage, ({ bytes }) => bytes));
      hooks.notice(
        `Memory ran out, so Warpbook released ${plural(garbage.length, "resource")} (${size}) that nothing could reach. ` +
          "In a loop, `using` or cuda.scope() releases as it goes, and is faster.",
      );
    }
    this.#toldOfCollection = execution;
    return true;
  }

  async #tidy(ledger: Ledger): Promise<void> {
    const inSight = nameResources(this.#names);
    this.#inSight = inSight;
    for (const context of ledger.contexts.all) context.stopwatch.collect();
    await this.#collector.collect(ledger, inSight, this.#names);
    const growth = this.#growth.check(ledger);
    if (growth) this.session.hooks.notice(growth);
  }
}

/** The cells of this process, in the session that the public API works in. */
export const notebook: Notebook = new Notebook(session);
