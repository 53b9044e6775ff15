// Histograms. d3 chooses the edges; its `bin` would keep every value in a list, so the counting is done here.
import { formatCount, plural } from "../../support/format.ts";
import { d3 } from "../d3.ts";
import { tickLabels } from "../numbers.ts";
import { type Extent, extentOf, linearTicks, widened } from "../scales.ts";
import { table } from "../text.ts";
import type { Chart } from "./chart.ts";
import { MAX_TEXT_ROWS, sparkline, withFrame } from "./words.ts";

export interface Bins {
  /** One more than there are bins. A bin has its lower edge, and the last one its upper edge too. */
  edges: number[];
  counts: number[];
  /** Whether the values are whole numbers, of which each bin stands for as many. */
  whole: boolean;
  outside: number;
  notFinite: number;
}

interface Request {
  bins?: number;
  min?: number;
  max?: number;
}

/** Whole numbers get a bin each by default, if there are no more than this many. */
const MAX_SINGLE = 256;

/** Bins of unequal numbers of whole values would show as a comb. Undefined if `bins` cannot be had otherwise. */
function wholeEdges([low, high]: Extent, { bins, min, max }: Request, usual: number): number[] | undefined {
  const span = high - low + 1;
  if (bins === undefined && span > MAX_SINGLE) {
    if ((min ?? max) !== undefined) return undefined;
    return linearTicks(low, high + 1, usual, true);
  }
  // As a histogram kernel counts them.
  if (bins && (min ?? max) === undefined && low >= 0 && high < bins) return d3().range(bins + 1);
  const width = Math.max(1, span / (bins ?? span));
  return Number.isInteger(width) ? d3().range(low, high + 2, width) : undefined;
}

function evenEdges(extent: Extent, { bins, min, max }: Request, usual: number): number[] {
  const isConstant = widened(extent)[1] !== extent[1];
  if ((bins ?? min ?? max) === undefined && !isConstant) return linearTicks(...extent, usual);
  const [low, high] = widened(extent);
  // An odd number has a single value in the middle of one.
  const count = bins ?? (isConstant ? 11 : usual);
  const at = d3().scaleLinear([0, count], [min ?? low, max !== undefined && max > low ? max : high]);
  return d3()
    .range(count + 1)
    .map(at);
}

export function binsOf(length: number, at: (index: number) => number, request: Request): Bins {
  const found = extentOf(length, at);
  const [least, greatest] = found[0] > found[1] ? [0, 0] : found;
  const { min, max } = request;
  const extent: Extent = [min ?? Math.min(least, max ?? least), max ?? Math.max(greatest, min ?? greatest)];
  let isWhole = extent.every((end) => Number.isInteger(end) && Math.abs(end) < 1e12);
  for (let index = 0; isWhole && index < length; index++)
    isWhole = Number.isInteger(at(index)) || !Number.isFinite(at(index));
  const usual = Math.min(100, Math.max(5, Math.round(Math.sqrt(length))));
  const whole = isWhole ? wholeEdges(extent, request, usual) : undefined;
  const edges = whole ?? evenEdges(extent, request, usual);

  const last = edges.length - 2;
  const counts = new Array<number>(last + 1).fill(0);
  const [first, width] = [edges[0], (edges[last + 1] - edges[0]) / (last + 1)];
  let [outside, notFinite] = [0, 0];
  for (let index = 0; index < length; index++) {
    const value = at(index);
    if (!Number.isFinite(value)) notFinite++;
    else if (value < extent[0] || value > extent[1]) outside++;
    else {
      let bin = Math.max(0, Math.min(last, Math.floor((value - first) / width)));
      // The division can round across an edge.
      if (bin > 0 && value < edges[bin]) bin--;
      else if (bin < last && value >= edges[bin + 1]) bin++;
      counts[bin]++;
    }
  }
  return { edges, counts, whole: whole !== undefined, outside, notFinite };
}

export function binChart(bins: Bins, frame: Pick<Chart, "title" | "details" | "xLabel" | "logY">): Chart {
  const { edges, counts, whole, outside, notFinite } = bins;
  const barWidth = edges[1] - edges[0];
  const middle = (barWidth - (whole ? 1 : 0)) / 2;
  const series = {
    name: "count",
    length: counts.length,
    x: (bin: number) => edges[bin] + middle,
    y: (bin: number) => counts[bin],
  };
  const notes = [
    notFinite > 0 && `${plural(notFinite, "value is", "values are")} NaN or infinite, and in no bin.`,
    outside > 0 && `${plural(outside, "value lies", "values lie")} beyond min or max, and in no bin.`,
  ].filter((note) => note !== false);
  return { ...frame, kind: "bar", yLabel: "count", series: [series], barWidth, logX: false, notes };
}

/** The counts of a few bins; of many, their outline. */
export function binsText({ edges, counts, whole }: Bins, chart: Chart): string {
  const labels = tickLabels(edges);
  const nameOf = (from: number, to = from + 1): string => {
    const end = whole ? formatCount(edges[to] - 1) : labels[to];
    return end === labels[from] ? end : `${labels[from]} to ${end}`;
  };
  if (counts.length <= MAX_TEXT_ROWS) {
    const rows = counts.map((count, bin) => [nameOf(bin), formatCount(count)]);
    return withFrame(chart, table([[chart.xLabel, chart.yLabel], ...rows], [1]));
  }
  const most = counts.reduce((a, b) => Math.max(a, b));
  const empty = counts.filter((count) => count === 0).length;
  return withFrame(chart, [
    `From ${nameOf(0, counts.length)}, with ${plural(empty, "empty bin")}. The fullest, ${nameOf(counts.indexOf(most))}, has ${formatCount(most)}.`,
    sparkline(counts.length, (bin) => counts[bin]),
  ]);
}
