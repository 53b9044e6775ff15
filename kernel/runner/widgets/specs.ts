// The controls that `display.interact` is given.
import type { Control } from "../../support/controls.ts";
import { type Limit, requireWithin } from "../../support/limits.ts";
import { checkOptions, finiteNumber, show } from "../../support/validate.ts";
import type { Slider } from "../globals.ts";

const CONTROLS: Limit = { of: "display.interact", most: 64, unit: "controls" };
const CHOICES: Limit = { of: "a menu", most: 1000, unit: "choices" };
const LONGEST_LABEL = 80;
const FORMS = "{ min, max } for a slider, a list for a menu, or true or false for a checkbox";

export interface Spec {
  control: Control;
  /** What a menu's labels stand for. */
  choices?: unknown[];
}

function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}

/** A function, a kernel or a named array goes by its name. */
function labelOf(choice: unknown): string {
  const name: unknown = Object(choice) === choice ? (choice as { name?: unknown }).name : choice;
  const text = typeof name === "string" && name !== "" ? name : show(choice);
  return text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;
}

function menu(label: string, given: unknown[]): Spec {
  if (given.length === 0) throw new RangeError(`The menu \`${label}\` needs at least one choice`);
  requireWithin(CHOICES, given.length);
  const choices = [...given];
  const labels = choices.map(labelOf);
  // The front end finds a choice by its label.
  const options = labels.map((text, index) =>
    labels.indexOf(text) === labels.lastIndexOf(text) ? text : `${text} (${index + 1})`,
  );
  return { control: { kind: "menu", label, options, value: 0 }, choices };
}

const tidy = (value: number): number => Number(value.toPrecision(12));

/** A power of ten that cuts the span into 100 to 1,000 steps, or near one, so that a whole number of them make `reach`. */
function stepFor(span: number, reach: number): number {
  const round = 10 ** Math.floor(Math.log10(tidy(span / 100)));
  return tidy(reach / Math.max(1, Math.round(reach / round)));
}

/** A front end shows a value that lies between two steps as the nearer one, so the function must get that. */
function onStep(value: number, min: number, max: number, step: number): number {
  const steps = (value - min) / step;
  if (value === max || Math.abs(steps - Math.round(steps)) < 1e-6) return value;
  return Math.min(max, tidy(min + Math.round(steps) * step));
}

function slider(label: string, spec: object): Spec {
  const given = checkOptions(spec as Slider, `The slider \`${label}\``, ["min", "max", "step", "value"]);
  const number = (key: keyof Slider, fallback?: number): number =>
    finiteNumber(given[key] ?? fallback, `${label}.${key}`);
  const [min, max] = [number("min"), number("max")];
  const span = finiteNumber(max - min, `${label}.max - ${label}.min`);
  if (span <= 0)
    throw new RangeError(`${label}.min must be less than ${label}.max, but they are ${min} and ${max}`);
  const value = number("value", min);
  if (value < min || value > max)
    throw new RangeError(`${label}.value must be from ${min} to ${max}, but is ${value}`);
  // From 0 to 1 is a fraction: for two values there is the checkbox.
  const counts = [min, max, value].every(Number.isInteger) && span > 1;
  const step = number("step", counts ? 1 : stepFor(span, value - min || span));
  if (step <= 0 || step > span * (1 + 1e-9))
    throw new RangeError(`${label}.step must be more than 0 and at most ${span}, but is ${step}`);
  return { control: { kind: "slider", label, min, max, step, value: onStep(value, min, max, step) } };
}

function specOf(label: string, spec: unknown): Spec {
  if (typeof spec === "boolean") return { control: { kind: "checkbox", label, value: spec } };
  if (Array.isArray(spec)) return menu(label, spec);
  if (isRecord(spec)) return slider(label, spec);
  throw new TypeError(`The control \`${label}\` must be ${FORMS}, but is ${show(spec)}`);
}

export function readSpecs(controls: unknown): [name: string, spec: Spec][] {
  if (!isRecord(controls) || Object.keys(controls).length === 0) {
    throw new TypeError(
      "display.interact takes its controls by name, and then a function, as in " +
        `display.interact({ n: { min: 1, max: 10 } }, ({ n }) => n * n), but got ${show(controls)}`,
    );
  }
  requireWithin(CONTROLS, Object.keys(controls).length);
  return Object.entries(controls).map(([name, spec]) => [name, specOf(name, spec)]);
}
