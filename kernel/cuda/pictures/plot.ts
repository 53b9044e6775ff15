import {
  CHART_KINDS,
  type Chart,
  chartText,
  drawChart,
  drawnSource,
  notesOn,
  Picture,
  pointsText,
} from "../../pictures/index.ts";
import { session } from "../../runtime/index.ts";
import { checkOptions, flag, oneOf } from "../../support/validate.ts";
import { type CudaArray, regionOf } from "../memory/array.ts";
import { flatten } from "../memory/convert.ts";
import type { GridSource } from "./grid.ts";
import { textOption } from "./options.ts";
import { isArray, readArrays } from "./plot-arrays.ts";
import { readRows } from "./plot-rows.ts";

export interface ChartOptions {
  /**
   * A `"line"` joins the points from left to right, and a `"path"` in their own order. By default numbers in
   * `x` give a line, and anything else gives bars.
   */
  kind?: "line" | "path" | "scatter" | "bar";
  title?: string;
  xLabel?: string;
  yLabel?: string;
  logX?: boolean;
  /** Zeros, such as empty bins, are then left out. */
  logY?: boolean;
}

export interface PlotOptions<Row> extends ChartOptions {
  /** The field along the axis. Numbers give lines; anything else gives bars. */
  x: keyof Row & string;
  /** The field with the values. */
  y: keyof Row & string;
  /** A field that splits the rows into several lines, or several bars per name. */
  series?: keyof Row & string;
}

export interface ArrayPlotOptions extends ChartOptions {
  /** Where the values lie along the axis: an array, or the name of one that is given. By default, at their index. */
  x?: GridSource | string;
  /** Of named arrays or fields, those to draw. A part of a field goes by its path, such as `"position.y"`. */
  y?: string | readonly string[];
}

/** One array, a list of arrays, or an object that names them. */
export type PlotSource = GridSource | readonly object[] | Readonly<Record<string, GridSource>>;

const OPTIONS = ["kind", "x", "y", "series", "title", "xLabel", "yLabel", "logX", "logY"] as const;

function rowsIn(data: unknown, x: unknown): unknown[] | undefined {
  if (regionOf(data)?.layout.type.category === "struct")
    return flatten((data as CudaArray).toArray() as unknown[], "array").items;
  if (!Array.isArray(data)) return undefined;
  return typeof x === "string" || (typeof data[0] === "object" && !isArray(data[0])) ? data : undefined;
}

/**
 * A chart of rows such as `{ size: 1024, ms: 0.2, kernel: "tiled" }`, or of arrays: `plot(ys)`,
 * `plot(ys, { x: xs })`, `plot({ cpu, gpu })`, or an N × 2 array of points. Values that are not finite are
 * left out, and counted.
 */
export function plot<Row extends object>(rows: readonly Row[], options: PlotOptions<Row>): Picture;
/**
 * A chart of arrays: `plot(ys)`, `plot(ys, { x: xs })`, `plot({ cpu, gpu })`, or an N × 2 array of points.
 * Values that are not finite are left out, and counted.
 */
export function plot(data: PlotSource, options?: ArrayPlotOptions & { series?: string }): Picture;
export function plot(data: unknown, options?: ArrayPlotOptions & { series?: string }): Picture {
  if (isArray(options))
    throw new TypeError("plot takes one array and then options. Write plot(ys, { x: xs })");
  const given = checkOptions(options, "plot", OPTIONS);
  const request = {
    ...given,
    kind: given.kind === undefined ? undefined : oneOf(given.kind, "kind", CHART_KINDS),
    logX: flag(given.logX, "logX"),
    logY: flag(given.logY, "logY"),
  };
  const [title, xLabel, yLabel] = (["title", "xLabel", "yLabel"] as const).map((name) =>
    textOption(given[name], name),
  );
  const rows = rowsIn(data, given.x);
  if (!rows) session.refreshNames();
  const read = rows ? readRows(rows, request) : readArrays(data, request);
  const chart: Chart = {
    ...read,
    kind: request.kind ?? (read.names ? "bar" : "line"),
    title: title ?? read.title,
    xLabel: xLabel ?? read.xLabel,
    yLabel: yLabel ?? read.yLabel,
    logX: request.logX && !read.names,
    logY: request.logY,
  };
  chart.notes.push(...notesOn(chart));
  // Saved notebooks are checked against the text, so rows with no `kind` stay a table however many they are.
  const text = rows && !request.kind ? pointsText(chart) : chartText(chart);
  return new Picture(drawnSource(drawChart(chart), text));
}
