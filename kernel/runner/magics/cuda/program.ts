import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import {
  CompileError,
  formatDiagnostic,
  MAIN_FILE,
  normalizeText,
  parseLog,
} from "../../../compiler/index.ts";
import type { DeviceFacts } from "../../../ledger/index.ts";
import { session } from "../../../runtime/index.ts";
import { findProgram, isExecutable, SetupError } from "../../../toolchain/index.ts";
import type { Cell } from "../../cells/cell.ts";

export interface WholeProgram {
  text: string;
  /** For nvcc. */
  options: string[];
  programArguments: string[];
  headers: ReadonlyMap<string, string>;
}

/** The tools and the GPU that a program is built with and for. */
export interface ProgramTarget {
  nvcc: string;
  capability: number;
  ordinal: number;
}

type Ending = { status: number | null; signal: NodeJS.Signals | null; log: string };

/** A whole program ended badly. */
class ProgramError extends Error {
  override name = "ProgramError";
}

/** Linked into every program: its output is to arrive as it is printed, and it is not to outlive the runner. */
const COMPANION = `#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
__attribute__((constructor(101))) static void join_notebook(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}
`;

function findNvcc(): string | undefined {
  const prefixes = [
    process.env.CUDA_HOME,
    process.env.CUDA_PATH,
    process.env.CONDA_PREFIX,
    "/usr/local/cuda",
    "/opt/cuda",
  ];
  return (
    findProgram("nvcc") ??
    prefixes.flatMap((prefix) => (prefix ? join(prefix, "bin", "nvcc") : [])).find(isExecutable)
  );
}

function targetOf({ ledger, capability, ordinal, name }: DeviceFacts): ProgramTarget {
  const nvcc = findNvcc();
  if (nvcc && !ledger.driver.simulated) return { nvcc, capability, ordinal };
  const missing = [
    ...(nvcc
      ? []
      : ["There is no nvcc on PATH or in CUDA_HOME: install the CUDA toolkit, or conda-forge's cuda-nvcc."]),
    ...(ledger.driver.simulated
      ? [`The device is ${name}, and a program of its own cannot use the simulator.`]
      : []),
  ];
  const instead =
    "Without --main, the same cell has its host code set aside, and its kernels can be launched from TypeScript.";
  throw new SetupError(["%%cuda --main needs nvcc and a GPU", ...missing, instead].join("\n  "));
}

/** Runs a process in a group of its own, which an interrupt kills. Its output is the cell's, or else the log. */
function run(
  [command, ...args]: string[],
  output: "inherit" | "pipe",
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<Ending> {
  signal.throwIfAborted();
  const child = spawn(command, args, { env, detached: true, stdio: ["ignore", output, output] });
  const kill = (): void => {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null)
      process.kill(-child.pid, "SIGKILL");
  };
  signal.addEventListener("abort", kill);
  let log = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding("utf8").on("data", (text) => {
      log += text;
    });
  }
  return new Promise<Ending>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (status, killer) =>
      signal.aborted ? reject(signal.reason) : resolve({ status, signal: killer, log }),
    );
  }).finally(() => signal.removeEventListener("abort", kill));
}

async function build(
  program: WholeProgram,
  { nvcc, capability }: ProgramTarget,
  folder: string,
  cell: Cell,
): Promise<string> {
  const files = { ...Object.fromEntries(program.headers), [MAIN_FILE]: program.text };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), `#line 1 ${JSON.stringify(name)}\n${normalizeText(text)}\n`);
  }
  const [companion, executable] = [join(folder, "companion.c"), join(folder, "program")];
  writeFileSync(companion, COMPANION);
  const hasTarget = program.options.some((option) =>
    /^(-arch|-gencode|--gpu-architecture|--generate-code)/.test(option),
  );
  const command = [
    nvcc,
    join(folder, MAIN_FILE),
    companion,
    "-I",
    folder,
    "-I",
    ".",
    ...(hasTarget ? [] : [`-arch=sm_${capability}`]),
  ];
  // nvcc's own temporary files go where an interrupt cannot leave them behind.
  const env = { ...process.env, TMPDIR: folder, LC_ALL: "C" };
  const { status, log } = await run(
    [...command, ...program.options, "-o", executable],
    "pipe",
    env,
    cell.signal,
  );
  const diagnostics = parseLog(log.replaceAll(`${folder}/`, ""), files);
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  if (status === 0) {
    for (const warning of diagnostics) cell.notice(`Warning: ${formatDiagnostic(warning)}`);
    return executable;
  }
  if (/undefined reference to `main'/.test(log))
    throw CompileError.of("The program has no main()", "For kernels alone, leave out --main.");
  if (errors.some(({ line }) => line !== undefined)) throw new CompileError(errors);
  throw CompileError.of(
    "nvcc could not build the program",
    ...log.replaceAll(`${folder}/`, "").trim().split("\n"),
  );
}

/** Builds a program with nvcc and runs it in its own process, on the notebook's GPU and in its folder. */
export async function runProgram(
  program: WholeProgram,
  cell: Cell,
  target: ProgramTarget = targetOf(session.device()),
): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-"));
  try {
    const executable = await build(program, target, folder, cell);
    const env = { ...process.env };
    if (target.ordinal > 0)
      env.CUDA_VISIBLE_DEVICES =
        env.CUDA_VISIBLE_DEVICES?.split(",")[target.ordinal] ?? String(target.ordinal);
    const { status, signal } = await run(
      [executable, ...program.programArguments],
      "inherit",
      env,
      cell.signal,
    );
    if (status !== 0)
      throw new ProgramError(
        signal ? `The program was killed by ${signal}` : `The program exited with status ${status}`,
      );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
