import { KernelFault, session } from "../../runtime/index.ts";
import { checkOptions, flag, show } from "../../support/validate.ts";
import type { Executable } from "./executable.ts";
import type { ProgramRun } from "./run.ts";

export interface RunOptions {
  /** The words after the program's name. */
  args?: readonly (string | number)[];
  /** All of its standard input. */
  stdin?: string | Uint8Array;
  /** Whether its kernels are checked. The default is the notebook's setting. */
  checks?: boolean;
  /** Whether its output and warnings are only kept in the run, and not shown. */
  quiet?: boolean;
}

/** A C++ program from `%%cuda --program`. Each run has a process and a device memory of its own. */
export class Program {
  readonly #executable: Executable;

  /** Not for users: it comes from `%%cuda --program`. */
  constructor(executable: Executable) {
    this.#executable = executable;
  }

  /**
   * Runs it, and shows its output as it comes. It gives the run whatever the status, and rejects if a kernel faulted.
   *
   * @example const { status, stdout, leaks } = await p.run({ args: [1024], stdin: "3 4\n" });
   */
  async run(options?: RunOptions): Promise<ProgramRun> {
    const {
      args = [],
      stdin,
      checks,
      quiet,
    } = checkOptions(options, "run", ["args", "stdin", "checks", "quiet"]);
    if (
      !Array.isArray(args) ||
      args.some((arg) => !/^(string|number)$/.test(typeof arg) || `${arg}`.includes("\0"))
    )
      throw new TypeError(`args must be a list of strings, but is ${show(args)}`);
    if (stdin !== undefined && typeof stdin !== "string" && !ArrayBuffer.isView(stdin))
      throw new TypeError(`stdin must be a string or bytes, but is ${show(stdin)}`);
    const signal = session.hooks.signal?.();
    const run = await this.#executable.start({
      args: args.map(String),
      stdin: typeof stdin === "string" ? Buffer.from(stdin) : stdin,
      checks: checks === undefined ? undefined : flag(checks, "checks"),
      quiet: flag(quiet, "quiet"),
      signal,
    });
    signal?.throwIfAborted();
    if (run.error instanceof KernelFault) throw run.error;
    return run;
  }
}
