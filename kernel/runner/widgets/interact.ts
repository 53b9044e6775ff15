import { types } from "node:util";
import type { IOutput } from "@jupyterlab/nbformat";
import type { CellStart } from "../../notebook/index.ts";
import type { ControlPanel, ControlResponse } from "../../support/controls.ts";
import { isPromiseLike, requireFunction } from "../../support/validate.ts";
import { loadedNotebook, type RunningCell } from "../device/load.ts";
import { wait } from "../interrupts/ownership.ts";
import { displayedBundle } from "../output/bundle.ts";
import { drawOverdueBars } from "../output/progress.ts";
import { isDisplayHandle, publishBundle } from "../output/publish.ts";
import { answer, type Ending } from "./answer.ts";
import { bundleFrom, capture, takeCaptured } from "./outputs.ts";
import type { Panel } from "./panel.ts";
import { cellForControls, closePanelsOf, firstCall, openPanel } from "./showing.ts";
import { readSpecs, type Spec } from "./specs.ts";

type Specs = [name: string, spec: Spec][];

/**
 * First calls that wait for the end of the cell's own code. Output is told apart only by when it comes, so an
 * async function must not run beside that code, or beside another.
 */
const waiting: (() => void | Promise<void>)[] = [];

function responseOf(value: unknown): ControlResponse {
  return value === undefined || isDisplayHandle(value) ? {} : { bundle: displayedBundle(value) };
}

function panelOf(specs: Specs, fn: (values: never) => unknown): ControlPanel {
  return {
    rows: specs.map(([name, { control }]) => ({ [name]: control })),
    respond(values) {
      const chosen = specs.map(([name, { choices }]) => [
        name,
        choices ? choices[values[name] as number] : values[name],
      ]);
      const result = fn(Object.fromEntries(chosen) as never);
      return isPromiseLike(result) ? Promise.resolve(wait(result)).then(responseOf) : responseOf(result);
    },
  };
}

/** `steps = 1, mode = a`: what stands in for the controls where there are no widgets. */
function captionOf(specs: Specs): string {
  const shown = specs.map(([name, { control }]) => {
    const value = control.kind === "menu" ? control.options[0] : "value" in control && control.value;
    return `${name} = ${value}`;
  });
  return shown.join(", ");
}

function enter(panel: Panel): void {
  capture(panel.result);
  firstCall.isRunning = true;
}

function leave(): IOutput[] {
  firstCall.isRunning = false;
  drawOverdueBars();
  return takeCaptured();
}

/** The first result also goes under the cell, covered, which is what a notebook's file keeps. */
function publish(panel: Panel, captured: IOutput[], ending: Ending): void {
  const outputs = ending ? [...captured, ending] : captured;
  panel.result.send({ outputs });
  for (const bundle of outputs.map(bundleFrom)) publishBundle("display_data", panel.covering(bundle, false));
}

function begin(specs: Specs, source: ControlPanel, cell: RunningCell): void {
  // A fault in the work before this is the cell's own.
  loadedNotebook()?.session.finishWork();
  const panel = openPanel(source, cell);
  publishBundle("display_data", panel.covering({ "text/plain": captionOf(specs) }, true));
  enter(panel);
  const ending = answer(panel, () => source.respond(panel.values, specs[0][0]));
  const captured = leave();
  if (!isPromiseLike(ending)) {
    publish(panel, captured, ending);
    return;
  }
  waiting.unshift(async () => {
    enter(panel);
    const last = await ending;
    publish(panel, [...captured, ...leave()], last);
  });
}

export function interact(controls: object, fn: (values: never) => unknown): void {
  const specs = readSpecs(controls);
  requireFunction(fn, "display.interact");
  const cell = cellForControls();
  if (!cell) {
    throw new Error("display.interact needs a running cell. It cannot be called from another one's function");
  }
  const start = (): void => begin(specs, panelOf(specs, fn), cell);
  if (waiting.length > 0 || types.isAsyncFunction(fn)) waiting.push(start);
  else start();
}

export function hasInteractions(): boolean {
  return waiting.length > 0;
}

/** Call when a cell's own code has run. */
export async function finishInteractions(): Promise<void> {
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    const pending = next();
    if (pending) await wait(pending);
  }
}

/** Call before a cell runs. It forgets what a failed or interrupted cell left half done. */
export function resetInteractions(cell: CellStart): void {
  waiting.length = 0;
  firstCall.isRunning = false;
  closePanelsOf(cell);
}
