// The global timers, tied to the execution that sets them. This is what stops a library's loop that sleeps.
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers";
import timerPromises from "node:timers/promises";
import { promisify } from "node:util";
import { critical } from "../../support/critical.ts";
import { owned, wait } from "./ownership.ts";

type Callback = (...args: unknown[]) => void;

/** Each immediate that has yet to run, with its callback. */
const immediates = new Map<NodeJS.Immediate, () => void>();

function queueImmediate(callback: () => void): NodeJS.Immediate {
  const immediate = timers.setImmediate(() => {
    // Terminated inside any immediate but the first of a turn, Node's loop throws for ever. Between two is safe.
    process.nextTick(callback);
    immediates.delete(immediate);
  });
  immediates.set(immediate, callback);
  return immediate;
}

function clearImmediate(immediate: NodeJS.Immediate): void {
  immediates.delete(immediate);
  timers.clearImmediate(immediate);
}

/** A termination in one immediate loses those behind it, and Node's loop then spins, waiting for them. */
export function requeueImmediates(): void {
  for (const [immediate, callback] of [...immediates]) {
    const wasCleared = (immediate as { _destroyed?: boolean })._destroyed;
    clearImmediate(immediate);
    if (!wasCleared) queueImmediate(callback);
  }
}

/** Resolves after one turn of the event loop, whoever is interrupted meanwhile. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => critical(() => queueImmediate(resolve)));
}

const SCHEDULERS: Record<string, (callback: Callback, ...rest: [number?, ...unknown[]]) => unknown> = {
  setTimeout: (callback, ...rest) => timers.setTimeout(owned(callback, timers.clearTimeout), ...rest),
  setInterval: (callback, ...rest) => timers.setInterval(owned(callback, timers.clearInterval), ...rest),
  setImmediate(callback, ...args) {
    const run = owned<void>(callback, () => {});
    return queueImmediate(() => run(...args));
  },
};

export function ownTimers(): void {
  for (const [name, schedule] of Object.entries(SCHEDULERS)) {
    // An interrupt half-way through Node's lists would lose other timers too.
    const global = (callback: Callback, ...rest: [number?, ...unknown[]]): unknown =>
      typeof callback === "function"
        ? critical(() => schedule(callback, ...rest))
        : Reflect.get(timers, name)(callback);
    Reflect.set(globalThis, name, Object.defineProperty(global, "name", { value: name }));
    if (name === "setInterval") continue;
    const sleep = Reflect.get(timerPromises, name);
    const ownedSleep = (...args: unknown[]): unknown => wait(critical(() => sleep(...args)));
    Reflect.set(global, promisify.custom, ownedSleep);
    Reflect.set(timerPromises, name, ownedSleep);
  }
  Object.assign(globalThis, { clearImmediate });
  syncBuiltinESMExports();
}
