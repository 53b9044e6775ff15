// The debugger is loaded when a front end first attaches. Until then, these are all that the runner has of it.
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

/** Call before a `%%cuda` cell with these arguments runs. */
export function noteCudaCell(cell: CudaCell, args: string): void {
  cudaCells.set(cell.source, cell);
  loaded?.launches.noteCell(cell, args);
}
