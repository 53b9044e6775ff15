import type { KernelDebug } from "../../debugger/index.ts";
import type { ResourceInfo } from "../../ledger/index.ts";
import type { Picture } from "../../pictures/index.ts";
import {
  mapOfState,
  type Trace,
  type TraceOptions,
  timelineOfHistory,
  traceOf,
} from "../../runtime/index.ts";
import type { RuntimeCall } from "./calls.ts";
import { type LaunchChoice, readChoice } from "./choice.ts";
import type { Outcome } from "./messages.ts";

/** The latest run of a C++ program, from `%%cuda --main` or `program.run()`. */
export let lastProgram: ProgramRun | undefined;

export function setLastProgram(run: ProgramRun): void {
  lastProgram = run;
}

/** One run of a C++ program. */
export class ProgramRun {
  /** What it returned or gave to `exit`. After a crash, 128 plus the signal's number. */
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
  /** The allocations that it never freed. */
  readonly leaks: ResourceInfo[];
  /** The text of each warning that it got. */
  readonly warnings: string[];
  /** What `%%cuda --main` would throw: a `KernelFault`, or a `ProgramError` for a crash or a status other than 0. */
  readonly error: Error | undefined;
  readonly #outcome: Outcome;
  readonly #untracked: string;
  readonly #debug: ((choice: LaunchChoice | undefined) => Promise<KernelDebug>) | undefined;

  /** Not for users: it comes from `program.run()`. `untracked` says why there would be no pictures. */
  constructor(
    outcome: Outcome,
    output: { stdout: string; stderr: string; warnings?: string[] },
    error: Error | undefined,
    untracked: string,
    debug?: (choice: LaunchChoice | undefined) => Promise<KernelDebug>,
  ) {
    this.status = outcome.status;
    this.stdout = output.stdout;
    this.stderr = output.stderr;
    this.leaks = outcome.leaks;
    this.warnings = output.warnings ?? [];
    this.error = error;
    this.#outcome = outcome;
    this.#untracked = untracked;
    this.#debug = debug;
  }

  /** A picture of its memory when it held the most. */
  memoryMap(): Picture {
    return mapOfState(this.#recorded("peak"));
  }

  /** A picture of each allocation's life, line by line, with launches and faults. */
  timeline(): Picture {
    return timelineOfHistory(this.#recorded("history"));
  }

  /** Its last driver calls, to the release of its context, and its first copies and kernels per stream. */
  trace(options?: Pick<TraceOptions, "internal">): Trace {
    return traceOf(this.#recorded("trace"), 0, options);
  }

  /** Its first 10,000 calls of the CUDA runtime, in order. They are the same on either device. */
  calls(): RuntimeCall[] {
    const { calls } = this.#outcome;
    if (!calls) throw new Error(`The calls of this run were not recorded: ${this.#untracked}.`);
    return calls;
  }

  /**
   * Runs the program again, quietly and up to one of its launches, and gives that launch as `kernel.debug` would.
   * With no choice it is the first launch that faulted, or else the first that is not one of Thrust or CUB.
   *
   * @example const debug = await cuda.lastProgram.debug({ kernel: "step", launch: 3 });
   */
  async debug(choice?: LaunchChoice): Promise<KernelDebug> {
    const read = readChoice(choice);
    if (!this.#debug) throw new Error(`The launches of this run cannot be debugged: ${this.#untracked}.`);
    return this.#debug(read);
  }

  #recorded<Part extends "peak" | "history" | "trace">(part: Part): NonNullable<Outcome[Part]> {
    const recorded = this.#outcome[part];
    if (!recorded) throw new Error(`There is no picture of this run: ${this.#untracked}.`);
    return recorded;
  }
}
