import { performance } from "node:perf_hooks";
import {
  type Ledger,
  type Released,
  type Resource,
  release,
  releaseOrder,
  StuckError,
  TraceFile,
} from "../../ledger/index.ts";
import { critical } from "../../support/critical.ts";
import { messageOf } from "../../support/format.ts";
import { Monitor } from "../checks/monitor.ts";
import { resumeAfterStop } from "../checks/waits.ts";
import { abortCaptures } from "../streams/capture.ts";
import type { Session } from "./session.ts";

/** Work that is nearly done may finish, with its results and its output, before it is told to stop. */
const GRACE_MS = 500;
/** Jupyter sends SIGTERM 2.5 s into a shutdown. */
const STOP_MS = 1000;
const LISTEN_MS = 100;

/** Waits for all work, for at most `ms`, and says whether it ended. Faults go to `failures`. */
function drainWithin(ledger: Ledger, ms: number, failures: unknown[]): boolean {
  ledger.deadline = performance.now() + ms;
  try {
    ledger.drainDevice();
  } catch (error) {
    if (error instanceof StuckError) return false;
    failures.push(error);
  } finally {
    ledger.deadline = Number.POSITIVE_INFINITY;
  }
  return true;
}

/**
 * Asks running kernels to stop, and says whether all work ended within `ms`. With `force`, a simulator
 * ends those that do not listen, which no GPU can.
 */
export function stopWork(ledger: Ledger, ms: number, failures: unknown[], force: boolean): boolean {
  const busy = [...ledger.contexts.all].filter((context) => context.busy);
  for (const context of busy) {
    try {
      Monitor.peek(context)?.stop();
    } catch (error) {
      failures.push(error);
    }
  }
  const { analysis } = ledger.driver;
  if (force && analysis && !drainWithin(ledger, LISTEN_MS, failures))
    critical(() => analysis.cancelKernels());
  if (!drainWithin(ledger, ms, failures)) return false;
  for (const context of busy) resumeAfterStop(context);
  return true;
}

/** An interrupt is to end a kernel within a second. */
const INTERRUPT_MS = 900;

/**
 * Call after an interrupt, which skips `finally`: ends captures, stops kernels and unwinds what was left open.
 * False if some work would not stop. It never throws, and returns within a second.
 */
export function recoverFromInterrupt(session: Session): boolean {
  const { ledger } = session;
  const failures: unknown[] = [];
  if (ledger) abortCaptures(ledger);
  const stopped = !ledger || stopWork(ledger, INTERRUPT_MS, failures, true);
  session.scopes.current = undefined;
  session.unwind.run(session.execution, stopped, failures);
  for (const failure of failures) session.hooks.notice(messageOf(failure));
  return stopped;
}

export interface ShutdownReport {
  /** Work would not stop, so nothing was released: any free would block. Kill the process. */
  stuck: boolean;
  /** Work was still running after its grace, and was asked to stop. */
  cutShort: boolean;
  /** Faults that no wait had reported, and releases that failed. */
  failures: unknown[];
  /** Each release, in order. */
  released: Released[];
}

/** What `shutDown` would release now, in its order. */
export function shutdownOrder(ledger: Ledger): Resource[] {
  return releaseOrder(ledger.contexts.all);
}

/** Ends all work and releases everything, children before their contexts. It never throws. */
export function shutDown(
  ledger: Ledger,
  graceMs: number = GRACE_MS,
  beforeRelease?: () => void,
): ShutdownReport {
  const failures: unknown[] = [];
  const attempt = (step: () => void): void => {
    try {
      step();
    } catch (error) {
      failures.push(error);
    }
  };
  attempt(() => abortCaptures(ledger));
  const cutShort = !drainWithin(ledger, graceMs, failures);
  if (cutShort && !stopWork(ledger, STOP_MS, failures, false)) {
    TraceFile.fromEnvironment()?.appendStuck();
    return { stuck: true, cutShort, failures, released: [] };
  }
  beforeRelease?.();
  for (const context of ledger.contexts.all) attempt(() => context.report());
  attempt(() => ledger.contexts.restore([]));
  attempt(() => ledger.postponed.run(true));
  const released: Released[] = [];
  attempt(() => release(ledger.contexts.all, "shutdown", released));
  return { stuck: false, cutShort, failures, released };
}
