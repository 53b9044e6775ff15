import { d3 } from "./d3.ts";
import { type Colour, LIGHT } from "./palette.ts";
import type { Extent } from "./scales.ts";

interface Ramp {
  /** The CSS colour at a fraction from 0 to 1. */
  at(fraction: number): string;
  /** For NaN and infinities: a colour that no reader takes for one of the ramp's. */
  notFinite: Colour;
  diverging?: true;
}

const grey = (level: number): string => `rgb(${level}, ${level}, ${level})`;

type RampName =
  | ("viridis" | "magma" | "inferno" | "plasma" | "cividis" | "turbo")
  | ("gray" | "Greys" | "Blues" | "Greens" | "Reds")
  | ("RdBu" | "PiYG" | "Spectral");

const RAMPS: Record<RampName, Ramp> = {
  viridis: { at: (t) => d3().interpolateViridis(t), notFinite: "silver" },
  magma: { at: (t) => d3().interpolateMagma(t), notFinite: "silver" },
  inferno: { at: (t) => d3().interpolateInferno(t), notFinite: "silver" },
  plasma: { at: (t) => d3().interpolatePlasma(t), notFinite: "silver" },
  cividis: { at: (t) => d3().interpolateCividis(t), notFinite: "silver" },
  turbo: { at: (t) => d3().interpolateTurbo(t), notFinite: "silver" },
  gray: { at: (t) => grey(Math.round(255 * t)), notFinite: "orange" },
  Greys: { at: (t) => d3().interpolateGreys(t), notFinite: "orange" },
  Blues: { at: (t) => d3().interpolateBlues(t), notFinite: "orange" },
  Greens: { at: (t) => d3().interpolateGreens(t), notFinite: "orange" },
  Reds: { at: (t) => d3().interpolateReds(t), notFinite: "black" },
  RdBu: { at: (t) => d3().interpolateRdBu(t), notFinite: "orange", diverging: true },
  PiYG: { at: (t) => d3().interpolatePiYG(t), notFinite: "black", diverging: true },
  Spectral: { at: (t) => d3().interpolateSpectral(t), notFinite: "black", diverging: true },
};

/** A colour map, by its name in matplotlib. `_r` reverses it. */
export type Colormap = RampName | `${RampName}_r`;

export const COLORMAPS = Object.keys(RAMPS) as RampName[];

export interface ColourOptions {
  /** The value at the low end of the colours. By default, the least finite one. */
  min?: number;
  /** The value at the high end of the colours. By default, the greatest finite one. */
  max?: number;
  /** Such as `"viridis"`, `"magma"`, `"gray"` or, for values on both sides of zero, `"RdBu"`. `_r` reverses one. */
  colormap?: Colormap;
}

export interface ColourScale {
  low: number;
  high: number;
  colormap: Colormap;
}

const rampOf = (colormap: Colormap): Ramp => RAMPS[colormap.replace(/_r$/, "") as RampName];

export const notFiniteColour = (colormap: Colormap): Colour => rampOf(colormap).notFinite;

/** The ends that are not given come from the values. A diverging map then has its middle at zero, if they cross it. */
export function colourScale(extent: Extent, { min, max, colormap = "viridis" }: ColourOptions): ColourScale {
  const [low, high] = extent[0] > extent[1] ? [0, 0] : extent;
  if (rampOf(colormap).diverging && (min ?? max) === undefined && low < 0 && high > 0) {
    const reach = Math.max(-low, high);
    return { low: -reach, high: reach, colormap };
  }
  return { low: min ?? Math.min(low, max ?? low), high: max ?? Math.max(high, min ?? high), colormap };
}

/** From 0 to 1, or NaN for a value that is not finite. */
export function fractionOf(value: number, { low, high }: ColourScale): number {
  if (!Number.isFinite(value)) return Number.NaN;
  return high === low ? 0.5 : Math.min(1, Math.max(0, (value / 2 - low / 2) / (high / 2 - low / 2)));
}

/** Red, green and blue, of `#rrggbb` or `rgb(r, g, b)`. */
export function channelsOf(css: string): number[] {
  return css.startsWith("#") ? [...Buffer.from(css.slice(1), "hex")] : (css.match(/\d+/g) ?? []).map(Number);
}

const LEVELS = 256;
const tables = new Map<Colormap, Uint8Array>();

/** The channels of each level, and then of a value that is not finite. */
function tableOf(colormap: Colormap): Uint8Array {
  let table = tables.get(colormap);
  if (!table) {
    const { at, notFinite } = rampOf(colormap);
    const colours = Array.from({ length: LEVELS }, (_, level) => at(level / (LEVELS - 1)));
    if (colormap.endsWith("_r")) colours.reverse();
    table = Uint8Array.from([...colours, LIGHT[notFinite]].flatMap(channelsOf));
    tables.set(colormap, table);
  }
  return table;
}

/** Values as RGB pixels. */
export function paint(length: number, at: (index: number) => number, scale: ColourScale): Uint8Array {
  const table = tableOf(scale.colormap);
  const data = new Uint8Array(3 * length);
  for (let index = 0; index < length; index++) {
    const fraction = fractionOf(at(index), scale);
    const level = Number.isNaN(fraction) ? LEVELS : Math.round(fraction * (LEVELS - 1));
    for (let channel = 0; channel < 3; channel++) data[3 * index + channel] = table[3 * level + channel];
  }
  return data;
}

/** The colour of text that can be read on a value's colour. */
export function inkOn(value: number, scale: ColourScale): Colour {
  const [red, green, blue] = Array.from(
    paint(1, () => value, scale),
    (channel) => (channel / 255) ** 2.2,
  );
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.22 ? "white" : "black";
}
