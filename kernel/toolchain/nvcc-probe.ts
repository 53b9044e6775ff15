import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, isAbsolute, join } from "node:path";
import { formatCudaVersion } from "../support/machine.ts";
import type { HostCompiler } from "./host-compiler.ts";
import { fileStamp } from "./programs.ts";

/** An nvcc, and a host compiler that it was seen to work with. Plain data: it survives JSON. */
export interface Nvcc {
  path: string;
  /** As `CUDART_VERSION` has it: 13000. */
  version: number;
  /** The compute capabilities that it compiles for, lowest first. */
  capabilities: number[];
  /** The toolkit's header folders. The first has cuda_runtime_api.h. */
  includes: string[];
  /** The toolkit's library folders, without the stubs. */
  libraries: string[];
  host: HostCompiler;
  hostIsGnu: boolean;
  hasStaticLibstdcxx: boolean;
  /** The `fileStamp` of each program, by path. `path` may be only a script that starts the real nvcc. */
  stamps: Record<string, string>;
}

/** Why an nvcc cannot be used, as words to follow its path. */
export interface Unusable {
  problem: string;
  /** Whether another host compiler might do. */
  isHostProblem: boolean;
}

const SAMPLE = "#include <string>\n__global__ void kernel() {}\nint main() { kernel<<<1, 1>>>(); }\n";

/** The folders that exist among those in a variable of nvcc's `--verbose` output. */
function foldersIn(log: string, variable: string): string[] {
  const value = new RegExp(`^#\\$ ${variable}=(.*)`, "m").exec(log)?.[1] ?? "";
  return [...value.matchAll(/"([^"]*)"|(\S+)/g)]
    .map(([, quoted, bare]) => (quoted ?? bare).replace(/^-[IL]/, ""))
    .filter((folder) => isAbsolute(folder) && existsSync(folder))
    .map((folder) => realpathSync(folder));
}

function examine(path: string, host: HostCompiler, folder: string): Nvcc | Unusable {
  const env = { ...process.env, TMPDIR: folder, LC_ALL: "C", NVCC_PREPEND_FLAGS: "", NVCC_APPEND_FLAGS: "" };
  const run = (program: string, ...args: string[]): { ok: boolean; log: string } => {
    const { status, signal, output } = spawnSync(program, args, { cwd: folder, env, encoding: "utf8" });
    // This says nothing about the compiler, so it must not be remembered as a verdict.
    if (signal === "SIGINT") throw new Error("The search for nvcc was interrupted.");
    return { ok: status === 0, log: output?.join("") ?? "" };
  };
  const release = /release (\d+)\.(\d+)/.exec(run(path, "--version").log);
  if (!release) return { problem: "does not start", isHostProblem: false };
  const version = Number(release[1]) * 1000 + Number(release[2]) * 10;
  if (version < 12000 || version >= 14000)
    return { problem: `is version ${formatCudaVersion(version)}, not 12 or 13`, isHostProblem: false };

  writeFileSync(join(folder, "sample.cu"), SAMPLE);
  const { ok, log } = run(path, "--verbose", "-ccbin", host.path, "-cudart", "none", "-c", "sample.cu");
  if (!ok) {
    const reason = /^(?!#\$).*?(?:error|fatal) *: (?:#error (?:-- )?)?(.*?)(?:[.!] |[.!]?$)/m.exec(log)?.[1];
    return { problem: `does not work with ${host.path}${reason ? ` (${reason})` : ""}`, isHostProblem: true };
  }
  const includes = [...foldersIn(log, "INCLUDES"), ...foldersIn(log, "SYSTEM_INCLUDES")];
  // A distribution's own toolkit has its headers among the system's, and names no folder.
  const runtime = [...includes, "/usr/include"].find((one) => existsSync(join(one, "cuda_runtime_api.h")));
  if (!runtime) return { problem: "has no cuda_runtime_api.h", isHostProblem: false };
  const programs = [path, join(/^#\$ _HERE_=(.*)/m.exec(log)?.[1] ?? "", "nvcc"), host.path];
  const capabilities = [...run(path, "--list-gpu-arch").log.matchAll(/^compute_(\d+)$/gm)];
  return {
    path,
    version,
    capabilities: capabilities.map(([, digits]) => Number(digits)).sort((a, b) => a - b),
    includes: [...new Set([runtime, ...includes])],
    libraries: foldersIn(log, "LIBRARIES").filter((one) => basename(one) !== "stubs"),
    host,
    hostIsGnu: run(host.path, "--version").log.includes("Free Software Foundation"),
    hasStaticLibstdcxx: isAbsolute(run(host.path, "-print-file-name=libstdc++.a").log),
    stamps: Object.fromEntries(programs.map((program) => [program, fileStamp(program)])),
  };
}

/** Asks an nvcc about itself and has it compile a small program, which takes about a second. */
export function probeNvcc(path: string, host: HostCompiler): Nvcc | Unusable {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-"));
  try {
    return examine(path, host, folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
