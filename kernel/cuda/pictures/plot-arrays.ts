import { dotted, type Series } from "../../pictures/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { show } from "../../support/validate.ts";
import { regionOf } from "../memory/array.ts";
import { isTypedArray } from "../memory/dtypes.ts";
import { describeGrid, type Grid, readGrid } from "./grid.ts";
import {
  listOf,
  MAX_SERIES,
  negativeOnLog,
  type PlotData,
  type PlotRequest,
  requireFewSeries,
} from "./plot-data.ts";

/** A run of numbers. */
interface Column {
  name: string;
  length: number;
  at(index: number): number;
}

/** What the first argument holds. Without `x`, the values are drawn against their index. */
interface Columns {
  x?: Column;
  ys: Column[];
  title?: string;
  details?: string;
}

export const isArray = (value: unknown): boolean =>
  Array.isArray(value) || isTypedArray(value) || regionOf(value) !== undefined;

function axesOf(grid: Grid): readonly number[] {
  return grid.shape.length > 1 ? grid.shape.filter((length) => length !== 1) : grid.shape;
}

function readColumn(array: unknown, label: string, name?: string): Column {
  if (!isArray(array)) throw new TypeError(`${label} must be an array of numbers, but is ${show(array)}`);
  const grid = readGrid(array, "plot");
  const [length = 1, ...rest] = axesOf(grid);
  if (rest.length > 0) throw new RangeError(`${label} must have one axis, but is ${describeGrid(grid)}`);
  return { name: name ?? grid.name ?? label, length, at: grid.at };
}

const isGeometry = ({ kind }: PlotRequest): boolean => kind === "scatter" || kind === "path";

function fromMatrix(grid: Grid, [rows, columns]: readonly number[], request: PlotRequest): Columns {
  const row = (at: number, name = `row ${at}`): Column => ({
    name,
    length: columns,
    at: (index) => grid.at(at * columns + index),
  });
  const column = (at: number, name = `column ${at}`): Column => ({
    name,
    length: rows,
    at: (index) => grid.at(index * columns + at),
  });
  if (request.x === undefined && columns === 2) return { x: column(0, "x"), ys: [column(1, "y")] };
  if (request.x === undefined && rows === 2 && isGeometry(request))
    return { x: row(0, "x"), ys: [row(1, "y")] };
  const [count, take] = rows <= columns ? [rows, row] : [columns, column];
  if (count <= MAX_SERIES) return { ys: Array.from({ length: count }, (_, at) => take(at)) };
  throw new RangeError(
    `plot holds at most ${MAX_SERIES} series, but the array is ${describeGrid(grid)}. Try cuda.heatmap, or reshape() it to one axis`,
  );
}

function fromArray(array: unknown, request: PlotRequest): Columns {
  const grid = readGrid(array, "plot");
  const axes = axesOf(grid);
  if (axes.length > 2) {
    throw new RangeError(
      `plot draws one or two axes, but the array is ${describeGrid(grid)}. Take a slice with subarray() and reshape()`,
    );
  }
  const name = grid.category === "complex" ? "magnitude" : "value";
  const isPoint = isGeometry(request) && String(grid.shape) === "1,2";
  const columns =
    axes.length === 2 || isPoint
      ? fromMatrix(grid, isPoint ? grid.shape : axes, request)
      : { ys: [{ name, length: axes[0] ?? 1, at: grid.at }] };
  return {
    ...columns,
    title: grid.name,
    details: dotted(
      (grid.dtype || axes.length === 2) && describeGrid(grid),
      axes.length === 2 && name !== "value" && name,
    ),
  };
}

/** A list of arrays that are not simply the rows of a nested one. */
function isListOfArrays(data: unknown): data is unknown[] {
  if (!Array.isArray(data) || data.length === 0 || !data.every(isArray)) return false;
  if (data.some((each) => regionOf(each))) return true;
  return (
    data.length <= MAX_SERIES && data.some((each) => isTypedArray(each) || each.length !== data[0].length)
  );
}

function fromList(list: unknown[], request: PlotRequest): Columns {
  requireFewSeries(list.length, "The list");
  const isPair = request.x === undefined && list.length === 2 && isGeometry(request);
  const columns = list.map((each, index) => readColumn(each, isPair ? "xy"[index] : `array ${index}`));
  return isPair ? { x: columns[0], ys: [columns[1]] } : { ys: columns };
}

function fromNamed(arrays: Record<string, unknown>, request: PlotRequest): Columns {
  const names = Object.keys(arrays);
  const take = (name: unknown, option: string): Column => {
    if (typeof name === "string" && names.includes(name)) return readColumn(arrays[name], name, name);
    throw new TypeError(
      `${option} must name one of the arrays, but is ${show(name)}; they are ${names.join(", ")}`,
    );
  };
  const x = request.x ?? (names.length > 1 && names.includes("x") ? "x" : undefined);
  const ys = request.y === undefined ? names.filter((name) => name !== x) : listOf(request.y);
  requireFewSeries(ys.length, "The object");
  return { x: typeof x === "string" ? take(x, "x") : undefined, ys: ys.map((name) => take(name, "y")) };
}

function columnsOf(data: unknown, request: PlotRequest): Columns {
  const isNamed = typeof data === "object" && data !== null && !isArray(data);
  if (!isArray(data) && !(isNamed && Object.values(data).some(isArray)))
    throw new TypeError(`plot takes a list of rows, an array, or an object of arrays, but got ${show(data)}`);
  if (request.series !== undefined || (!isNamed && request.y !== undefined)) {
    throw new TypeError(
      `${request.series === undefined ? "y" : "series"} names a field of rows, and plot was given arrays. ` +
        "Write plot(ys, { x: xs }), or for several series plot({ first, second })",
    );
  }
  if (isNamed) return fromNamed(data as Record<string, unknown>, request);
  return isListOfArrays(data) ? fromList(data, request) : fromArray(data, request);
}

function requireNoNegative({ name, length, at }: Column): void {
  for (let index = 0; index < length; index++) {
    const value = at(index);
    if (value < 0 && Number.isFinite(value))
      throw negativeOnLog(`Element ${formatCount(index)} of \`${name}\``, value);
  }
}

/** One array, a list of arrays, or an object of them. */
export function readArrays(data: unknown, request: PlotRequest): PlotData {
  const { ys, title, details = "", ...own } = columnsOf(data, request);
  const x = own.x ?? (request.x === undefined ? undefined : readColumn(request.x, "x"));
  if (x && request.logX) requireNoNegative(x);
  const series = ys.map((y): Series => {
    if (x && x.length !== y.length) {
      throw new RangeError(
        `\`${x.name}\` has ${plural(x.length, "element")}, but \`${y.name}\` has ${formatCount(y.length)}`,
      );
    }
    if (request.logY) requireNoNegative(y);
    return { name: y.name, length: y.length, x: x?.at ?? ((index) => index), y: y.at };
  });
  const [xLabel, yLabel] = [x?.name ?? "index", ys.length === 1 ? ys[0].name : "value"];
  return { title: title ?? `${yLabel} by ${xLabel}`, details, xLabel, yLabel, series, notes: [] };
}
