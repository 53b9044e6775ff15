// The main thread's side of the watchdog.
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import { critical, criticalState } from "../../support/critical.ts";
import { built } from "../../support/paths.ts";
import { INTERRUPTED } from "../../support/runner-protocol.ts";
import type { DebugOrder, Order, Question } from "../messages.ts";
import { send } from "../process/pipes.ts";
import { SLOTS, signalChildren, type WatchdogData } from "./slots.ts";

/** How often stopped code looks for an interrupt. */
const STOPPED_POLL_MS = 40;

const slots = new Int32Array(new SharedArrayBuffer(4 * Object.keys(SLOTS).length));
const answers = new MessageChannel();
const debugOrders = new MessageChannel();
let questions = 0;
let startedId = 0;
let watchdog: Worker | undefined;

/** Takes up the orders so far, which can then cause no termination. Returns whether there were any. */
function acknowledge(): boolean {
  const orders = Atomics.load(slots, SLOTS.ordered);
  if (Atomics.load(slots, SLOTS.acknowledged) >= orders) return false;
  Atomics.store(slots, SLOTS.acknowledged, orders);
  signalChildren(slots);
  send({ type: "acknowledged", orders });
  return true;
}

/** Does nothing the second time. */
export function startWatchdog(on: {
  interrupt(): void;
  shutdown(): void;
  debug(hasOrders: boolean): void;
}): void {
  if (watchdog) return;
  const workerData: WatchdogData = {
    slots,
    criticalState,
    answers: answers.port2,
    debugOrders: debugOrders.port2,
  };
  // Without its own stdout and stderr, a worker makes the process's non-blocking.
  const options = {
    workerData,
    transferList: [answers.port2, debugOrders.port2],
    stdout: true,
    stderr: true,
  };
  watchdog = new Worker(built("kernel/runner/interrupts/watchdog.js"), options);
  watchdog.on("message", () => {
    const isNew = critical(acknowledge);
    if (Atomics.load(slots, SLOTS.shutdown) === 1) on.shutdown();
    else if (isNew) on.interrupt();
    on.debug(Atomics.load(slots, SLOTS.debugOrders) > 0);
  });
}

/** From now on nothing interrupts, and the watchdog kills the process if it has not ended in time. */
export function announceExit(): void {
  critical(() => {
    Atomics.store(slots, SLOTS.shutdown, 1);
    Atomics.store(slots, SLOTS.acknowledged, 2 ** 31 - 1);
  });
  watchdog?.postMessage(null);
}

export function announceRelease(): void {
  Atomics.store(slots, SLOTS.releasing, 1);
}

/** Loads that an earlier request left unfinished no longer make an interrupt wait. */
export function markStarted(id: number): void {
  startedId = id;
  Atomics.store(slots, SLOTS.loading, 0);
}

/** The id of the last request that was interrupted. */
export function interruptedId(): number {
  return Atomics.load(slots, SLOTS.interrupted);
}

export function isOrphaned(): boolean {
  return Atomics.load(slots, SLOTS.orphaned) === 1;
}

/** Asks an interrupt to wait a moment for `load`. */
export async function whileLoading<Module>(load: () => Promise<Module>): Promise<Module> {
  const request = startedId;
  Atomics.add(slots, SLOTS.loading, 1);
  try {
    return await load();
  } finally {
    if (startedId === request) Atomics.sub(slots, SLOTS.loading, 1);
  }
}

/** Blocks until the supervisor answers. An interrupt can end the wait. */
export function ask<Answer>(question: Question): Answer {
  const id = ++questions;
  send({ type: "question", id, question });
  for (;;) {
    const seen = Atomics.load(slots, SLOTS.answers);
    const answer = receiveMessageOnPort(answers.port1)?.message as Order | undefined;
    if (!answer) Atomics.wait(slots, SLOTS.answers, seen);
    else if (answer.type === "answer" && answer.id === id) {
      if (answer.error !== undefined) throw new Error(answer.error);
      return answer.value as Answer;
    }
  }
}

/** Whether an interrupt or a shutdown has been ordered that this thread has yet to take up. */
export function isInterruptDue(): boolean {
  return Atomics.load(slots, SLOTS.acknowledged) < Atomics.load(slots, SLOTS.ordered);
}

export function takeDebugOrders(): DebugOrder[] {
  const orders: DebugOrder[] = [];
  for (
    let next = receiveMessageOnPort(debugOrders.port1);
    next;
    next = receiveMessageOnPort(debugOrders.port1)
  ) {
    orders.push(next.message);
    Atomics.sub(slots, SLOTS.debugOrders, 1);
  }
  return orders;
}

/** Blocks until there is one, or for a moment. */
export function awaitDebugOrder(): void {
  Atomics.wait(slots, SLOTS.debugOrders, 0, STOPPED_POLL_MS);
}

function withPaused<Result>(paused: number, work: () => Result): Result {
  const before = Atomics.exchange(slots, SLOTS.paused, paused);
  try {
    return work();
  } finally {
    Atomics.store(slots, SLOTS.paused, before);
  }
}

/**
 * For `work` inside one of V8's pauses. A termination would wait for the pause to end, and until then keep this
 * thread out of critical sections. So `work` must ask {@link isInterruptDue} first, and as it goes.
 */
export function refusingTermination<Result>(work: () => Result): Result {
  return withPaused(1, work);
}

/** For an evaluation in a paused frame, which V8 does terminate. Afterwards, ask {@link isInterruptDue} again. */
export function allowingTermination<Result>(work: () => Result): Result {
  const result = withPaused(0, work);
  if (isInterruptDue()) throw new Error(INTERRUPTED.evalue);
  return result;
}

/** For code that must not go on once an interrupt is due. */
export function awaitTermination(): never {
  for (;;) awaitDebugOrder();
}
