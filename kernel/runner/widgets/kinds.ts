// Each kind of control as a model of ipywidgets.
import type { Json } from "../../protocol/index.ts";
import type { Control } from "../../support/controls.ts";

type Of<Name extends Control["kind"]> = Extract<Control, { kind: Name }>;
type Value = number | boolean;

interface Kind<Own extends Control> {
  model(control: Own): string;
  state(control: Own): Json;
  /** CSS, for the control in a row with others. */
  layout: Json;
  /** The field of the state that holds its value, and the value that `given` stands for, if it is a valid one. */
  input?: { field: string; read(given: unknown, control: Own): Value | undefined };
}

/** Of a double's 16, those that a sum of steps leaves right. */
const DIGITS = 14;

function within(given: unknown, min: number, max: number): number | undefined {
  return typeof given === "number" && given >= min && given <= max ? given : undefined;
}

function wholeWithin(given: unknown, min: number, max: number): number | undefined {
  return Number.isInteger(given) ? within(given, min, max) : undefined;
}

function isWhole({ min, max, value, step = 1 }: Of<"slider">): boolean {
  return [min, max, value, step].every(Number.isInteger);
}

/** A front end adds up steps, and so sends 0.30000000000000004, or 5.6e-17 for 0. */
function readSlider(given: unknown, control: Of<"slider">): number | undefined {
  const { min, max, step = 1 } = control;
  if (isWhole(control)) return wholeWithin(given, min, max);
  if (typeof given !== "number") return undefined;
  const scale = Math.max(Math.abs(min), Math.abs(max), step);
  const decimals = DIGITS - Math.ceil(Math.log10(scale));
  const tidy = decimals >= 0 && decimals <= 100 ? Number(given.toFixed(decimals)) + 0 : given;
  return within(tidy, min, max) ?? within(given, min, max);
}

const KINDS: { [Name in Control["kind"]]: Kind<Of<Name>> } = {
  slider: {
    model: (control) => (isWhole(control) ? "IntSlider" : "FloatSlider"),
    state: (control) => ({
      description: control.label,
      min: control.min,
      max: control.max,
      step: control.step ?? 1,
      value: control.value,
      behavior: "drag-tap",
      continuous_update: true,
      readout_format: isWhole(control) ? "d" : ".6~g",
    }),
    layout: { flex: "1 1 300px", width: "auto", max_width: "560px" },
    input: { field: "value", read: readSlider },
  },
  number: {
    model: () => "BoundedIntText",
    state: ({ label, min, max, value }) => ({ description: label, min, max, value }),
    layout: { width: "150px" },
    input: { field: "value", read: (given, { min, max }) => wholeWithin(given, min, max) },
  },
  menu: {
    model: () => "Dropdown",
    state: ({ label, options, value }) => ({
      description: label,
      _options_labels: options,
      index: options.length > 0 ? value : null,
    }),
    layout: { width: "max-content", max_width: "560px" },
    input: { field: "index", read: (given, { options }) => wholeWithin(given, 0, options.length - 1) },
  },
  checkbox: {
    model: () => "Checkbox",
    state: ({ label, value }) => ({ description: label, value }),
    layout: { width: "auto" },
    input: { field: "value", read: (given) => (typeof given === "boolean" ? given : undefined) },
  },
  button: {
    model: () => "Button",
    state: ({ label, icon = "" }) => ({ description: label, icon }),
    layout: { width: "auto" },
  },
  label: {
    model: () => "Label",
    state: ({ label }) => ({ value: label }),
    layout: { width: "auto" },
  },
};

export function kindOf(control: Control): Kind<Control> {
  return KINDS[control.kind] as Kind<Control>;
}

export function stateOf(control: Control): Json {
  const { tooltip = null, disabled = false } = control;
  return { tooltip, disabled, ...kindOf(control).state(control) };
}
