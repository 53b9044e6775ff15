import { plural } from "../../support/format.ts";
import { formatNumber } from "../numbers.ts";
import type { Colour } from "../palette.ts";
import { printable, shorten, table } from "../text.ts";

export interface Series<X> {
  name: string;
  points: [x: X, y: number][];
}

export interface Chart<X = number | string> {
  title: string;
  xLabel: string;
  yLabel: string;
  series: Series<X>[];
  logX: boolean;
  logY: boolean;
  /** Rows that have no finite value to draw. */
  skipped: number;
}

/** Okabe and Ito's order. Markers and labels tell series apart too. */
export const SERIES_COLOURS: Colour[] = ["blue", "orange", "green", "purple", "sky", "fault", "muted"];

export function skippedNote({ skipped }: Chart): string[] {
  if (skipped === 0) return [];
  return [`${plural(skipped, "row")} had no finite value to draw. Times from the simulator are NaN.`];
}

const MAX_TEXT_ROWS = 40;

export function chartText(chart: Chart): string {
  const rows = chart.series.flatMap(({ name, points }) => points.map((point) => ({ name, point })));
  const named = chart.series.length > 1;
  const cells = rows
    .slice(0, MAX_TEXT_ROWS)
    .map(({ name, point: [x, y] }) => [
      typeof x === "number" ? formatNumber(x) : shorten(x, 40),
      formatNumber(y),
      named ? name : "",
    ]);
  return [
    printable(chart.title),
    ...table([[chart.xLabel, chart.yLabel], ...cells], [1]),
    ...(rows.length > cells.length ? [`and ${plural(rows.length - cells.length, "more row")}`] : []),
    ...skippedNote(chart),
  ].join("\n");
}
