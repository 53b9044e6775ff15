import {
  type Chart,
  chartText,
  drawChart,
  Picture,
  type Series,
  shorten,
  sourceOf,
} from "../../pictures/index.ts";
import { checkOptions, flag, show } from "../../support/validate.ts";
import { textOption } from "./options.ts";

export interface PlotOptions<Row> {
  /** The field along the axis. Numbers give lines; anything else gives bars. */
  x: keyof Row & string;
  /** The field with the values. */
  y: keyof Row & string;
  /** A field that splits the rows into several lines, or several bars per name. */
  series?: keyof Row & string;
  title?: string;
  logX?: boolean;
  logY?: boolean;
}

type Fields = Record<string, unknown>;

const MAX_SERIES = 14;
const MAX_BARS = 60;

const isNumeric = (value: unknown): boolean => typeof value === "number" || typeof value === "bigint";
const nameOf = (value: unknown): string =>
  shorten(typeof value === "object" ? show(value) : String(value), 200);

function readRows(rows: unknown): Fields[] {
  if (!Array.isArray(rows)) throw new TypeError(`rows must be an array of objects, but is ${show(rows)}`);
  const odd = rows.findIndex((row) => typeof row !== "object" || row === null);
  if (odd >= 0) throw new TypeError(`rows[${odd}] must be an object, but is ${show(rows[odd])}`);
  return rows;
}

function field(name: unknown, option: string, rows: Fields[]): string {
  if (typeof name === "string" && (rows.length === 0 || rows.some((row) => name in row))) return name;
  const fields = rows.length > 0 ? `; they have ${Object.keys(rows[0]).join(", ")}` : "";
  throw new TypeError(`${option} must name a field of the rows, but is ${show(name)}${fields}`);
}

/** A missing value is NaN, which is skipped. */
function numberIn(rows: Fields[], index: number, name: string, log: boolean): number {
  const value = rows[index][name] ?? Number.NaN;
  if (!isNumeric(value))
    throw new TypeError(`rows[${index}].${name} must be a number, but is ${show(value)}`);
  if (log && Number(value) <= 0) {
    throw new RangeError(`rows[${index}].${name} is ${value}, but a logarithmic axis needs positive values`);
  }
  return Number(value);
}

function chartOf(rows: Fields[], options: Partial<PlotOptions<Fields>>): Chart {
  const [x, y] = [field(options.x, "x", rows), field(options.y, "y", rows)];
  const split = options.series === undefined ? undefined : field(options.series, "series", rows);
  const [logX, logY] = [flag(options.logX, "logX"), flag(options.logY, "logY")];
  const lines = rows.every((row) => isNumeric(row[x] ?? 0));
  const byName = new Map<string, Series<number | string>>();
  let skipped = 0;
  for (const [index, row] of rows.entries()) {
    const place = lines ? numberIn(rows, index, x, logX) : nameOf(row[x]);
    const value = numberIn(rows, index, y, logY);
    const name = split === undefined ? y : nameOf(row[split]);
    if (!Number.isFinite(value) || (lines && !Number.isFinite(place))) skipped++;
    else if (!byName.get(name)?.points.push([place, value]))
      byName.set(name, { name, points: [[place, value]] });
  }
  if (byName.size > MAX_SERIES) {
    throw new RangeError(`\`${split}\` gives ${byName.size} series, and a plot holds at most ${MAX_SERIES}`);
  }
  if (!lines && rows.length - skipped > MAX_BARS) {
    throw new RangeError(
      `\`${x}\` is not a number, so each row is a bar. That is ${rows.length - skipped}, and a plot holds at most ${MAX_BARS}`,
    );
  }
  const title = textOption(options.title, "title") ?? `${y} by ${x}`;
  return { title, xLabel: x, yLabel: y, series: [...byName.values()], logX, logY, skipped };
}

/** A chart of rows such as `{ size: 1024, ms: 0.2, kernel: "tiled" }`. Rows without a finite value are skipped. */
export function plot<Row extends object>(rows: readonly Row[], options: PlotOptions<Row>): Picture {
  const given = checkOptions(options, "plot", ["x", "y", "series", "title", "logX", "logY"]);
  return new Picture(sourceOf(chartOf(readRows(rows), given), drawChart, chartText));
}
