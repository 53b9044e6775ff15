import { writeSync } from "node:fs";
import { inspect } from "node:util";
import { libc, type Signal } from "../../support/signal-actions.ts";
import type { Session } from "../session/session.ts";
import { shutDown } from "../session/shutdown.ts";
import { beforeFatalSignal } from "./signals.ts";
import { dieOf } from "./traps.ts";

/** A script that ends by itself is in less of a hurry than one that was sent a signal. */
const EXIT_GRACE_MS = 1000;

function print(text: string): void {
  try {
    writeSync(2, `${text}\n`);
  } catch {
    // After a hang-up there is nobody to tell.
  }
}

/** Sees to it that a plain script releases everything in order, however it ends. */
export function releaseAtExit(session: Session): void {
  let uncaught: unknown;
  process.on("uncaughtExceptionMonitor", (error) => {
    uncaught = error;
  });

  /** Whether a kernel is still running on a GPU, where the driver's own exit handlers could wait for it. */
  const releaseEverything = (graceMs?: number): boolean => {
    const { ledger } = session;
    if (!ledger) return false;
    const { stuck, cutShort, failures } = shutDown(ledger, graceMs);
    for (const failure of failures) print(String(failure));
    if (failures.length > 0) process.exitCode ||= 1;
    if (stuck)
      print("Warpbook: a kernel would not stop, so the process ends without releasing its resources.");
    else if (cutShort)
      print("Warpbook: work that was still running at exit was stopped. cuda.synchronize() waits for it.");
    return stuck && !ledger.driver.simulated;
  };

  const pendingSignal = beforeFatalSignal(releaseEverything);

  // Not a listener, which would run before the program's own, and those may still use their arrays.
  const emit = process.emit as (this: unknown, event: string, ...args: unknown[]) => boolean;
  process.emit = function (this: unknown, event: string, ...args: unknown[]): boolean {
    try {
      return emit.call(this, event, ...args);
    } finally {
      if (event === "exit") leave(releaseEverything(EXIT_GRACE_MS), pendingSignal(), uncaught);
    }
  } as typeof process.emit;
}

function leave(atOnce: boolean, signal: Signal | undefined, uncaught: unknown): void {
  if (signal) dieOf(signal);
  if (!atOnce) return;
  // Node would print this after the exit event.
  if (uncaught !== undefined) print(inspect(uncaught));
  libc().func("void _exit(int)")(Number(process.exitCode ?? 0));
}
