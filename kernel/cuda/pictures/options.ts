// The options that several pictures take.
import { COLORMAPS, type Colormap, type ColourOptions } from "../../pictures/index.ts";
import { finiteNumber, show } from "../../support/validate.ts";

export function textOption(text: unknown, name: string): string | undefined {
  if (text === undefined || typeof text === "string") return text;
  throw new TypeError(`${name} must be a string, but is ${show(text)}`);
}

export function rangeOptions(given: { min?: unknown; max?: unknown }): { min?: number; max?: number } {
  const [min, max] = (["min", "max"] as const).map((end) =>
    given[end] === undefined ? undefined : finiteNumber(given[end], end),
  );
  if (min !== undefined && max !== undefined && min >= max) {
    throw new RangeError(`min must be less than max, but they are ${min} and ${max}`);
  }
  return { min, max };
}

function colormapOption(name: unknown): Colormap | undefined {
  if (name === undefined) return undefined;
  if (COLORMAPS.some((known) => name === known || name === `${known}_r`)) return name as Colormap;
  throw new TypeError(
    `colormap must be one of ${COLORMAPS.join(", ")}, or one of them with _r to reverse it, but is ${show(name)}`,
  );
}

export function colourOptions(given: ColourOptions): ColourOptions {
  return { ...rangeOptions(given), colormap: colormapOption(given.colormap) };
}
