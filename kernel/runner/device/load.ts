// The CUDA library takes longer to load than all the rest of the Jupyter kernel, so the first use of `cuda`
// loads it. Until then there is no device, and nothing for a cell's end or a shutdown to do.
import { createRequire } from "node:module";
import type { CellStart } from "../../cuda/host.ts";
import { critical } from "../../support/critical.ts";
import { built } from "../../support/paths.ts";
import { namedValues } from "../cells/variables.ts";
import { bundleOf } from "../output/bundle.ts";
import { asHandle, publishAside, publishBundle } from "../output/publish.ts";

type Library = typeof import("./library.ts");

let library: Library | undefined;
/** What the library would have been told of the latest cell, had it been there. */
let start: CellStart | undefined;
let cursor: { readonly line: number } | undefined;

/** Set while a hidden request runs. Its notices, such as that `auto` took the simulator, wait for a cell. */
let isHidden = false;
const notices: string[] = [];

function showNotices(): void {
  if (!isHidden) for (const text of notices.splice(0)) publishAside("notice", text);
}

function adopt(loaded: Library): Library {
  const { host } = loaded;
  host.attach(namedValues);
  host.onNotice((text) => {
    notices.push(text);
    showNotices();
  });
  host.onExerciseResult((result) => publishBundle("display_data", bundleOf(asHandle(result))));
  host.onSimulatorProgress((progress) => loaded.showSimulatorProgress(progress, start));
  if (start) host.beginCell(start);
  if (cursor) host.followLines(cursor);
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
export function loadedHost(): Library["host"] | undefined {
  return library?.host;
}

export function beginCell(cell: CellStart, hidden: boolean): void {
  isHidden = hidden;
  showNotices();
  start = cell;
  cursor = undefined;
  library?.host.beginCell(cell);
}

export function followLines(lines: { readonly line: number }): void {
  cursor = lines;
  library?.host.followLines(lines);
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
