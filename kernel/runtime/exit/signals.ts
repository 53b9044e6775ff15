import { isMainThread, Worker } from "node:worker_threads";
import { criticalState } from "../../support/critical.ts";
import { built } from "../../support/paths.ts";
import { SIGNALS, type Signal } from "../../support/signal-actions.ts";
import { dieOf, removeTrap, setTrap, sprungTrap } from "./traps.ts";
import type { WatcherData } from "./watcher.ts";

const HANDLER_KEY = "warpbook.signal";

/**
 * Calls `cleanUp` before SIGINT, SIGTERM or SIGHUP ends the process. One that the program listens for is its own
 * affair. The result tells whether a signal has come that nothing has acted on yet.
 */
export function beforeFatalSignal(cleanUp: () => void): () => Signal | undefined {
  let watching = false;
  const pendingSignal = (): Signal | undefined => (watching ? sprungTrap() : undefined);
  if (!isMainThread || process.platform !== "linux") return pendingSignal;
  const trapUnheard = (): void => {
    for (const signal of SIGNALS) if (watching && process.listenerCount(signal) === 0) setTrap(signal);
  };
  let answered = false;
  const answer = (): void => {
    const signal = pendingSignal();
    if (!signal || answered) return;
    answered = true;
    // The watcher is keeping this thread out of the critical section, and this call will not return.
    Atomics.store(criticalState, 0, 0);
    cleanUp();
    dieOf(signal);
  };
  try {
    watching = true;
    trapUnheard();
  } catch {
    // This C library is not one that we know. Signals then end the process at once, and the driver cleans up.
    watching = false;
    return pendingSignal;
  }
  process.on("removeListener", (event) => SIGNALS.includes(event as Signal) && trapUnheard());
  Object.defineProperty(globalThis, Symbol.for(HANDLER_KEY), { value: answer, configurable: true });

  const workerData: WatcherData = { criticalState, expression: `globalThis[Symbol.for("${HANDLER_KEY}")]()` };
  const options = { workerData, execArgv: [], env: {}, stdout: true, stderr: true };
  const watcher = new Worker(built("kernel/runtime/exit/watcher.js"), options);
  watcher.on("message", answer).on("error", () => {
    answer();
    watching = false;
    for (const signal of SIGNALS) removeTrap(signal);
  });
  watcher.unref();
  return pendingSignal;
}
