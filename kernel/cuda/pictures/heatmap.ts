import {
  type ColourOptions,
  dotted,
  drawHeatmap,
  heatmapText,
  Picture,
  reduceMatrix,
  sourceOf,
} from "../../pictures/index.ts";
import { session } from "../../runtime/index.ts";
import { countOf } from "../../support/shapes.ts";
import { checkOptions } from "../../support/validate.ts";
import { readShape, type Shape } from "../memory/shape.ts";
import { describeGrid, type Grid, type GridSource, readGrid } from "./grid.ts";
import { colourOptions, textOption } from "./options.ts";

export interface HeatmapOptions extends ColourOptions {
  /** `[height, width]`, for a flat array. */
  shape?: Shape;
  title?: string;
}

function reshaped(grid: Grid, shape: Shape | undefined): Grid {
  if (shape === undefined) return grid;
  const wanted = readShape(shape);
  if (countOf(wanted) === countOf(grid.shape)) return { ...grid, shape: wanted };
  throw new RangeError(
    `shape [${wanted.join(", ")}] does not hold the array's ${countOf(grid.shape)} elements`,
  );
}

function sidesOf(grid: Grid): [rows: number, columns: number] {
  if (countOf(grid.shape) === 0) throw new RangeError("heatmap has nothing to draw: the array is empty");
  const axes = grid.shape.length > 2 ? grid.shape.filter((length) => length > 1) : grid.shape;
  if (axes.length <= 2) return [axes.at(-2) ?? 1, axes.at(-1) ?? 1];
  throw new RangeError(
    `heatmap draws one or two axes, but the array is ${describeGrid(grid)}. ` +
      "Take a slice with subarray() and reshape(); for colour channels, use display.image",
  );
}

/** A picture of a 1-D or 2-D array, coloured by value. Complex numbers show their magnitude. */
export function heatmap(array: GridSource, options?: HeatmapOptions): Picture {
  const given = checkOptions(options, "heatmap", ["shape", "min", "max", "colormap", "title"]);
  const colours = colourOptions(given);
  session.refreshNames();
  const grid = reshaped(readGrid(array, "heatmap"), given.shape);
  const [rows, columns] = sidesOf(grid);
  const title = textOption(given.title, "title") ?? grid.name ?? "Heatmap";
  const details = dotted(describeGrid(grid), grid.category === "complex" && "magnitude");
  const heat = reduceMatrix({ title, details, rows, columns, at: grid.at, ...colours });
  return new Picture(sourceOf(heat, drawHeatmap, heatmapText));
}
