import type { IOutput } from "@jupyterlab/nbformat";
import type { Json } from "../../protocol/index.ts";
import {
  CONTROLS_MEDIA_TYPE,
  type Control,
  type ControlRows,
  type ControlValues,
  type StoredControls,
  WIDGET_MEDIA_TYPE,
} from "../../support/controls.ts";
import type { MimeBundle } from "../../support/mime.ts";
import type { CommListener, CommMessage, CommWork } from "../comms/comms.ts";
import { kindOf, stateOf } from "./kinds.ts";
import { Widget } from "./widget.ts";

/** The widths of a column of labels, in characters. */
const LABELS = { least: 6, most: 32 };

export interface PanelListener {
  onChange(name: string): CommWork;
  onClose(): void;
}

/** Controls that stand below each other line up. */
function labelWidth(rows: ControlRows): string {
  const column = rows.map((row) => Object.values(row));
  if (column.some((row) => row.length > 1)) return "initial";
  const longest = Math.max(LABELS.least, ...column.flat().map(({ label }) => label.length));
  return `${Math.min(longest + 1, LABELS.most)}ch`;
}

/** The widgets of one showing: rows of controls, above an area for their result. */
export class Panel {
  readonly result: Widget;
  readonly #root: Widget;
  readonly #blank: Widget;
  readonly #widgets: Widget[] = [];
  readonly #controls = new Map<string, { control: Control; widget: Widget }>();
  /** Controls whose last change was passed over for a later one. */
  readonly #unanswered = new Set<string>();
  readonly #listener: PanelListener;

  constructor(rows: ControlRows, outputs: IOutput[], listener: PanelListener) {
    this.#listener = listener;
    const style = this.#add("DescriptionStyle", { description_width: labelWidth(rows) }).reference;
    const layout = this.#add("Layout", {
      flex_flow: "row wrap",
      align_items: "center",
      grid_gap: "0 8px",
    }).reference;
    const boxes = rows.map((row) => {
      const children = Object.entries(row).map(([name, control]) => this.#addControl(name, control, style));
      return this.#add("HBox", { children, layout }).reference;
    });
    this.result = this.#add("Output", { outputs });
    this.#root = this.#add("VBox", { children: [...boxes, this.result.reference] });
    this.#blank = this.#add("VBox", { children: [] });
  }

  get values(): ControlValues {
    const values = [...this.#controls].flatMap(([name, { control }]) =>
      "value" in control ? [[name, control.value]] : [],
    );
    return Object.fromEntries(values);
  }

  /** An output that shows the controls, if it is the `first`, or else nothing. Without widgets it shows `bundle`. */
  covering(bundle: MimeBundle, first: boolean): MimeBundle {
    const { id } = first ? this.#root : this.#blank;
    return {
      ...bundle,
      [WIDGET_MEDIA_TYPE]: { model_id: id, version_major: 2, version_minor: 0 },
      [CONTROLS_MEDIA_TYPE]: { version: 1, first } satisfies StoredControls,
    };
  }

  setControls(rows: ControlRows): void {
    for (const [name, control] of rows.flatMap((row) => Object.entries(row))) {
      const entry = this.#controls.get(name);
      if (entry?.control.kind !== control.kind)
        throw new TypeError(`There is no ${control.kind} \`${name}\``);
      entry.control = control;
      entry.widget.change(stateOf(control));
    }
  }

  /** Boxes go before what they hold. */
  close(): void {
    for (const widget of this.#widgets.splice(0).reverse()) widget.close();
    this.#listener.onClose();
  }

  #add(model: string, state: Json, onMessage?: CommListener["onMessage"]): Widget {
    // A front end that has no widgets closes them all.
    const widget = new Widget(model, state, { onMessage, onClose: () => this.close() });
    this.#widgets.push(widget);
    return widget;
  }

  #addControl(name: string, control: Control, style: string): string {
    const kind = kindOf(control);
    const layout = this.#add("Layout", kind.layout).reference;
    const state = { ...stateOf(control), layout, ...(kind.input && { style }) };
    const widget = this.#add(kind.model(control), state, (message) => this.#hear(name, message));
    this.#controls.set(name, { control, widget });
    return widget.reference;
  }

  #hear(name: string, { data, superseded }: CommMessage): CommWork | undefined {
    const entry = this.#controls.get(name);
    if (!entry) return undefined;
    const { control, widget } = entry;
    const { input } = kindOf(control);
    if (!input) {
      const isClick = control.kind === "button" && Object(data.content).event === "click";
      return isClick && !control.disabled ? this.#listener.onChange(name) : undefined;
    }
    const given: unknown = data.method === "update" ? Object(data.state)[input.field] : undefined;
    if (given !== undefined) {
      const value = control.disabled ? undefined : input.read(given, control);
      // The page waits for its echo, and heeds no other until then.
      widget.send({ [input.field]: value ?? widget.state[input.field] }, "echo_update");
      if (value === undefined) widget.send({ [input.field]: widget.state[input.field] });
      else {
        entry.control = { ...control, value } as Control;
        this.#unanswered.add(name);
      }
    }
    return !superseded && this.#unanswered.delete(name) ? this.#listener.onChange(name) : undefined;
  }
}
