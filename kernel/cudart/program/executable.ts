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
import type { KernelDebug } from "../../debugger/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { type ProgramFindings, session, targetOf } from "../../runtime/index.ts";
import { type DeviceProfile, profileOf } from "../../simulator/index.ts";
import { SetupError } from "../../toolchain/index.ts";
import { unserved } from "../code/support.ts";
import { buildForDebugging, debugLaunch, withBreakpoints } from "./debug.ts";
import { type Debugger, type Listener, runNative, runTracked } from "./launcher.ts";
import type { CaptureRequest, Request } from "./messages.ts";
import { type ProgramRun, setLastProgram } from "./run.ts";

type Built = { shared: HostBuild } | { native: NativeBuild };

interface StartOptions {
  args: string[];
  stdin?: Uint8Array | "inherit";
  checks?: boolean;
  quiet?: boolean;
  signal?: AbortSignal;
  /** There is then no cell from which to debug it. */
  inTerminal?: boolean;
}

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
  async start(options: StartOptions): Promise<ProgramRun> {
    const { args, stdin, signal, quiet = false } = options;
    const { device, built } = await this.#forCurrentDevice(signal);
    const { hooks, settings, warnings } = session;
    const { driver, tally } = device.ledger;
    const common = { env: environmentFor(device), stdin, signal, quiet };
    const checks = settings.insistOnChecks || (options.checks ?? settings.checks);
    const argv = [nameOf(this.#source), ...args];
    const listener: Listener = {
      notice: quiet ? undefined : (text) => hooks.notice(text),
      warning: (fault, text) => warnings.record(fault, text),
    };
    const profile = driver.simulated ? profileFor(device) : undefined;
    const debug: Debugger | undefined = options.inTerminal
      ? undefined
      : (choice) => this.#debug(choice, { args: argv, checks }, stdin);
    const { run, findings, summary } =
      "shared" in built
        ? await withBreakpoints(this.#source, built.shared, signal, (hold, held) =>
            runTracked(
              { build: built.shared, args: argv, checks, profile, hold },
              common,
              { ...listener, held },
              debug,
            ),
          )
        : await runNative([built.native.path, ...args], common);
    if (summary && !quiet) tally.programs.push(summary);
    setLastProgram(run);

    const analyze = async (): Promise<ProgramFindings> => {
      if (!("shared" in built) || (driver.simulated && checks) || unserved(built.shared, true))
        return findings;
      const request = { build: built.shared, args: argv, checks: true, profile: profileFor(device) };
      return (await runTracked(request, { ...common, quiet: true }, {})).findings;
    };
    if (!signal?.aborted) await hooks.afterProgram?.(findings, analyze);
    return run;
  }

  async #forCurrentDevice(signal: AbortSignal | undefined): Promise<{ device: DeviceFacts; built: Built }> {
    const device = session.device();
    if (device !== this.#built.device)
      this.#built = {
        device,
        built: await buildFor(device, this.#source, this.#native, { signal, notice: session.hooks.notice }),
      };
    return this.#built;
  }

  /** The program itself stays optimised, so that it comes to the launch as quickly as before, and with the same values. */
  async #debug(
    choice: CaptureRequest["choice"],
    run: Pick<Request, "args" | "checks">,
    stdin: StartOptions["stdin"],
  ): Promise<KernelDebug> {
    const signal = session.hooks.signal?.();
    const { device, built } = await this.#forCurrentDevice(signal);
    if (!("shared" in built))
      throw new Error("The program cannot be debugged: it runs on NVIDIA's own runtime.");
    const debugBuild = await buildForDebugging(this.#source, built.shared.files, signal);
    const profile = device.ledger.driver.simulated ? profileFor(device) : undefined;
    return debugLaunch(choice, async (path) => {
      const request = { ...run, build: built.shared, profile, capture: { choice, debugBuild, path } };
      const again = await runTracked(
        request,
        { env: environmentFor(device), stdin, signal, quiet: true },
        {},
      );
      signal?.throwIfAborted();
      return again.capture ?? { refused: `Run again, the program failed: ${again.run.error?.message}` };
    });
  }
}

/** Its `argv[0]`. Programs look for their data files from there. */
function nameOf({ files: [first] }: HostSource): string {
  return !first || first.name === MAIN_FILE ? "./program" : first.name.replace(/\.\w+$/, "");
}

/** What the simulator needs to stand in for a device. */
function profileFor({ ledger: { driver }, ordinal }: DeviceFacts): DeviceProfile {
  return { ...profileOf(driver, ordinal), devices: driver.cuDeviceGetCount() };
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
