import { spawnSync } from "node:child_process";
import { messageOf } from "../support/format.ts";
import type { DriverFacts, TrialFacts } from "../support/machine.ts";
import { built } from "../support/paths.ts";
import {
  type CompilerTarget,
  findNvcc,
  installCompiler,
  locateCompiler,
  nvccPaths,
} from "../toolchain/index.ts";

const PROBE_TIMEOUT_S = 120;

function probe<Facts>(question: "driver" | "trial", failed: (reason: string) => Facts): Facts {
  const { output, signal, error, stderr } = spawnSync(
    process.execPath,
    [built("kernel/cli/probe.js"), question],
    {
      stdio: ["ignore", "ignore", "pipe", "pipe"],
      encoding: "utf8",
      timeout: PROBE_TIMEOUT_S * 1000,
      killSignal: "SIGKILL",
    },
  );
  if (output?.[3]) return JSON.parse(output[3]);
  if (error) return failed(signal ? `No answer came in ${PROBE_TIMEOUT_S} s.` : messageOf(error));
  return failed(signal ? `The process that tried died of ${signal}.` : stderr.trim());
}

export function probeDriver(): DriverFacts {
  return probe<DriverFacts>("driver", (reason) => ({ status: "broken", reason }));
}

/** Compiles and launches a small kernel on the device that WARPBOOK_DEVICE selects. */
export function probeLaunch(): TrialFacts {
  return probe<TrialFacts>("trial", (failure) => ({ failure, libraries: [] }));
}

export function wantsSimulator(device: string | undefined = process.env.WARPBOOK_DEVICE): boolean {
  return /^sim\b/.test(device ?? "");
}

export function compilerTarget(
  driver: DriverFacts,
  device: string | undefined = process.env.WARPBOOK_DEVICE,
): CompilerTarget {
  if (driver.status !== "ready" || wantsSimulator(device)) return {};
  const ordinal = Number(/^gpu:(\d+)$/.exec(device ?? "")?.[1] ?? 0);
  return { driverVersion: driver.version, capability: driver.gpus[ordinal]?.capability };
}

export function needsCompiler({ source }: { source: string }): boolean {
  return /%%cuda|\.(compile|loadModule)\(/.test(source);
}

/**
 * Gets NVRTC ahead of the first `%%cuda` cell, so that its progress shows in the terminal and not in a
 * notebook. A failure is only a warning: that cell tries again, and the others do not need it.
 */
export function prepareCompiler(device?: string): void {
  try {
    if (process.env.WARPBOOK_NVRTC || locateCompiler()?.missing.length === 0) return;
    installCompiler(wantsSimulator(device) ? {} : compilerTarget(probeDriver(), device));
  } catch (error) {
    console.error(`Warning: ${messageOf(error)}`);
  }
}

export function needsNvcc({ source }: { source: string }): boolean {
  return /^\s*%%cuda\b.*\s--(main|program|library)\b/m.test(source);
}

/** As `prepareCompiler`, on a machine with no nvcc at all. A cell's time limit is then not spent on installing one. */
export async function prepareNvcc(device: string | undefined, signal: AbortSignal): Promise<void> {
  try {
    if (nvccPaths().length > 0) return;
    await findNvcc(wantsSimulator(device) ? {} : compilerTarget(probeDriver(), device), { signal });
  } catch (error) {
    signal.throwIfAborted();
    console.error(`Warning: ${messageOf(error)}`);
  }
}
