import {
  type ColourScale,
  dotted,
  encodeAnimation,
  enlarged,
  fractionOf,
  Picture,
  type Pixels,
  paint,
  tickLabels,
} from "../../pictures/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { describeLimit, type Limit } from "../../support/limits.ts";
import { checkOptions, finiteNumber } from "../../support/validate.ts";
import { readShape, type Shape } from "../memory/shape.ts";
import { CALL, readFrames } from "./frames.ts";
import type { Grid } from "./grid.ts";
import { IMAGE_OPTIONS, type ImageOptions, imageColours, imageOptions, pixelsOf } from "./pixels.ts";

const FILE: Limit = { of: "an animation", most: 32 * 2 ** 20, unit: "bytes" };
const PIXELS: Limit = { of: "an animation", most: 2 ** 29, unit: "pixels in all its frames" };
/** Browsers slow down what is much faster than the most. */
const FPS = { least: 0.1, usual: 12, most: 60 };
/** Small frames are enlarged by a whole number, up to this side. */
const SHOWN_SIDE = 512;
/** A palette's last colour is for values that are not finite. */
const LEVELS = 255;

interface AnimationOptions extends ImageOptions {
  fps?: number;
  shape?: Shape;
}

function paletteOf({ colormap }: ColourScale): Uint8Array {
  const scale = { low: 0, high: LEVELS - 1, colormap };
  return paint(LEVELS + 1, (level) => (level < LEVELS ? level : Number.NaN), scale);
}

/** As indices into the palette, which take a third of the room of RGB. */
function levelsOf({ shape: [height, width], at }: Grid, colours: ColourScale): Pixels {
  const data = new Uint8Array(height * width);
  for (let index = 0; index < data.length; index++) {
    const fraction = fractionOf(at(index), colours);
    data[index] = Number.isNaN(fraction) ? LEVELS : Math.round(fraction * (LEVELS - 1));
  }
  return { width, height, channels: 1, data };
}

function readFps(given: unknown): number {
  const fps = finiteNumber(given ?? FPS.usual, "fps");
  if (fps >= FPS.least && fps <= FPS.most) return fps;
  throw new RangeError(`fps must be from ${FPS.least} to ${FPS.most}, but is ${fps}`);
}

function tooLarge(limit: Limit): RangeError {
  return new RangeError(`The frames are too large: ${describeLimit(limit)}. Show fewer, or lower \`scale\``);
}

/** What `display.animation` shows. */
export function animationOf(source: unknown, options?: AnimationOptions): Picture {
  const given = checkOptions(options, CALL, ["fps", ...IMAGE_OPTIONS, "shape"]);
  const look = imageOptions(given);
  const fps = readFps(given.fps);
  const shape = given.shape === undefined ? undefined : readShape(given.shape);
  const { grids, reduction, description } = readFrames(source, shape, look.scale);

  const [rows, columns, channels] = grids[0].shape;
  const colours = imageColours(
    grids,
    channels === 1 ? { ...look, colormap: look.colormap ?? "viridis" } : look,
  );
  const scale = look.scale ? look.scale * reduction : Math.floor(SHOWN_SIDE / Math.max(rows, columns)) || 1;
  const factor = Math.ceil(scale);
  if (grids.length * rows * columns * factor ** 2 > PIXELS.most) throw tooLarge(PIXELS);
  const indexed = channels === 1 ? colours : undefined;
  function* frames(): Generator<Pixels> {
    for (const grid of grids)
      yield enlarged(indexed ? levelsOf(grid, indexed) : pixelsOf(grid, colours), factor);
  }

  const pieces: Buffer[] = [];
  let bytes = 0;
  const format = { frames: grids.length, fps, palette: indexed && paletteOf(indexed) };
  for (const piece of encodeAnimation(frames(), format)) {
    bytes += piece.length;
    if (bytes > FILE.most) throw tooLarge(FILE);
    pieces.push(piece);
  }
  const text = dotted(
    `Animation, ${plural(grids.length, "frame")} of ${description}`,
    `${formatCount(fps)} a second`,
    colours && `from ${tickLabels([colours.low, colours.high]).join(" to ")}`,
    reduction > 1 && `each pixel is the mean of ${reduction} × ${reduction}`,
  );
  const raster = { png: Buffer.concat(pieces), width: Math.max(1, Math.round(columns * scale)) };
  return new Picture({ draw: () => raster, text: () => text });
}
