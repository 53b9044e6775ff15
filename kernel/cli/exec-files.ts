import { CompileError } from "../compiler/index.ts";
import { Executable } from "../cudart/index.ts";
import { session } from "../runtime/index.ts";
import { messageOf } from "../support/format.ts";
import { SetupError } from "../toolchain/index.ts";
import type { ExecFlags } from "./exec.ts";
import { abortOnSignals } from "./signals.ts";
import { abortOnClosedPipe } from "./stdout.ts";

const STATUS = { fault: 1, badInput: 2 };

function openDevice(choice: string | undefined): void {
  // This process holds nothing on the device, and Ctrl-C is ours to answer.
  session.settings.releaseAtExit = false;
  try {
    if (choice !== undefined) session.setDevice(choice);
    session.open();
  } catch (error) {
    throw new SetupError(messageOf(error));
  }
}

async function execute(
  files: string[],
  args: string[],
  flags: ExecFlags,
  signal: AbortSignal,
): Promise<number> {
  const { nvcc: options = [], checks } = flags;
  const report =
    flags.report === undefined ? undefined : new (await import("./exec-report.ts")).ExecReport(flags.report);
  const notices: string[] = [];
  session.hooks.notice = (text) => {
    notices.push(text);
    console.error(text);
  };
  openDevice(flags.device);
  session.settings.checks = checks;
  const source = { files: files.map((name) => ({ name })), headers: {}, options, folder: process.cwd() };
  const program = await Executable.build(source, { signal, notice: (text) => console.error(text) });
  const stdin = await report?.readInput(signal);
  const run = await program.start({ args, stdin: stdin ?? "inherit", checks, signal, inTerminal: true });
  signal.throwIfAborted();
  if (run.error) console.error(`${run.error.name}: ${run.error.message}`);
  await report?.write({ sources: files, options, args, stdin, checks, files: program.files, notices, run });
  return run.status || (run.error ? STATUS.fault : 0);
}

/** Does the work of `warpbook exec`, and returns its exit status. */
export async function execFiles(files: string[], args: string[], flags: ExecFlags): Promise<number> {
  const stops = [abortOnSignals(() => {})];
  // A report needs the whole run, whoever reads its output.
  if (flags.report === undefined) stops.push(abortOnClosedPipe());
  const signal = AbortSignal.any(stops);
  try {
    return await execute(files, args, flags, signal);
  } catch (error) {
    if (signal.aborted) return signal.reason;
    if (!(error instanceof CompileError)) throw error;
    console.error(`${error.name}: ${error.message}`);
    return STATUS.badInput;
  }
}
