// A program's life, in its own process: its constructors, `main`, its destructors, and the release of what is left.
import { infoOf, traceSnapshotOf } from "../../ledger/index.ts";
import { KernelFault, shutDown, stateOfMap, steppable } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { koffi } from "../../support/koffi.ts";
import { SharedObject } from "../code/shared-object.ts";
import { glue, nativeAddress } from "../glue/glue.ts";
import { Struct } from "../glue/memory.ts";
import { loadObject } from "../load.ts";
import { Ending } from "../mistakes/ending.ts";
import { describeLeaks, leaksOf } from "../mistakes/leaks.ts";
import { noteTiming, readsClock } from "../mistakes/timing.ts";
import { refusalOf } from "../refusal.ts";
import { type Runtime, runtime as theRuntime } from "../runtime.ts";
import { LaunchCatcher } from "./capture.ts";
import { launchHolder } from "./hold.ts";
import { Journal } from "./journal.ts";
import { type Outcome, type Request, send } from "./messages.ts";

/** Work that the program never waited for gets this long to end, so that its faults are found. */
const GRACE_MS = { gpu: 1000, simulated: 10_000 };

/** `argv` points into these for as long as the process lives. */
const kept: Buffer[] = [];

function argumentVector(args: string[]): number {
  const words = args.map((arg) => Buffer.from(`${arg}\0`));
  const vector = new Struct(8 * words.length + 8).setWords(0, ...words.map(nativeAddress));
  kept.push(...words, vector.bytes);
  return nativeAddress(vector.bytes);
}

function endingOf(step: () => void): Ending | undefined {
  try {
    step();
    return undefined;
  } catch (error) {
    if (error instanceof Ending) return error;
    throw error;
  }
}

function runToEnd(
  runtime: Runtime,
  object: SharedObject,
  { build, args }: Request,
): Pick<Outcome, "status" | "problem"> {
  const { server } = runtime;
  let status = 0;
  let ending = endingOf(() => {
    loadObject(runtime, object, build.path);
    const main = {
      fn: Number(glue().symbol(object.handle, "main")),
      args: [args.length, argumentVector(args), glue().environment()],
    };
    status = Number(BigInt.asUintN(8, server.run(main)));
  });
  // A handler may itself call exit, and then the others still run.
  for (let latest = ending; !latest || ("exit" in latest.cause && latest.cause.exit.runsHandlers); ) {
    server.abandonJob();
    latest = endingOf(() => server.run({ fn: glue().finish, args: [object.handle] }));
    if (!latest) break;
    ending = latest;
  }
  status = ending?.status ?? status;
  return { status, problem: status === 0 ? undefined : ending?.toError("The program").message };
}

function releaseEverything(runtime: Runtime, journal: Journal, outcome: Outcome): void {
  const { ledger, faults, scheduler, session } = runtime;
  const grace = outcome.problem ? GRACE_MS.gpu : GRACE_MS[ledger.driver.simulated ? "simulated" : "gpu"];
  scheduler.flush();
  scheduler.abandon();
  runtime.cursor.line = 0;
  const leaks = leaksOf(runtime);
  outcome.leaks = leaks.map(infoOf);
  journal.notePeak();
  const { failures, cutShort } = shutDown(ledger, grace);
  for (const failure of failures) {
    if (failure instanceof KernelFault) faults.add(failure);
    else
      session.hooks.notice(
        `Warning: at the program's end, ${ledger.poison ? refusalOf(failure).problem : messageOf(failure)}.`,
      );
  }
  if (cutShort) session.hooks.notice("Work that was still running at the program's end was stopped.");
  // A program that gives up is not expected to tidy up.
  if (leaks.length === 0 || outcome.status !== 0 || ledger.poison) return;
  outcome.leaked = describeLeaks(leaks);
  session.hooks.notice(`Warning: ${outcome.leaked}`);
}

function execute(runtime: Runtime, request: Request): Outcome {
  const journal = new Journal(runtime);
  runtime.observer = journal;
  const catcher = request.capture && new LaunchCatcher(request.capture);
  if (catcher) runtime.beforeLaunch = (launch, context) => catcher.launching(launch, context);
  if (request.hold) runtime.session.hooks.stopInLaunch = launchHolder(request.hold);
  glue().becomeProgram(request.args[0]);
  koffi().load(request.stubs, { global: true });
  const outcome: Outcome = { ...runToEnd(runtime, new SharedObject(request.build, {}), request), leaks: [] };
  catcher?.missed();
  runtime.warnings.flush();
  outcome.calls = journal.log.calls;
  const { ledger } = runtime.session;
  if (!ledger) return outcome;
  releaseEverything(runtime, journal, outcome);
  if (ledger.tally.record.launches > 0 && readsClock(request.build)) noteTiming(runtime, "clock");
  return {
    ...outcome,
    copies: ledger.tally.record.copies,
    summary: journal.summary,
    peak: journal.peak,
    history: journal.history,
    trace: traceSnapshotOf(ledger),
  };
}

/** Runs the program, reports, and ends the process. `letGo` releases a context that was made ahead for it. */
export function serveRequest(request: Request, letGo: (() => void) | undefined): void {
  const runtime = theRuntime();
  const { session } = runtime;
  Object.assign(session.settings, { checks: request.checks, strict: request.strict, releaseAtExit: false });
  session.execution = { count: 0, digest: "", cursor: runtime.cursor };
  session.hooks.notice = (notice) => send({ notice });
  session.warnings.onNew = (warning, text) => send({ warning, text });
  runtime.faults.onChange = ({ message, faults, picture }) =>
    send({
      fault: { message, faults, map: picture && stateOfMap(picture), launch: steppable.get(faults[0]) },
    });
  try {
    if (request.profile) session.simulate(request.profile);
    else process.env.WARPBOOK_DEVICE = "gpu";
    if (letGo) runtime.contextOf(0);
    letGo?.();
    send({ outcome: execute(runtime, request) });
  } catch (error) {
    send({ outcome: { status: 1, problem: `The program could not be run: ${messageOf(error)}`, leaks: [] } });
  }
  // The program's threads may still be running, and its destructors have run already.
  glue().quit(0);
}
