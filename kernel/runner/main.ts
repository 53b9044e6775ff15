// The runner's entry. The supervisor starts it, with the pipes that messages.ts describes.
import { critical } from "../support/critical.ts";
import { INTERRUPTED } from "../support/runner-protocol.ts";
import { Execution } from "./cells/execution.ts";
import { forgetHalfLoaded, notebookRequire } from "./cells/modules.ts";
import { noteBuiltIns } from "./cells/variables.ts";
import { interruptComm, receiveComm } from "./comms/comms.ts";
import { loadDebugger, loadedDebugger } from "./debug/load.ts";
import { offerCuda } from "./device/load.ts";
import { installStackTraces } from "./errors/stack.ts";
import { reportUncaught, reportUncaughtErrors } from "./errors/uncaught.ts";
import { interruptedId, markStarted, startWatchdog } from "./interrupts/main-thread.ts";
import { ownTimers, requeueImmediates, resumeIntervals } from "./interrupts/timers.ts";
import { magicInfos } from "./magics/table.ts";
import type { CommRequest, Request } from "./messages.ts";
import { display } from "./output/display.ts";
import { prompt } from "./output/prompt.ts";
import { captureOutput } from "./output/streams.ts";
import { leave, releaseOnExit } from "./process/exit.ts";
import { readRequests, send } from "./process/pipes.ts";
import { explainWorkerErrors } from "./process/workers.ts";

/** Whatever serves a request. It sends `done` once, whether it finishes or is interrupted. */
interface Job {
  start(): Promise<void>;
  interrupt(): Promise<void>;
}

const WATCHDOG_DELAY_MS = 200;

let current: { id: number; job?: Job } = { id: 0 };

function commJob(request: CommRequest): Job {
  let isDone = false;
  const finish = async (): Promise<void> =>
    critical(() => {
      if (!isDone) send({ type: "done" });
      isDone = true;
    });
  const start = (): Promise<void> =>
    receiveComm(request)
      .catch((error) => reportUncaught("A comm could not be opened", error))
      .then(finish);
  return { start, interrupt: () => interruptComm().then(finish) };
}

function serve(request: Request): void {
  if (request.id <= current.id) return;
  current = { id: request.id, job: request.type === "run" ? new Execution(request) : commJob(request) };
  markStarted(request.id);
  void current.job?.start();
}

function interrupt(): void {
  forgetHalfLoaded();
  loadedDebugger()?.abandon();
  requeueImmediates();
  const id = interruptedId();
  const ending = id === current.id ? current.job?.interrupt() : undefined;
  // Only afterwards, since a callback that spins would keep the cell from ending.
  void Promise.resolve(ending).finally(resumeIntervals);
  if (id <= current.id) return;
  // The request is still in the pipe, or the termination came while it was being read.
  // Its own interrupt may come only now, and would take it for answered.
  critical(() => {
    current = { id };
    send({ type: "done", failure: INTERRUPTED });
  });
}

/** A loaded debugger may have taken requests earlier, at a moment when it could not answer them. */
function debug(hasOrders: boolean): void {
  if (hasOrders || loadedDebugger()) void loadDebugger().then((loaded) => loaded.serve());
}

// Workers and forks that a cell starts would inherit these.
process.execArgv = [];
process.argv.splice(2);

releaseOnExit();
// Its start would compete with the supervisor's, so it waits for the first request, or for a pause.
const watch = (): void => startWatchdog({ interrupt, shutdown: leave, debug });
setTimeout(watch, WATCHDOG_DELAY_MS);
captureOutput();
reportUncaughtErrors();
installStackTraces();
ownTimers();
explainWorkerErrors();
await offerCuda();
Object.assign(globalThis, { display, prompt, require: notebookRequire });
noteBuiltIns();
readRequests((request) => {
  watch();
  serve(request);
});
send({ type: "ready", magics: magicInfos() });
