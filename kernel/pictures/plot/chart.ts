import type { Colour } from "../palette.ts";

/** Points by index, so that a large array is drawn without a copy. */
export interface Series {
  name: string;
  length: number;
  x(index: number): number;
  y(index: number): number;
}

export const CHART_KINDS = ["line", "path", "scatter", "bar"] as const;

export interface Chart {
  kind: (typeof CHART_KINDS)[number];
  title: string;
  details: string;
  xLabel: string;
  yLabel: string;
  series: Series[];
  /** If x is not a number: what its values, which are then indices, stand for. */
  names?: string[];
  /** In units of x. By default, the least distance between two bars. */
  barWidth?: number;
  logX: boolean;
  logY: boolean;
  /** Sentences for below the chart. */
  notes: string[];
}

export function seriesOf(name: string, points: [x: number, y: number][]): Series {
  return { name, length: points.length, x: (index) => points[index][0], y: (index) => points[index][1] };
}

export function countPoints({ series }: Pick<Chart, "series">): number {
  return series.reduce((sum, { length }) => sum + length, 0);
}

/** Whether an axis has a place for the value. */
export function isPlottable(value: number, log: boolean): boolean {
  return Number.isFinite(value) && (!log || value > 0);
}

/** Up to so many bars each get their own label. */
export const MAX_NAMED_BARS = 60;

/** Okabe and Ito's order. Markers and labels tell series apart too. */
export const SERIES_COLOURS: Colour[] = ["blue", "orange", "green", "purple", "sky", "fault", "muted"];

export function colourOf(series: number): Colour {
  return SERIES_COLOURS[series % SERIES_COLOURS.length];
}
