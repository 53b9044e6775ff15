// A worker thread that reaches the main thread whatever that is doing, and ends the process if it must.
import { readFileSync, writeSync } from "node:fs";
import { Session } from "node:inspector";
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { TraceFile } from "../../ledger/index.ts";
import { whileOutsideCritical } from "../../support/critical.ts";
import { jsonLineReader } from "../../support/lines.ts";
import { SHUTDOWN_DEADLINE_MS, STUCK_AT_SHUTDOWN, WATCHDOG_FD } from "../../support/runner-protocol.ts";
import type { DebugOrder, Order } from "../messages.ts";
import { DEBUGGER_KEY, SLOTS, signalChildren, type WatchdogData } from "./slots.ts";

const POLL_MS = 4;
const DEBUG_DELAYS_MS = [30, 100, 300, 1_000];
/**
 * A main thread that merely awaits answers by itself, and is spared a termination, which could land in
 * Node's own code. On a loaded machine that can take long, so it is its CPU time that shows a loop.
 */
const GRACE = { cpuTicks: 2, blockedMs: 150, starvedMs: 600, loadingMs: 800 };

const SLOW_RELEASE =
  "The driver was slow to release everything, so the runner is killed, which does the rest.\n";

const { slots, criticalState, answers, debugOrders } = workerData as WatchdogData;
const main = parentPort as MessagePort;
let isAsking = false;

/** V8 takes this up in the middle of whatever JavaScript the main thread runs. */
function tellInspector(method: string, params?: object): Promise<void> {
  const session = new Session();
  session.connectToMainThread();
  return new Promise((resolve) => {
    session.post(method, params, () => {
      // While a session is connected, an exit waits for "the debugger" and says so.
      session.disconnect();
      resolve();
    });
  });
}

function terminateJavaScript(): Promise<void> {
  const ended = tellInspector("Runtime.terminateExecution");
  // A termination is over only once it has met some JavaScript, so an idle thread is given some.
  main.postMessage(null);
  // A call such as `execSync` returns only when its child ends.
  signalChildren(slots);
  return ended;
}

/** A cell that spins takes no messages, but must get its new breakpoints, and pause. */
async function passToDebugger(order: DebugOrder): Promise<void> {
  debugOrders.postMessage(order);
  Atomics.add(slots, SLOTS.debugOrders, 1);
  Atomics.notify(slots, SLOTS.debugOrders);
  main.postMessage(null);
  if (order.kind === "request") return;
  const expression = `void process[Symbol.for("${DEBUGGER_KEY}")]?.()`;
  // A call can come at a moment when the debugger cannot take it.
  for (const delayMs of DEBUG_DELAYS_MS) {
    await sleep(delayMs);
    if (Atomics.load(slots, SLOTS.debugOrders) <= 0 || isPaused() || !isAcknowledged()) return;
    await tellInspector("Runtime.evaluate", { expression });
  }
}

/** The main thread then looks for interrupts by itself. */
function isPaused(): boolean {
  return Atomics.load(slots, SLOTS.paused) === 1;
}

/** The main thread's alone, since a collection or a compilation keeps others busy. A tick is 10 ms. */
function mainThread(): { isRunnable: boolean; cpuTicks: number } {
  try {
    const stat = readFileSync(`/proc/self/task/${process.pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return { isRunnable: fields[0] === "R", cpuTicks: Number(fields[11]) + Number(fields[12]) };
  } catch {
    return { isRunnable: false, cpuTicks: 0 };
  }
}

function startGracePeriod(): () => boolean {
  const since = performance.now();
  const before = mainThread();
  return () => {
    const waitedMs = performance.now() - since;
    if (Atomics.load(slots, SLOTS.loading) > 0) return waitedMs > GRACE.loadingMs;
    const { isRunnable, cpuTicks } = mainThread();
    if (cpuTicks - before.cpuTicks >= GRACE.cpuTicks) return true;
    return waitedMs > (isRunnable ? GRACE.starvedMs : GRACE.blockedMs);
  };
}

function isAcknowledged(): boolean {
  return Atomics.load(slots, SLOTS.acknowledged) >= Atomics.load(slots, SLOTS.ordered);
}

/** Keeps asking until the main thread has taken up every order. */
async function interruptMainThread(): Promise<void> {
  Atomics.add(slots, SLOTS.ordered, 1);
  // A second loop's termination could land in the answer to the first one's.
  if (isAsking) return;
  isAsking = true;
  let isOverdue = startGracePeriod();
  while (!isAcknowledged()) {
    main.postMessage(null);
    await sleep(POLL_MS);
    if (isPaused()) isOverdue = startGracePeriod();
    if (isAcknowledged() || !isOverdue()) continue;
    await whileOutsideCritical(criticalState, async () => {
      if (!isAcknowledged() && !isPaused()) await terminateJavaScript();
    });
    isOverdue = startGracePeriod();
  }
  isAsking = false;
}

function giveUp(): void {
  const isReleasing = Atomics.load(slots, SLOTS.releasing) === 1;
  const trace = TraceFile.fromEnvironment();
  if (isReleasing) trace?.append({ call: "shutdown", result: "RELEASE_DID_NOT_END" });
  else trace?.appendStuck();
  try {
    writeSync(2, isReleasing ? SLOW_RELEASE : STUCK_AT_SHUTDOWN);
  } finally {
    process.kill(-process.pid, "SIGKILL");
  }
}

function startDeadline(): void {
  setTimeout(giveUp, SHUTDOWN_DEADLINE_MS);
}

function shutDown(): void {
  startDeadline();
  if (Atomics.exchange(slots, SLOTS.shutdown, 1) === 1) return;
  Atomics.store(slots, SLOTS.signalDue, 1);
  void interruptMainThread();
}

function obey(order: Order): void {
  if (order.type === "shutdown") {
    shutDown();
  } else if (order.type === "debug") {
    void passToDebugger(order.order);
  } else if (order.type === "answer") {
    answers.postMessage(order);
    Atomics.add(slots, SLOTS.answers, 1);
    Atomics.notify(slots, SLOTS.answers);
  } else {
    Atomics.store(slots, SLOTS.interrupted, order.id);
    if (order.running) Atomics.store(slots, SLOTS.signalDue, 1);
    void interruptMainThread();
  }
}

// The main thread writes when it has begun to exit by itself.
main.on("message", startDeadline);
new Socket({ fd: WATCHDOG_FD, readable: true, writable: false })
  .on("data", jsonLineReader(obey))
  .on("error", () => {})
  .on("close", () => {
    Atomics.store(slots, SLOTS.orphaned, 1);
    shutDown();
  });
