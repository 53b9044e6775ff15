import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { NVCC_BUNDLES } from "./bundles.ts";
import { SetupError } from "./errors.ts";
import { bundlePrefix, ensureBundle } from "./install.ts";
import { entries } from "./installations.ts";
import { findProgram, isExecutable, splitPath } from "./programs.ts";

/** A C++ compiler, and the binutils that go with it. */
export interface HostCompiler {
  path: string;
  objdump: string;
  addr2line: string;
}

const CONDA_COMPILER = /^\w+-conda-linux-gnu-g\+\+$/;

/** conda's binutils are beside its compiler, and share the start of its name. */
function withBinutils(path: string, env: NodeJS.ProcessEnv): HostCompiler | undefined {
  const stem = /^.*-linux-gnu-/.exec(basename(path))?.[0] ?? "";
  const [objdump, addr2line] = ["objdump", "addr2line"].map(
    (name) => [join(dirname(path), stem + name)].find(isExecutable) ?? findProgram(name, env),
  );
  return objdump && addr2line ? { path, objdump, addr2line } : undefined;
}

function* compilerPaths(env: NodeJS.ProcessEnv, nvcc?: string): Generator<string | undefined> {
  if (env.NVCC_CCBIN) yield findProgram(env.NVCC_CCBIN, env);
  if (nvcc) yield* entries(dirname(nvcc), CONDA_COMPILER);
  yield findProgram("g++", env);
  // An nvcc refuses a g++ that is newer than itself, and distributions keep older ones for that reason.
  for (const folder of splitPath(env.PATH)) yield* entries(folder, /^g\+\+-\d+$/);
  yield findProgram("clang++", env);
  for (const folder of splitPath(env.PATH)) yield* entries(folder, CONDA_COMPILER);
  for (const bundle of [NVCC_BUNDLES[13], NVCC_BUNDLES[12]])
    yield* entries(join(bundlePrefix(bundle, env), "bin"), CONDA_COMPILER);
}

/** The C++ compilers on this machine, best first. One that was installed with `nvcc` comes before the system's. */
export function* hostCompilers(env: NodeJS.ProcessEnv, nvcc?: string): Generator<HostCompiler> {
  const seen = new Set<string>();
  for (const path of compilerPaths(env, nvcc)) {
    if (!path || !isExecutable(path) || seen.has(realpathSync(path))) continue;
    seen.add(realpathSync(path));
    const compiler = withBinutils(path, env);
    if (compiler) yield compiler;
  }
}

/** Installs nothing, and starts no process. */
export function locateHostCompiler(env: NodeJS.ProcessEnv = process.env): HostCompiler | undefined {
  const [first] = hostCompilers(env);
  return first;
}

/** A C++ compiler. A machine with none gets the one that comes with nvcc, with progress on standard error. */
export function findHostCompiler(): HostCompiler {
  const found = locateHostCompiler();
  if (found) return found;
  const prefix = ensureBundle(NVCC_BUNDLES[13]);
  const installed = locateHostCompiler();
  if (installed) return installed;
  throw new SetupError(`${prefix} is damaged. Delete that folder to install it again.`);
}
