// What `plot` reads from rows and from arrays alike.
import type { Chart } from "../../pictures/index.ts";
import { show } from "../../support/validate.ts";

export type PlotData = Pick<Chart, "title" | "details" | "xLabel" | "yLabel" | "series" | "names" | "notes">;

/** The options that say how to read the data. */
export interface PlotRequest {
  x?: unknown;
  y?: unknown;
  series?: unknown;
  kind?: Chart["kind"];
  logX: boolean;
  logY: boolean;
}

export const MAX_SERIES = 14;

export function requireFewSeries(count: number, source: string): void {
  if (count > MAX_SERIES)
    throw new RangeError(`${source} gives ${count} series, and a plot holds at most ${MAX_SERIES}`);
}

/** A zero is left out of a logarithmic axis, but a negative value there is more likely a mistake. */
export function negativeOnLog(name: string, value: unknown): RangeError {
  return new RangeError(`${name} is ${value}, but a logarithmic axis needs positive values`);
}

/** `y` as a list of one or more. */
export function listOf(y: unknown): unknown[] {
  if (!Array.isArray(y)) return [y];
  if (y.length > 0) return y;
  throw new TypeError(`y must name at least one field, but is ${show(y)}`);
}
