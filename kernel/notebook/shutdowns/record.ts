import { performance } from "node:perf_hooks";
import { chartOf, plannedSteps, type ReleaseStep, reasonOf, stepOf } from "../../cuda/index.ts";
import { isUsers, type Ledger, type Released } from "../../ledger/index.ts";
import { type ReleaseChart, shorten } from "../../pictures/index.ts";
import { type ShutdownReport, shutDown } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { SHUTDOWN_FORMAT, type ShutdownHeader, writeShutdownFile } from "../../support/shutdown-files.ts";

/** Of more steps, a record keeps this many from each end. */
const STEPS_AT_EACH_END = 150;
const MOST_FAILURES = 5;

/** A release that was really made, or tried. */
export interface ShutdownStep extends ReleaseStep {
  /** How long it took. */
  ms: number;
  /** Why it failed, if it did. */
  error?: string;
}

/** How a runner ended. It holds names and sizes, and no data or code. */
export interface ShutdownRecord extends ShutdownHeader {
  /** What was released, once that has happened. Until then, what is alive. */
  chart?: ReleaseChart;
  steps?: ShutdownStep[];
  /** The wait for running work, and the releases. */
  ms?: number;
  /** Running work had to be stopped. */
  cutShort?: boolean;
  /** The cell in which a kernel's fault had ruined the process, so that the driver refused to release. */
  poisonedIn?: number;
  /** The first line of each fault that no wait had reported, and of each failure to release. */
  failures?: string[];
}

function storedStep({ resource, ms, error }: Released): ShutdownStep {
  const name = resource.name && shorten(resource.name, 80);
  return {
    ...stepOf(resource),
    name,
    ms: Number(ms.toFixed(3)),
    error: error === undefined ? undefined : reasonOf(error),
  };
}

/** Keeps a runner's file true, so that it says something useful however the process ends. */
export class ShutdownRecorder {
  readonly file: string;
  #record: ShutdownRecord = { version: SHUTDOWN_FORMAT, pid: process.pid, state: "running" };
  #noted = "";

  constructor(file: string) {
    this.file = file;
  }

  /** Call between cells. It writes only if what is alive has changed. */
  noteAlive(ledger: Ledger): void {
    const alive = `${ledger.live.size} ${sumOf(ledger.live, ({ id }) => id)}`;
    if (alive === this.#noted) return;
    this.#noted = alive;
    this.#write({ chart: chartOf(plannedSteps()) });
  }

  /** Shuts the ledger down, and records how that went. */
  shutDown(ledger: Ledger, beforeRelease?: () => void): ShutdownReport {
    const start = performance.now();
    const report = shutDown(ledger, undefined, () => {
      beforeRelease?.();
      this.#write({ state: "releasing" });
    });
    const { stuck, cutShort, failures } = report;
    const released = report.released.filter(
      ({ resource, error }) => isUsers(resource) || (error !== undefined && !ledger.poison),
    );
    const kept = released.filter((_, i) => i < STEPS_AT_EACH_END || i >= released.length - STEPS_AT_EACH_END);
    this.#write({
      state: stuck ? "stuck" : "released",
      endedAt: new Date().toISOString(),
      ms: performance.now() - start,
      cutShort,
      poisonedIn: ledger.poison?.cell,
      failures: failures.slice(0, MOST_FAILURES).map((each) => shorten(messageOf(each).split("\n")[0], 300)),
      chart: chartOf(stuck ? plannedSteps() : released),
      steps: kept.map(storedStep),
    });
    return report;
  }

  #write(changes: Partial<ShutdownRecord>): void {
    this.#record = { ...this.#record, ...changes };
    writeShutdownFile(this.file, this.#record);
  }
}
