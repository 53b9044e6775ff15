// The debugger is loaded when a front end first attaches. Until then, these are all that the runner has of it.
import type { HostBuild, HostSource } from "../../compiler/index.ts";
import { loadCuda } from "../device/load.ts";
import { whileLoading } from "../interrupts/main-thread.ts";
import type { Debugger } from "./debugger.ts";

/** A `%%cuda` cell that has run. Its compiled text is `body`, which has the cell's line numbers. */
export interface CudaCell {
  count: number;
  source: string;
  body: string;
}

/** By source. A kernel may have been compiled before the debugger was attached. */
export const cudaCells = new Map<string, CudaCell>();

/** A `%%cuda --library` cell's. */
export interface LibrarySource {
  source: HostSource;
  files: Record<string, string>;
  /** Its build with `-G`, or why that failed. */
  debugBuild?: HostBuild | string;
}

/** By name. */
export const libraries = new Map<string, LibrarySource>();

let loaded: Debugger | undefined;

export async function loadDebugger(): Promise<Debugger> {
  if (loaded) return loaded;
  loadCuda();
  const { Debugger } = await whileLoading(() => import("./debugger.ts"));
  loaded ??= new Debugger();
  return loaded;
}

export function loadedDebugger(): Debugger | undefined {
  return loaded;
}
