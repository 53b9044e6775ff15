// What `grade` and `check` both do before they mark.
import { dirname, resolve } from "node:path";
import type { Lab, SchemeOptions } from "../teaching/index.ts";
import type { MarkingFlags } from "./grade.ts";
import { needsCompiler, needsNvcc, prepareCompiler, prepareNvcc } from "./machine.ts";

const DEFAULT_MEMORY = 2 * 2 ** 30;

/** Gets the compilers that the lab needs. Submissions will work in a copy of the lab's folder without `leftOut`. */
export async function prepareMarking(
  { path, notebook: { cells } }: Lab,
  { device, timeout: timeoutSeconds, memory: memoryBytes = DEFAULT_MEMORY }: MarkingFlags,
  leftOut: string[],
  signal: AbortSignal,
): Promise<SchemeOptions> {
  const buildsHostCode = cells.some(needsNvcc);
  if (cells.some(needsCompiler)) prepareCompiler(device);
  if (buildsHostCode) await prepareNvcc(device, signal);
  return {
    folder: dirname(resolve(path)),
    leftOut,
    device,
    timeoutSeconds,
    memoryBytes,
    buildsHostCode,
    signal,
  };
}

/** For `catch`: after an interrupt, the failure that it causes is no news. */
export function unlessAborted(signal: AbortSignal): (error: unknown) => undefined {
  return (error) => {
    if (!signal.aborted) throw error;
  };
}
