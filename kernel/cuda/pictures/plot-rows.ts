import { MAX_NAMED_BARS, seriesOf, shorten } from "../../pictures/index.ts";
import { plural } from "../../support/format.ts";
import { withAdvice } from "../../support/spelling.ts";
import { show } from "../../support/validate.ts";
import { listOf, negativeOnLog, type PlotData, type PlotRequest, requireFewSeries } from "./plot-data.ts";

type Fields = Record<string, unknown>;
type Points = [x: number, y: number][];

const isNumeric = (value: unknown): boolean => typeof value === "number" || typeof value === "bigint";
const nameOf = (value: unknown): string =>
  shorten(typeof value === "object" ? show(value) : String(value), 200);

function requireObjects(rows: unknown[]): asserts rows is Fields[] {
  const odd = rows.findIndex((row) => typeof row !== "object" || row === null);
  if (odd >= 0) throw new TypeError(`rows[${odd}] must be an object, but is ${show(rows[odd])}`);
}

/** A field, or a path into one such as `parameters.TILE` or `position[0]`. A `float3` is a list, so `.x` is `[0]`. */
function valueIn(row: Fields, name: string): unknown {
  if (name in row) return row[name];
  return (name.match(/[^.[\]]+/g) ?? [name]).reduce<unknown>((value, key) => {
    const isComponent = Array.isArray(value) && /^[xyzw]$/.test(key);
    return (value as Fields | undefined)?.[isComponent ? "xyzw".indexOf(key) : key];
  }, row);
}

/** How to name what lies inside one of the row's fields. */
function pathInto(row: Fields, name: unknown): string | undefined {
  const nested = Object.entries(row).filter(([, value]) => typeof value === "object" && value !== null);
  const holder = nested.find(([, value]) => typeof name === "string" && Object.hasOwn(value as object, name));
  if (holder) return `Write "${holder[0]}.${name}".`;
  const list = nested.find(([, value]) => Array.isArray(value));
  return list && `A part of a field goes by its path, such as "${list[0]}[0]".`;
}

function field(name: unknown, option: string, rows: Fields[]): string {
  const isIn = (row: Fields): boolean =>
    (name as string) in row || valueIn(row, name as string) !== undefined;
  if (typeof name === "string" && (rows.length === 0 || rows.some(isIn))) return name;
  const fields = rows.length > 0 ? `; they have ${Object.keys(rows[0]).join(", ")}` : "";
  throw new TypeError(
    withAdvice(
      `${option} must name a field of the rows, but is ${show(name)}${fields}`,
      pathInto(rows[0] ?? {}, name),
    ),
  );
}

/** A missing value is NaN, which is skipped. */
function numberIn(rows: Fields[], index: number, name: string, log: boolean): number {
  const value = valueIn(rows[index], name) ?? Number.NaN;
  if (!isNumeric(value))
    throw new TypeError(`rows[${index}].${name} must be a number, but is ${show(value)}`);
  if (log && Number(value) < 0) throw negativeOnLog(`rows[${index}].${name}`, value);
  return Number(value);
}

/** Many bars stand on one axis, where those of one name would hide each other. */
function requireOwnPlaces(series: Points[], x: string): void {
  const count = series.reduce((sum, points) => sum + points.length, 0);
  const repeats = (points: Points): boolean => new Set(points.map(([place]) => place)).size < points.length;
  if (count <= MAX_NAMED_BARS || !series.some(repeats)) return;
  throw new RangeError(
    `\`${x}\` is not a number, so each row is a bar. That is ${count}, and a plot holds at most ${MAX_NAMED_BARS}\n` +
      '  It holds more if no name is repeated within a series. To see repeated values, pass kind: "scatter".',
  );
}

/** Rows such as `{ size: 1024, ms: 0.2, kernel: "tiled" }`. */
export function readRows(rows: unknown[], request: PlotRequest): PlotData {
  requireObjects(rows);
  const has = (name: string): string | undefined => (rows.length > 0 && name in rows[0] ? name : undefined);
  const x = field(request.x ?? has("x"), "x", rows);
  const ys = listOf(request.y ?? has("y")).map((name) => field(name, "y", rows));
  const split = request.series === undefined ? undefined : field(request.series, "series", rows);
  const places = rows.every((row) => isNumeric(valueIn(row, x) ?? 0)) ? undefined : new Map<string, number>();
  const placeOf = (index: number): number => {
    if (!places) return numberIn(rows, index, x, request.logX);
    const name = nameOf(valueIn(rows[index], x));
    if (!places.has(name)) places.set(name, places.size);
    return places.get(name) as number;
  };
  const byName = new Map<string, Points>();
  let skipped = 0;
  for (const [index, row] of rows.entries()) {
    const place = placeOf(index);
    const values = ys.map((y) => numberIn(rows, index, y, request.logY));
    if (![place, ...values].every(Number.isFinite)) skipped++;
    for (const [column, value] of values.entries()) {
      if (!Number.isFinite(place) || !Number.isFinite(value)) continue;
      const group = split === undefined ? [] : [nameOf(valueIn(row, split))];
      const name = (group.length > 0 && ys.length === 1 ? group : [...group, ys[column]]).join(" ");
      if (!byName.get(name)?.push([place, value])) byName.set(name, [[place, value]]);
    }
  }
  requireFewSeries(byName.size, `\`${split ?? "y"}\``);
  if (places && (request.kind ?? "bar") === "bar") requireOwnPlaces([...byName.values()], x);
  return {
    title: `${ys.join(", ")} by ${x}`,
    details: "",
    xLabel: x,
    yLabel: ys.join(", "),
    series: [...byName].map(([name, points]) => seriesOf(name, points)),
    names: places && [...places.keys()],
    notes:
      skipped > 0
        ? [`${plural(skipped, "row")} had no finite value to draw. Times from the simulator are NaN.`]
        : [],
  };
}
