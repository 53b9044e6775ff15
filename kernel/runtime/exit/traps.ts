import { constants } from "node:os";
import { once } from "../../support/once.ts";
import { ACTION, libc, SIGNALS, type Signal, swapAction } from "../../support/signal-actions.ts";

// A JavaScript signal handler runs only when the event loop turns, so with one, a script that is waiting
// or computing would no longer answer Ctrl-C. A trap is a native handler that does nothing and is used
// up by its signal. Any thread can see that it is gone, and a second signal ends the process as usual.

const SA_RESTART = 0x1000_0000;
const SA_RESETHAND = 0x8000_0000;
const SIG_DFL = 0n;
const SIG_IGN = 1n;
/** The system keeps a used trap's mask, which tells it from a default action that someone has set. */
const OUR_MASK = 1n << BigInt(constants.signals.SIGWINCH - 1);

const harmlessHandler = once(() => BigInt(libc().symbol("getpid")));

function actionOf(signal: Signal): { handler: bigint; ours: boolean } {
  const action = swapAction(signal);
  const mask = action.readBigUInt64LE(ACTION.maskAt);
  // gVisor forgets a used trap altogether.
  const ours = mask === OUR_MASK || (mask === 0n && action.readUInt32LE(ACTION.flagsAt) === 0);
  return { handler: action.readBigUInt64LE(ACTION.handlerAt), ours };
}

/** Sets a trap, unless the signal is being ignored, as under nohup. */
export function setTrap(signal: Signal): void {
  if (actionOf(signal).handler === SIG_IGN) return;
  const action = Buffer.alloc(ACTION.bytes);
  action.writeBigUInt64LE(harmlessHandler(), ACTION.handlerAt);
  action.writeBigUInt64LE(OUR_MASK, ACTION.maskAt);
  action.writeUInt32LE(SA_RESTART + SA_RESETHAND, ACTION.flagsAt);
  swapAction(signal, action);
}

/** A library that saves and restores a handler with `signal()` leaves one that would swallow the signal. */
export function mendTraps(): void {
  for (const signal of SIGNALS) {
    const { handler, ours } = actionOf(signal);
    if (handler === harmlessHandler() && !ours) setTrap(signal);
  }
}

export function removeTrap(signal: Signal): void {
  if (actionOf(signal).handler === harmlessHandler()) swapAction(signal, Buffer.alloc(ACTION.bytes));
}

/** The signal that has used up its trap, if any. */
export function sprungTrap(): Signal | undefined {
  return SIGNALS.find((signal) => {
    const { handler, ours } = actionOf(signal);
    return handler === SIG_DFL && ours;
  });
}

/** Lets a signal whose trap is gone end the process. `process.kill` would wait for the watcher's debugger. */
export function dieOf(signal: Signal): void {
  libc().func("int kill(int, int)")(process.pid, constants.signals[signal]);
}
