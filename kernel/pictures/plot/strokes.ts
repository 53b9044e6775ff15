// A series as runs of points to join, with no more points than a picture can show.
import type { Point } from "../scene.ts";
import type { Series } from "./chart.ts";
import type { Plane } from "./plane.ts";

const MAX_LINE_POINTS = 1400;
const MAX_PATH_POINTS = 4000;
/** In pixels. A shorter step cannot be seen. */
const LEAST_STEP = 0.75;

/** A NaN for y stands for a gap. */
const isGap = ([, y]: Point): boolean => Number.isNaN(y);

function splitAtGaps(points: Point[]): Point[][] {
  const runs: Point[][] = [[]];
  for (const point of points) {
    if (isGap(point)) runs.push([]);
    else runs[runs.length - 1].push(point);
  }
  return runs.filter((run) => run.length > 0);
}

/** From left to right. Of many points, only the lowest and the highest in each column of pixels can be seen. */
export function lineStrokes(series: Series, plane: Plane): Point[][] {
  const columns: [top: Point, bottom: Point][] = [];
  const isThinned = series.length > MAX_LINE_POINTS;
  for (let index = 0; index < series.length; index++) {
    if (!Number.isFinite(series.x(index))) continue;
    const point = plane.place(series, index) ?? [plane.x.at(series.x(index)), Number.NaN];
    const at = isThinned ? Math.round(point[0]) : index;
    const column = columns[at];
    if (!column || isGap(column[0])) columns[at] = [point, point];
    else if (point[1] < column[0][1]) column[0] = point;
    else if (point[1] > column[1][1]) column[1] = point;
  }
  return splitAtGaps([...new Set(columns.flat())].sort((a, b) => a[0] - b[0]));
}

/** In the series' own order. Undefined if it winds too much to be drawn as lines. */
export function pathStrokes(series: Series, plane: Plane): Point[][] | undefined {
  const points: Point[] = [];
  let last: Point | undefined;
  for (let index = 0; index < series.length; index++) {
    const point = plane.place(series, index);
    const isNear = point && last && Math.hypot(point[0] - last[0], point[1] - last[1]) < LEAST_STEP;
    if (point === last || (isNear && index < series.length - 1)) continue;
    if (points.push(point ?? [0, Number.NaN]) > MAX_PATH_POINTS) return undefined;
    last = point;
  }
  return splitAtGaps(points);
}
