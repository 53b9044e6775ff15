// The words that the runner's main thread and its watchdog share.
import type { MessagePort } from "node:worker_threads";

export const SLOTS = {
  /** The id of the last request that was interrupted. */
  interrupted: 0,
  /** How many interrupts and shutdowns have been ordered, and how many the main thread has taken up. */
  ordered: 1,
  acknowledged: 2,
  /** 1 once a shutdown is ordered. */
  shutdown: 3,
  /** 1 once the supervisor is known to be dead. */
  orphaned: 4,
  /** Counts the answers that were posted. */
  answers: 5,
  /** How many modules are loading. Terminated half-way, a module could never be loaded again. */
  loading: 6,
  /** 1 while child processes have yet to hear of an interrupt. */
  signalDue: 7,
  /** 1 once a shutdown has stopped all work, and only the release is left. */
  releasing: 8,
  /** How many of the debugger's orders the main thread has yet to take. */
  debugOrders: 9,
  /** 1 while V8 has paused the main thread for the debugger, and so would put a termination off. */
  paused: 10,
} as const;

/** The symbol on `process` of what the watchdog calls when a busy main thread does not take those orders. */
export const DEBUGGER_KEY = "warpbook.debugger";

/** Passes an interrupt on to child processes. Of the two threads, only the first to get here does. */
export function signalChildren(slots: Int32Array): void {
  if (Atomics.exchange(slots, SLOTS.signalDue, 0) === 1) process.kill(-process.pid, "SIGINT");
}

export interface WatchdogData {
  slots: Int32Array;
  criticalState: Int32Array;
  answers: MessagePort;
  debugOrders: MessagePort;
}
