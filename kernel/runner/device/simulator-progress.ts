import { demangle } from "../../compiler/index.ts";
import { checkedName } from "../../ptx/index.ts";
import type { LaunchProgress } from "../../simulator/index.ts";
import { ProgressBar } from "../output/progress.ts";

/** A launch that ends sooner gets no bar. */
const QUIET_MS = 1_000;
const CHECKED_PREFIX = checkedName({ name: "" });

let running: { entry: string; since: number; label?: string } | undefined;
/** One bar serves all of a cell's launches. */
let shown: { cell: unknown; bar: ProgressBar } | undefined;

/** Draws a bar for a launch that keeps the simulator busy for long. `cell` tells executions apart. */
export function showSimulatorProgress(
  { entry, blocksDone, blocks, ended }: LaunchProgress,
  cell: unknown,
): void {
  if (running?.entry !== entry) running = { entry, since: performance.now() };
  if (performance.now() - running.since >= QUIET_MS) {
    running.label ??= `blocks of ${demangle(entry.replace(CHECKED_PREFIX, "")).name}, simulated`;
    const state = { done: blocksDone, total: blocks, label: running.label };
    if (shown && shown.cell === cell) shown.bar.set(state);
    else shown = { cell, bar: new ProgressBar(state) };
  }
  if (ended) running = undefined;
}
