import { constants } from "node:os";
import {
  type BuildOptions,
  buildNative,
  buildShared,
  CompileError,
  compilerFor,
  type HostBuild,
  type HostSource,
  MAIN_FILE,
  type NativeBuild,
} from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { KernelFault, mapOfState, session, targetOf } from "../../runtime/index.ts";
import { profileOf } from "../../simulator/index.ts";
import { built } from "../../support/paths.ts";
import { SetupError } from "../../toolchain/index.ts";
import { stubsFor } from "../calls/table.ts";
import { majorOf, unserved } from "../code/support.ts";
import { ProgramError } from "../mistakes/ending.ts";
import type { Message, Outcome, Request } from "./messages.ts";
import { type Finished, type ProcessOptions, runProcess } from "./process.ts";
import { ProgramRun, setLastProgram } from "./run.ts";

type Built = { shared: HostBuild } | { native: NativeBuild };

/** A built C++ program. It is built again when the device changes. */
export class Executable {
  readonly #source: HostSource;
  readonly #native: boolean;
  #built: { device: DeviceFacts; built: Built };

  private constructor(source: HostSource, native: boolean, device: DeviceFacts, built: Built) {
    this.#source = source;
    this.#native = native;
    this.#built = { device, built };
  }

  /** With `native`, it gets NVIDIA's own runtime. */
  static async build(
    source: HostSource,
    options: BuildOptions & { native?: boolean } = {},
  ): Promise<Executable> {
    const { native = false } = options;
    const device = session.device();
    return new Executable(source, native, device, await buildFor(device, source, native, options));
  }

  /** The text of its sources and headers, by name. */
  get files(): Record<string, string> {
    const { built } = this.#built;
    return ("shared" in built ? built.shared : built.native).files;
  }

  /** Runs it to its end. A fault is left in the run's `error`. */
  async start(options: {
    args: string[];
    stdin?: Uint8Array | "inherit";
    checks?: boolean;
    signal?: AbortSignal;
  }): Promise<ProgramRun> {
    const { args, stdin, signal } = options;
    const device = session.device();
    if (device !== this.#built.device)
      this.#built = {
        device,
        built: await buildFor(device, this.#source, this.#native, { signal, notice: session.hooks.notice }),
      };
    const { built } = this.#built;
    const common = { env: environmentFor(device), stdin, signal };
    const checks = session.settings.insistOnChecks || (options.checks ?? session.settings.checks);
    const run =
      "shared" in built
        ? await runTracked(
            { build: built.shared, args: [nameOf(this.#source), ...args], checks },
            device,
            common,
          )
        : await runNative([built.native.path, ...args], common);
    setLastProgram(run);
    return run;
  }
}

/** Its `argv[0]`. Programs look for their data files from there. */
function nameOf({ files: [first] }: HostSource): string {
  return !first || first.name === MAIN_FILE ? "./program" : first.name.replace(/\.\w+$/, "");
}

function needsGpu(problem: string, { name }: DeviceFacts): SetupError {
  return new SetupError(`${problem} needs a GPU, and the device is ${name}`);
}

async function buildFor(
  device: DeviceFacts,
  source: HostSource,
  native: boolean,
  options: BuildOptions,
): Promise<Built> {
  const { simulated } = device.ledger.driver;
  const target = targetOf(device);
  const announce = <Build extends NativeBuild>(build: Build): Build => {
    for (const warning of build.warnings) options.notice?.(warning);
    return build;
  };
  if (native && simulated) throw needsGpu("--native", device);
  if (!native) {
    const shared = await buildShared(source, target, options);
    if (!shared.exports.includes("main"))
      throw CompileError.of("The program has no main()", "For kernels alone, leave out --main.");
    const obstacle = unserved(shared, simulated);
    if (!obstacle) {
      // Were the program's process to install the assembler, the progress would pass for its output.
      if (shared.imports.includes("__cudaRegisterFatBinary")) compilerFor(target);
      return { shared: announce(shared) };
    }
    if (simulated) throw needsGpu(`The program uses ${obstacle}, so it`, device);
    options.notice?.(
      `The program uses ${obstacle}, so it runs on NVIDIA's own runtime, untracked and unchecked.`,
    );
  }
  return { native: announce(await buildNative(source, target, options)) };
}

/** The notebook's GPU is the program's first. */
function environmentFor({ ordinal, ledger }: DeviceFacts): NodeJS.ProcessEnv {
  if (ordinal === 0 || ledger.driver.simulated) return process.env;
  return {
    ...process.env,
    CUDA_VISIBLE_DEVICES: process.env.CUDA_VISIBLE_DEVICES?.split(",")[ordinal] ?? String(ordinal),
  };
}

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

async function runNative(command: string[], options: ProcessOptions): Promise<ProgramRun> {
  const finished = await runProcess(command, options);
  const outcome = outcomeOf(finished);
  return new ProgramRun(outcome, finished, errorOf(outcome), "it ran on NVIDIA's own runtime");
}

async function runTracked(
  given: Pick<Request, "build" | "args" | "checks">,
  { ledger, ordinal }: DeviceFacts,
  options: ProcessOptions,
): Promise<ProgramRun> {
  const { driver, tally } = ledger;
  const profile = driver.simulated
    ? { ...profileOf(driver, ordinal), devices: driver.cuDeviceGetCount() }
    : undefined;
  const heard: Partial<Extract<Message, { fault: object }>> & { outcome?: Outcome } = {};
  const hear = (message: Message): void => {
    if ("notice" in message) session.hooks.notice(message.notice);
    else if ("warning" in message) session.warnings.record(message.warning, message.text);
    else Object.assign(heard, message);
  };
  const request = {
    ...given,
    strict: session.settings.strict,
    stubs: stubsFor(majorOf(given.build)),
    profile,
  };
  const command = [process.execPath, built("kernel/cudart/program/main.js")];
  const finished = await runProcess(command, { ...options, channel: { request, hear } });
  const { fault, outcome = outcomeOf(finished) } = heard;
  if (fault && options.signal?.aborted)
    session.hooks.notice(`Before it was stopped, the program had failed: ${fault.message}`);
  const ending = errorOf(outcome);
  const message = [fault?.message, ending && `Then: ${ending.message}`].filter(Boolean).join("\n  ");
  const error = fault ? new KernelFault(message, fault.faults, fault.map && mapOfState(fault.map)) : ending;
  const why = heard.outcome ? "it never used the device" : "its process was ended from outside";
  if (outcome.summary) tally.programs.push(outcome.summary);
  return new ProgramRun(outcome, finished, error, why);
}
