import {
  type Bins,
  binChart,
  binsOf,
  binsText,
  dotted,
  drawChart,
  drawnSource,
  Picture,
  type PictureSource,
} from "../../pictures/index.ts";
import { session } from "../../runtime/index.ts";
import { plural } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { checkOptions, flag, wholeNumber } from "../../support/validate.ts";
import { describeGrid, type GridSource, readGrid } from "./grid.ts";
import { rangeOptions, textOption } from "./options.ts";

export interface HistogramOptions {
  /** How many, up to 65,536. By default, whole numbers in a range of up to 256 get one each, and other values up to about 100. */
  bins?: number;
  /** Values below this are in no bin. */
  min?: number;
  /** Values above this are in no bin. */
  max?: number;
  /** Draws the counts on a logarithmic axis. */
  logY?: boolean;
  title?: string;
}

/** A picture of how many values fall in each bin. */
export class Histogram extends Picture {
  /** One for each bin. */
  readonly counts: readonly number[];
  /** Bin `i` runs from `edges[i]` up to `edges[i + 1]`, which only the last bin includes. */
  readonly edges: readonly number[];

  constructor(source: PictureSource, { counts, edges }: Bins) {
    super(source);
    this.counts = counts;
    this.edges = edges;
  }
}

const MAX_BINS = 65_536;

/**
 * Counts an array's values into bins, and draws them. For counts that a kernel has already made, use
 * `cuda.plot(counts, { kind: "bar" })`.
 */
export function histogram(array: GridSource, options?: HistogramOptions): Histogram {
  const given = checkOptions(options, "histogram", ["bins", "min", "max", "logY", "title"]);
  const count = given.bins === undefined ? undefined : wholeNumber(given.bins, "bins", 1, MAX_BINS);
  const [range, logY, title] = [
    rangeOptions(given),
    flag(given.logY, "logY"),
    textOption(given.title, "title"),
  ];
  session.refreshNames();
  const grid = readGrid(array, "histogram");
  const length = countOf(grid.shape);
  if (length === 0) throw new RangeError("histogram has nothing to count: the array is empty");
  const bins = binsOf(length, grid.at, { bins: count, ...range });
  const chart = binChart(bins, {
    title: title ?? grid.name ?? "Histogram",
    details: dotted(
      grid.dtype ? describeGrid(grid) : plural(length, "value"),
      plural(bins.counts.length, "bin"),
    ),
    xLabel: grid.category === "complex" ? "magnitude" : "value",
    logY,
  });
  return new Histogram(drawnSource(drawChart(chart), binsText(bins, chart)), bins);
}
