// How a value offers controls, as plain data. The runner makes Jupyter widgets of them.
import type { Displayable, MimeBundle } from "./mime.ts";

interface Common {
  /** Shown beside the control. It is all that a label shows, and what a button shows next to its icon. */
  label: string;
  tooltip?: string;
  disabled?: boolean;
}

interface Range {
  min: number;
  max: number;
  value: number;
}

export type Control = Common &
  (
    | ({ kind: "slider"; step?: number } & Range)
    /** A box for a whole number. */
    | ({ kind: "number" } & Range)
    /** `value` is an index into `options`. */
    | { kind: "menu"; options: readonly string[]; value: number }
    | { kind: "checkbox"; value: boolean }
    /** `icon` is a name of Font Awesome 5, such as "step-forward". */
    | { kind: "button"; icon?: string }
    | { kind: "label" }
  );

/** One record for each row, top to bottom. No two controls have the same name. */
export type ControlRows = readonly Readonly<Record<string, Control>>[];

/** By name, of each control that has one. They are in range. */
export type ControlValues = Readonly<Record<string, number | boolean>>;

export interface ControlResponse {
  /** All the controls as they now are, with the same names, kinds and places as at first. */
  rows?: ControlRows;
  /** Replaces what is shown below them. */
  bundle?: MimeBundle;
}

export interface ControlPanel {
  rows: ControlRows;
  /** `changed` names the control that was changed or clicked. What it throws is shown in place of the bundle. */
  respond(values: ControlValues, changed: string): ControlResponse | Promise<ControlResponse>;
}

export const controlsSymbol: unique symbol = Symbol.for("Warpbook.controls");

/** A value that is shown below controls of its own. Each showing asks for a panel, which keeps that showing's state. */
export interface Controllable extends Displayable {
  [controlsSymbol](): ControlPanel;
}

export function isControllable(value: unknown): value is Controllable {
  return typeof (value as Partial<Controllable> | null | undefined)?.[controlsSymbol] === "function";
}

/** Jupyter's own type for an output that shows a widget. */
export const WIDGET_MEDIA_TYPE = "application/vnd.jupyter.widget-view+json";

/** Marks an output whose other entries stand in for its widget, where that is not alive. */
export const CONTROLS_MEDIA_TYPE = "application/vnd.warpbook.controls+json";

export interface StoredControls {
  version: 1;
  /** Whether the widget has the controls. The others are blank, and only hide a result that the first one shows. */
  first: boolean;
}
