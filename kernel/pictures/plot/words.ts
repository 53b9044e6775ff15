import { formatCount, plural } from "../../support/format.ts";
import { formatNumber, tickLabels } from "../numbers.ts";
import { extentOf } from "../scales.ts";
import { dotted, printable, shorten, table } from "../text.ts";
import { type Chart, countPoints, type Series } from "./chart.ts";

export const MAX_TEXT_ROWS = 40;

function turnsBack({ length, x }: Series): boolean {
  let [last, rises, falls] = [Number.NaN, false, false];
  for (let index = 0; index < length; index++) {
    const place = x(index);
    if (!Number.isFinite(place)) continue;
    rises ||= place > last;
    falls ||= place < last;
    last = place;
  }
  return rises && falls;
}

/** What the chart does not show as it was given. */
export function notesOn({ series, kind, xLabel, logX, logY }: Omit<Chart, "notes">): string[] {
  let [odd, zeros, first] = [0, 0, ""];
  for (const { name, length, x, y } of series) {
    for (let index = 0; index < length; index++) {
      if (!Number.isFinite(x(index)) || !Number.isFinite(y(index))) {
        if (odd++ === 0) first = `index ${formatCount(index)}${series.length > 1 ? ` of ${name}` : ""}`;
      } else if ((logX && x(index) === 0) || (logY && kind !== "bar" && y(index) === 0)) zeros++;
    }
  }
  const leftOut = (count: number): string => `${plural(count, "point is", "points are")} left out`;
  return [
    odd > 0 && `${leftOut(odd)} for being NaN or infinite, ${odd > 1 ? "the first " : ""}at ${first}.`,
    zeros > 0 && `${leftOut(zeros)} for being 0, which a logarithmic axis has no place for.`,
    kind === "line" &&
      series.some(turnsBack) &&
      `The points were sorted by ${shorten(xLabel, 40)}. To join them in their own order, pass kind: "path".`,
  ].filter((note) => note !== false);
}

const formatX = ({ names }: Chart, x: number): string => (names ? shorten(names[x], 40) : formatNumber(x));

export function withFrame({ title, details, notes }: Chart, lines: string[]): string {
  return [dotted(title, details), ...lines, ...notes].map(printable).join("\n");
}

/** A table of the first points. */
export function pointsText(chart: Chart, formatY: (y: number) => string = formatNumber): string {
  const rows = chart.series.flatMap(({ name, length, x, y }) =>
    Array.from({ length: Math.min(length, MAX_TEXT_ROWS) }, (_, index) => [
      formatX(chart, x(index)),
      formatY(y(index)),
      chart.series.length > 1 ? name : "",
    ]),
  );
  const more = countPoints(chart) - MAX_TEXT_ROWS;
  return withFrame(chart, [
    ...table([[chart.xLabel, chart.yLabel], ...rows.slice(0, MAX_TEXT_ROWS)], [1]),
    ...(more > 0 ? [`and ${plural(more, "more row")}`] : []),
  ]);
}

const LEVELS = "▁▂▃▄▅▆▇█";
const SPARK_WIDTH = 64;

/** The values in their order. Each character is the one furthest from zero among those that it stands for. */
export function sparkline(length: number, at: (index: number) => number): string {
  const width = Math.min(length, SPARK_WIDTH);
  const [low, high] = extentOf(length, at);
  return Array.from({ length: width }, (_, column) => {
    const [from, to] = [column, column + 1].map((edge) => Math.floor((edge * length) / width));
    const [least, most] = extentOf(to - from, (index) => at(from + index));
    if (least > most) return "?";
    const fraction = ((most >= -least ? most : least) / 2 - low / 2) / (high / 2 - low / 2);
    return LEVELS[low === high ? 0 : Math.round(fraction * (LEVELS.length - 1))];
  }).join("");
}

function summaryOf(chart: Chart, series: Series): string[] {
  const { name, length, x, y } = series;
  const head = `${name}: ${plural(length, "point")}`;
  const [across, up] = [extentOf(length, x), extentOf(length, y)];
  if (across[0] > across[1] || up[0] > up[1]) return [head];
  const places = `${chart.xLabel} from ${across.map((end) => formatX(chart, end)).join(" to ")}`;
  const ends = tickLabels(up);
  if (chart.kind === "scatter" || chart.kind === "path" || turnsBack(series))
    return [`${head}, ${places}, ${chart.yLabel} from ${ends.join(" to ")}`];
  const [least, greatest] = ends.map((label, end) => {
    let index = 0;
    while (y(index) !== up[end]) index++;
    return `${label} at ${formatX(chart, x(index))}`;
  });
  return [`${head}, ${places}; least ${least}, greatest ${greatest}`, sparkline(length, y)];
}

/** A table of a few points; of many, a summary of each series. */
export function chartText(chart: Chart): string {
  const inFull = (y: number): string => (Number.isSafeInteger(y) ? formatCount(y) : formatNumber(y));
  if (countPoints(chart) <= MAX_TEXT_ROWS) return pointsText(chart, inFull);
  return withFrame(
    chart,
    chart.series.flatMap((series) => summaryOf(chart, series)),
  );
}
