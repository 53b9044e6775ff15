// Starts a built program's process, and makes a run of what comes back.
import { constants } from "node:os";
import type { KernelDebug } from "../../debugger/index.ts";
import {
  debugHint,
  type Fault,
  KernelFault,
  mapOfState,
  type ProgramFindings,
  session,
} from "../../runtime/index.ts";
import { built } from "../../support/paths.ts";
import { stubsFor } from "../calls/table.ts";
import { majorOf } from "../code/support.ts";
import { ProgramError } from "../mistakes/ending.ts";
import {
  type CaptureReply,
  type CaptureRequest,
  type Held,
  type Message,
  type Outcome,
  type Request,
  SHOW_AGAIN,
} from "./messages.ts";
import { type Finished, type ProcessOptions, runProcess } from "./process.ts";
import { ProgramRun } from "./run.ts";

const WARNING = "Warning: ";

export interface Ran {
  run: ProgramRun;
  capture?: CaptureReply;
  findings: ProgramFindings;
  /** For the cell's summary line. */
  summary?: string;
}

/** Who hears what a program's process says while it runs. */
export interface Listener {
  notice?(text: string): void;
  warning?(fault: Fault, text: string): void;
  /** Says whether that kernel's next launch is to be held too. */
  held?(launch: Held): boolean;
}

/** Runs the program again, up to a launch. */
export type Debugger = (choice: CaptureRequest["choice"]) => Promise<KernelDebug>;

function errorOf({ status, problem }: Outcome): ProgramError | undefined {
  return status === 0 ? undefined : new ProgramError(problem ?? `The program exited with status ${status}`);
}

function outcomeOf({ status, killedBy }: Finished): Outcome {
  if (!killedBy) return { status: status ?? 0, leaks: [] };
  return {
    status: 128 + constants.signals[killedBy],
    problem: `The program was killed by ${killedBy}`,
    leaks: [],
  };
}

export async function runNative(command: string[], options: ProcessOptions): Promise<Ran> {
  const finished = await runProcess(command, options);
  const outcome = outcomeOf(finished);
  const untracked = "it ran on NVIDIA's own runtime";
  return {
    run: new ProgramRun(outcome, finished, errorOf(outcome), untracked),
    findings: { untracked, warnings: [], copies: 0 },
  };
}

export async function runTracked(
  given: Pick<Request, "build" | "args" | "checks" | "profile" | "capture" | "hold">,
  options: ProcessOptions,
  listener: Listener,
  debug?: Debugger,
): Promise<Ran> {
  const heard: Partial<Extract<Message, { fault: object }>> & { outcome?: Outcome; capture?: CaptureReply } =
    {};
  const warnings: string[] = [];
  const kinds = new Map<string, Fault["kind"]>();
  const hear = (message: Message, answer: (text: string) => void): void => {
    if ("notice" in message) {
      if (`${message.notice}`.startsWith(WARNING)) warnings.push(message.notice.slice(WARNING.length));
      listener.notice?.(message.notice);
    } else if ("warning" in message) {
      kinds.set(message.text, message.warning.kind);
      listener.warning?.(message.warning, message.text);
    } else if ("held" in message) {
      // In a turn of its own: an interrupt would leave the socket stuck, and the program's output should show first.
      setImmediate(() => answer(listener.held?.(message.held) ? SHOW_AGAIN : "n"));
    } else Object.assign(heard, message);
  };
  const request = { ...given, strict: session.settings.strict, stubs: stubsFor(majorOf(given.build)) };
  const command = [process.execPath, built("kernel/cudart/program/main.js")];
  const finished = await runProcess(command, { ...options, channel: { request, hear } });
  const { fault, outcome = outcomeOf(finished) } = heard;
  if (fault && options.signal?.aborted)
    listener.notice?.(`Before it was stopped, the program had failed: ${fault.message}`);
  const ending = errorOf(outcome);
  const hint =
    debug &&
    fault?.launch &&
    !session.settings.marking &&
    debugHint(fault.faults[0], { call: "(await cuda.lastProgram.debug())" });
  const message = [fault?.message, ending && `Then: ${ending.message}`, hint].filter(Boolean).join("\n  ");
  const kernelFault = fault && new KernelFault(message, fault.faults, fault.map && mapOfState(fault.map));
  const untracked = heard.outcome ? undefined : "its process was ended from outside";
  const { leaked, copies = 0, summary } = outcome;
  return {
    run: new ProgramRun(
      outcome,
      { ...finished, warnings },
      kernelFault ?? ending,
      untracked ?? "it never used the device",
      debug && ((choice) => debug(choice ?? { checked: fault?.launch })),
    ),
    capture: heard.capture,
    findings: {
      untracked,
      fault: kernelFault,
      warnings: warnings.filter((text) => text !== leaked).map((text) => ({ text, kind: kinds.get(text) })),
      leaked,
      copies,
    },
    summary,
  };
}
