// Which panels are alive, and until when.
import { types } from "node:util";
import type { IOutput } from "@jupyterlab/nbformat";
import type { CellStart } from "../../notebook/index.ts";
import { type ControlPanel, controlsSymbol, isControllable } from "../../support/controls.ts";
import { critical } from "../../support/critical.ts";
import type { MimeBundle } from "../../support/mime.ts";
import { type RunningCell, runningCell } from "../device/load.ts";
import { isPrototype } from "../output/bundle.ts";
import { answer } from "./answer.ts";
import { displayOutput } from "./outputs.ts";
import { Panel } from "./panel.ts";
import { Update } from "./update.ts";

/** Nothing says that a cell was deleted, so the oldest panels make way. */
const MOST_PANELS = 64;

/** Oldest first. */
const panels = new Map<Panel, CellStart>();

/** Set while `display.interact` first calls its function, whose displays get no controls of their own. */
export const firstCall = { isRunning: false };

/** The cell under which controls would show now, if there is one. */
export function cellForControls(): RunningCell | undefined {
  return firstCall.isRunning ? undefined : runningCell();
}

/** `outputs` is the result so far. Without one, each answer replaces the result even if it shows nothing. */
export function openPanel(source: ControlPanel, cell: RunningCell, outputs?: IOutput[]): Panel {
  const panel: Panel = critical(() => {
    const opened = new Panel(source.rows, outputs ?? [], {
      onChange: (name) =>
        new Update({
          cell,
          result: panel.result,
          keepsResult: outputs !== undefined,
          run: () => answer(panel, () => source.respond(panel.values, name)),
        }),
      onClose: () => panels.delete(panel),
    });
    panels.set(opened, cell.start);
    return opened;
  });
  if (panels.size > MOST_PANELS) panels.keys().next().value?.close();
  return panel;
}

/** Gives `bundle`, which shows `value`, below the controls that the value offers, if any. */
export function withControls(value: unknown, bundle: MimeBundle): { bundle: MimeBundle; panel?: Panel } {
  const offers = !types.isProxy(value) && isControllable(value) && !isPrototype(value);
  const cell = offers && cellForControls();
  if (!cell) return { bundle };
  const panel = openPanel(value[controlsSymbol](), cell, [displayOutput(bundle)]);
  return { bundle: panel.covering(bundle, true), panel };
}

/** Where the front end sends no ids, a cell is known by its source. */
export function closePanelsOf({ cellId, source }: CellStart): void {
  for (const [panel, earlier] of panels) {
    if (cellId === earlier.cellId && (cellId !== undefined || source === earlier.source))
      critical(() => panel.close());
  }
}
