// The frames of an animation, each copied as it comes: a generator may go on to change the array that it gave.

import { Picture } from "../../pictures/index.ts";
import { formatCount } from "../../support/format.ts";
import { describeLimit, type Limit } from "../../support/limits.ts";
import { countOf } from "../../support/shapes.ts";
import { show } from "../../support/validate.ts";
import { regionOf } from "../memory/array.ts";
import { isTypedArray } from "../memory/dtypes.ts";
import { describeGrid, type Grid, readGrid } from "./grid.ts";

export const CALL = "display.animation";

const FRAMES: Limit = { of: "an animation", most: 2000, unit: "frames" };
const VALUES: Limit = { of: "an animation", most: 2 ** 26, unit: "values in all its frames" };
/** Unless a scale is given, a frame with a longer side than this is reduced. */
const LONGEST_SIDE = 800;
/** Those that a float32 holds exactly. */
const NARROW = /^(float32|b?float16|u?int(8|16))$/;

export interface Frames {
  /** The shape and the dtype of a frame as it was given. */
  description: string;
  /** Each value of `grids` is the mean of a square of this side. */
  reduction: number;
  grids: Grid[];
}

function* slicesOf(grid: Grid, shape: readonly number[]): Generator<Grid> {
  const size = countOf(shape);
  for (let start = 0; start < countOf(grid.shape); start += size)
    yield { ...grid, shape, at: (index) => grid.at(start + index) };
}

function notFilled(shape: readonly number[], grid: Grid): RangeError {
  return new RangeError(
    `shape [${shape.join(", ")}] does not fit the array's ${formatCount(countOf(grid.shape))} elements`,
  );
}

function* gridsOf(source: unknown, shape: readonly number[] | undefined): Generator<Grid> {
  if (regionOf(source) || isTypedArray(source)) {
    const grid = readGrid(source, CALL);
    if (shape && countOf(grid.shape) % countOf(shape) !== 0) throw notFilled(shape, grid);
    if (!shape && grid.shape.length < 3) {
      throw new RangeError(
        `${CALL} takes one array as [frames, height, width], but it is ${describeGrid(grid)}. ` +
          "Give a list of frames, or a frame's { shape: [height, width] }",
      );
    }
    return yield* slicesOf(grid, shape ?? grid.shape.slice(1));
  }
  if (typeof source !== "object" || !(Symbol.iterator in Object(source))) {
    const hint =
      typeof source === "function"
        ? ". Call the generator function"
        : Symbol.asyncIterator in Object(source)
          ? ". A generator must not be async"
          : "";
    throw new TypeError(
      `${CALL} takes a list of frames, a generator or a 3-D array, but got ${show(source)}${hint}`,
    );
  }
  for (const frame of source as Iterable<unknown>) {
    if (frame instanceof Picture)
      throw new TypeError(
        `${CALL} takes arrays, not pictures\n  Give it the arrays themselves, with { colormap, min, max }.`,
      );
    const grid = readGrid(frame, CALL);
    if (shape && countOf(shape) !== countOf(grid.shape)) throw notFilled(shape, grid);
    if (!shape && grid.shape.length < 2)
      throw new RangeError(
        `A frame is ${describeGrid(grid)}. For flat frames, give { shape: [height, width] }`,
      );
    yield shape ? { ...grid, shape } : grid;
  }
}

/** A copy, in which each square of `side` × `side` has become its mean. */
function copyOf(grid: Grid, side: number): Grid {
  const [height, width, channels = 1] = grid.shape;
  const [rows, columns] = [Math.ceil(height / side), Math.ceil(width / side)];
  const values = new (NARROW.test(grid.dtype ?? "") ? Float32Array : Float64Array)(rows * columns * channels);
  if (side === 1) for (let index = 0; index < values.length; index++) values[index] = grid.at(index);
  for (let row = 0, index = 0; side > 1 && row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const [top, left] = [row * side, column * side];
      const [bottom, right] = [Math.min(top + side, height), Math.min(left + side, width)];
      for (let channel = 0; channel < channels; channel++) {
        let sum = 0;
        for (let y = top; y < bottom; y++)
          for (let x = left; x < right; x++) sum += grid.at((y * width + x) * channels + channel);
        values[index++] = sum / ((bottom - top) * (right - left));
      }
    }
  }
  return { ...grid, shape: [rows, columns, channels], at: (index) => values[index] };
}

function tooLong(limit: Limit, frames: number): RangeError {
  return new RangeError(
    `${CALL} stopped at frame ${formatCount(frames)}: ${describeLimit(limit)}. Show fewer frames, or lower \`scale\``,
  );
}

export function readFrames(source: unknown, shape?: readonly number[], scale?: number): Frames {
  if (Array.isArray(source) && source.length > 1 && source.every((frame) => frame === source[0])) {
    throw new TypeError(
      `Every frame in the list is the same array, so nothing would move. Give ${CALL} a generator that yields it after each step`,
    );
  }
  let frames: Frames | undefined;
  for (const grid of gridsOf(source, shape)) {
    const [height, width, channels = 1, ...rest] = grid.shape;
    if (!(height * width * channels > 0) || channels > 4 || rest.length > 0) {
      throw new RangeError(
        `A frame is [height, width], or [height, width, channels] with 1 to 4 channels, but this one is ${describeGrid(grid)}`,
      );
    }
    const longest = Math.max(height, width);
    const reduction = scale ? Math.max(1, Math.floor(1 / scale)) : Math.ceil(longest / LONGEST_SIDE);
    frames ??= { description: describeGrid(grid), reduction, grids: [] };
    const number = frames.grids.length + 1;
    if (describeGrid(grid) !== frames.description)
      throw new RangeError(
        `Frame ${number} is ${describeGrid(grid)}, but the first is ${frames.description}`,
      );
    if (number > FRAMES.most) throw tooLong(FRAMES, number);
    if ((number * countOf(grid.shape)) / reduction ** 2 > VALUES.most) throw tooLong(VALUES, number);
    frames.grids.push(copyOf(grid, reduction));
  }
  if (!frames) throw new RangeError(`${CALL} was given no frames. A generator can be used only once`);
  return frames;
}
