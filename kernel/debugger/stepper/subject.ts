import type { Index3, ThreadTrace, WarpTrace } from "../model.ts";
import type { Rerun } from "../rerun/rerun.ts";
import { type ThreadOptions, traceThread } from "../threads/thread.ts";
import { traceWarp, type WarpOptions } from "../threads/warp.ts";
import { SourceLines } from "./source.ts";

/** A launch, as far as the stepper needs it. */
export interface Subject {
  kernel: string;
  source: SourceLines;
  grid: Index3;
  block: Index3;
  /** Those in global memory. */
  arrays: readonly { name: string; shape: readonly number[] }[];
  thread(options?: ThreadOptions): ThreadTrace;
  warp(options?: WarpOptions): WarpTrace;
}

/** `rerun` throws once the launch's copies are gone. */
export function subjectOf(rerun: () => Rerun): Subject {
  const { signature, code, grid, block, arrays } = rerun().launch;
  return {
    kernel: signature.name,
    source: new SourceLines(code.files),
    grid,
    block,
    arrays,
    thread: (options) => traceThread(rerun(), options),
    warp: (options) => traceWarp(rerun(), options),
  };
}
