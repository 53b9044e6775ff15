// From an array's values to the pixels of an image.

import {
  type Channels,
  type ColourOptions,
  type ColourScale,
  colourScale,
  enlarged,
  extentOf,
  fractionOf,
  MAX_PIXELS,
  type Pixels,
  paint,
} from "../../pictures/index.ts";
import { formatCount } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { finiteNumber } from "../../support/validate.ts";
import { describeGrid, type Grid, readGrid } from "./grid.ts";
import { colourOptions } from "./options.ts";

/** With none of `min`, `max` and `colormap`, floats run from 0 to 1, uint16 to 65,535 and other integers to 255. */
export interface ImageOptions extends ColourOptions {
  /** How many pixels wide and high each element is shown. 1 by default. */
  scale?: number;
}

export const IMAGE_OPTIONS = ["min", "max", "colormap", "scale"] as const;

export function imageOptions(given: ImageOptions): ImageOptions {
  const scale = given.scale === undefined ? undefined : finiteNumber(given.scale, "scale");
  if (scale !== undefined && scale <= 0) throw new RangeError(`scale must be more than 0, but is ${scale}`);
  return { ...colourOptions(given), scale };
}

/** An array that has an image's shape. */
export function readImage(array: unknown, call: string): Grid {
  const grid = readGrid(array, call);
  const [height, width, channels = 1, ...rest] = grid.shape;
  if (!(width * height * channels > 0) || channels > 4 || rest.length > 0) {
    throw new RangeError(
      `${call} takes [height, width] or [height, width, channels], with 1 to 4 channels, but the array is ${describeGrid(grid)}`,
    );
  }
  if (width * height > MAX_PIXELS) {
    throw new RangeError(`${call} shows at most ${formatCount(MAX_PIXELS)} pixels. Try cuda.heatmap`);
  }
  return grid;
}

const channelsIn = ({ shape }: Grid): Channels => (shape[2] ?? 1) as Channels;
const isAlpha = (index: number, channels: number): boolean =>
  channels % 2 === 0 && (index + 1) % channels === 0;

/** One scale for all of the images. Undefined if the options leave the range to the dtype. */
export function imageColours(grids: Grid[], { min, max, colormap }: ColourOptions): ColourScale | undefined {
  if ((min ?? max ?? colormap) === undefined) return undefined;
  const several = colormap && grids.find((grid) => channelsIn(grid) > 1);
  if (several) throw new RangeError(`colormap is for one channel, but the array is ${describeGrid(several)}`);
  const ends = (min !== undefined && max !== undefined ? [] : grids).flatMap((grid) => {
    const channels = channelsIn(grid);
    return extentOf(countOf(grid.shape), (index) => (isAlpha(index, channels) ? Number.NaN : grid.at(index)));
  });
  const extent = extentOf(ends.length, (index) => ends[index]);
  return colourScale(extent, { min, max, colormap: colormap ?? "gray" });
}

/** What to multiply a value by to get 0 to 255. */
function gainOf({ category, dtype }: Grid): number {
  if (dtype === "uint16") return 255 / 65535;
  return category === "integer" ? 1 : 255;
}

function coloured(grid: Grid, colours: ColourScale | undefined): Pick<Pixels, "channels" | "data"> {
  const [length, channels, gain] = [countOf(grid.shape), channelsIn(grid), gainOf(grid)];
  if (colours && channels === 1) return { channels: 3, data: paint(length, grid.at, colours) };
  const clamped = new Uint8ClampedArray(length);
  for (let index = 0; index < length; index++) {
    const value = grid.at(index);
    clamped[index] = colours && !isAlpha(index, channels) ? 255 * fractionOf(value, colours) : gain * value;
  }
  return { channels, data: new Uint8Array(clamped.buffer) };
}

/** Enlarged by the whole number that `scale` rounds up to. */
export function pixelsOf(grid: Grid, colours: ColourScale | undefined, scale = 1): Pixels {
  const [height, width] = grid.shape;
  const factor = Math.ceil(scale);
  if (width * height * factor ** 2 > MAX_PIXELS) {
    throw new RangeError(
      `With scale ${scale}, ${describeGrid(grid)} is more than the ${formatCount(MAX_PIXELS)} pixels that an image can have`,
    );
  }
  return enlarged({ width, height, ...coloured(grid, colours) }, factor);
}
