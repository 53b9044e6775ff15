// The CUDA library takes longer to load than all the rest of the Jupyter kernel, so the first use of `cuda`
// loads it. Until then there is no device, and nothing for a cell's end or a shutdown to do.
import { createRequire } from "node:module";
import type { CellStart } from "../../notebook/index.ts";
import { critical } from "../../support/critical.ts";
import { built } from "../../support/paths.ts";
import { namedValues } from "../cells/variables.ts";
import { bundleOf } from "../output/bundle.ts";
import { ProgressBar } from "../output/progress.ts";
import { asHandle, publishAside, publishBundle } from "../output/publish.ts";

type Library = typeof import("./library.ts");
/** Gives a cell's abort signal, for as long as the cell runs. */
type SignalSource = () => AbortSignal | undefined;

export interface RunningCell {
  start: CellStart;
  cursor?: { readonly line: number };
}

const SHUTDOWN_FILE = process.argv[3];

let library: Library | undefined;
/** The latest cell, of which a library that loads late has yet to be told. */
let latest: (RunningCell & { hidden: boolean; signal: SignalSource; resumed?: true }) | undefined;
/** Notices from a hidden request, such as that `auto` took the simulator, wait here for a visible cell. */
const notices: string[] = [];

function showNotices(): void {
  if (!latest?.hidden) for (const text of notices.splice(0)) publishAside("notice", text);
}

function adopt(loaded: Library): Library {
  const { notebook } = loaded;
  const { hooks } = notebook.session;
  notebook.attach(namedValues, SHUTDOWN_FILE);
  hooks.notice = (text) => {
    notices.push(text);
    showNotices();
  };
  notebook.exercises.show = (result) => publishBundle("display_data", bundleOf(asHandle(result)));
  hooks.progress = (progress) =>
    loaded.showSimulatorProgress(progress, latest?.start, latest?.signal()?.aborted === true);
  hooks.progressBar = (state) => new ProgressBar(state);
  hooks.signal = () => latest?.signal();
  if (latest) notebook.beginCell(latest.start);
  if (latest?.cursor) notebook.followLines(latest.cursor);
  library = loaded;
  return loaded;
}

/** Call before importing anything that imports the library. */
export function loadCuda(): Library {
  return (
    library ?? critical(() => adopt(createRequire(import.meta.url)(built("kernel/runner/device/library.js"))))
  );
}

/** The library's side of running cells, if anything has needed the library yet. */
export function loadedNotebook(): Library["notebook"] | undefined {
  return library?.notebook;
}

export function beginCell(cell: CellStart, hidden: boolean, signal: SignalSource): void {
  latest = { start: cell, hidden, signal };
  showNotices();
  library?.notebook.beginCell(cell);
}

export function followLines(lines: { readonly line: number }): void {
  if (latest) latest.cursor = lines;
  library?.notebook.followLines(lines);
}

/** The visible cell that is running now, if any. */
export function runningCell(): RunningCell | undefined {
  if (!latest || latest.hidden || latest.resumed || !latest.signal()) return undefined;
  return { start: latest.start, cursor: latest.cursor };
}

/** Begins an execution of code that a cell left behind, under that cell's count and lines. */
export function resumeCell({ start, cursor }: RunningCell, signal: SignalSource): void {
  beginCell({ ...start }, false, signal);
  if (latest) latest.resumed = true;
  if (cursor) followLines(cursor);
}

/** Defines the global `cuda`. */
export async function offerCuda(): Promise<void> {
  const set = (value: unknown): unknown => {
    Object.defineProperty(globalThis, "cuda", { value, writable: true, configurable: true });
    return value;
  };
  Object.defineProperty(globalThis, "cuda", { get: () => set(loadCuda().cuda), set, configurable: true });
  // Before 20.19 and 22.12, Node cannot load an ES module from inside a getter.
  if (!process.features.require_module) adopt(await import("./library.ts"));
}
