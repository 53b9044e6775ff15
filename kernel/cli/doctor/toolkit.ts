// The way of a kernel, step by step: NVRTC, the assembler, a launch and its checks.
import { spawnSync } from "node:child_process";
import { messageOf } from "../../support/format.ts";
import type { TrialFacts, TrialStep } from "../../support/machine.ts";
import {
  type CompilerFiles,
  type CompilerTarget,
  compilerBundleFor,
  locateCompiler,
  nvdisasmBundleFor,
  nvdisasmPaths,
} from "../../toolchain/index.ts";
import { probeKernel } from "../machine.ts";
import { type Check, notInstalled } from "./check.ts";

export interface ToolkitChecks
  extends Record<"nvrtc" | "assembler" | "launch" | "bounds" | "nvdisasm", Check> {
  libraries: string[];
}

const VERSION_MS = 10_000;
const NOT_TRIED: Check = { status: "note", detail: "not tried" };

function anotherCompiler(): string {
  return process.env.WARPBOOK_NVRTC
    ? "Name a whole CUDA toolkit's library in WARPBOOK_NVRTC, or unset it."
    : "Repair or remove that installation, or name another CUDA toolkit's library in WARPBOOK_NVRTC.";
}

function checkStep({ steps }: TrialFacts, step: TrialStep, remedy?: string): Check {
  const outcome = steps[step];
  return outcome?.status === "problem" ? { ...outcome, remedy } : (outcome ?? NOT_TRIED);
}

function checkCompiler({ nvrtc, missing }: CompilerFiles, target: CompilerTarget, trial: TrialFacts): Check {
  const compiled = checkStep(trial, "compile", anotherCompiler());
  const detail = `${nvrtc}\n${compiled.detail}`;
  if (missing.length === 0 || compiled.status === "problem") return { ...compiled, detail };
  const remedy = process.env.WARPBOOK_NVRTC
    ? "Install those beside it, or unset WARPBOOK_NVRTC."
    : `A whole NVRTC has those. ${notInstalled(compilerBundleFor(target), "note", "on first use, or at `warpbook install`").remedy}`;
  return { status: "note", detail: `${detail}\nIt lacks ${missing.join(", ")}.`, remedy };
}

function searchCompiler(target: CompilerTarget): CompilerFiles | Check {
  try {
    const found = locateCompiler(target);
    if (found) return found;
    const { status, remedy } = notInstalled(compilerBundleFor(target), "problem", "on first use");
    return {
      status,
      detail: target.driverVersion ? "none found for this GPU and driver" : "not found",
      remedy,
    };
  } catch (error) {
    return { status: "problem", detail: messageOf(error) };
  }
}

/** Only a listing of machine code needs it, so its absence is never a problem. */
function checkNvdisasm(major: number): Check {
  for (const path of nvdisasmPaths(major)) {
    const { stdout } = spawnSync(path, ["--version"], { encoding: "utf8", timeout: VERSION_MS });
    const version = /\bV(\d+\.[\d.]+)/.exec(stdout ?? "")?.[1];
    if (version) return { status: "ok", detail: `${version} at ${path}` };
  }
  const { status, remedy } = notInstalled(nvdisasmBundleFor(major), "note", "on first use");
  return { status, detail: 'not found; only listing("sass") needs it', remedy };
}

export function checkToolkit(target: CompilerTarget): ToolkitChecks {
  const found = searchCompiler(target);
  const compiler = "nvrtc" in found ? found : undefined;
  const trial = probeKernel(compiler);
  const device = checkStep(trial, "device");
  return {
    nvrtc: "nvrtc" in found ? checkCompiler(found, target, trial) : found,
    assembler: checkStep(trial, "assemble", anotherCompiler()),
    launch: device.status === "problem" ? device : checkStep(trial, "launch"),
    bounds: checkStep(trial, "overrun", anotherCompiler()),
    nvdisasm: checkNvdisasm(compiler?.version[0] ?? 13),
    libraries: trial.libraries,
  };
}
