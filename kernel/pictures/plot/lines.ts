import { axisLabels, BODY, type LegendEntry, MARGIN, SMALL } from "../frame.ts";
import { centre, type Paint, type Point, type Scene } from "../scene.ts";
import { textWidth } from "../text.ts";
import { axisTitle, makeAxis } from "./axis.ts";
import { type Chart, SERIES_COLOURS } from "./chart.ts";

const HEIGHT = 270;
const MAX_MARKERS = 40;

/** Regular polygons, as their number of corners and the turn of the first. */
const MARKERS = [
  [16, 0],
  [4, 0.125],
  [3, 0.75],
  [4, 0],
  [3, 0.25],
];

function strokeOf(series: number): Paint {
  const dash = series >= SERIES_COLOURS.length ? "6 3" : undefined;
  return { stroke: SERIES_COLOURS[series % SERIES_COLOURS.length], strokeWidth: 1.8, dash };
}

function drawMarker(scene: Scene, [x, y]: Point, series: number): void {
  const [corners, turn] = MARKERS[series % MARKERS.length];
  const radius = corners > 4 ? 4 : 5.2;
  const points = Array.from({ length: corners }, (_, corner): Point => {
    const angle = 2 * Math.PI * (turn + corner / corners);
    return [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
  });
  scene.polygon({ fill: strokeOf(series).stroke, stroke: "paper", strokeWidth: 0.8 }, ...points);
}

/** Of the points in each column of pixels, only the lowest and the highest can be seen. */
function thinned(points: Point[]): Point[] {
  if (points.length <= 2000) return points;
  const columns = new Map<number, [top: Point, bottom: Point]>();
  for (const point of points) {
    const [top, bottom] = columns.get(Math.round(point[0])) ?? [point, point];
    columns.set(Math.round(point[0]), [
      point[1] < top[1] ? point : top,
      point[1] > bottom[1] ? point : bottom,
    ]);
  }
  return [...columns.values()].flatMap((pair) => pair.sort((a, b) => a[0] - b[0]));
}

export function drawLines(scene: Scene, chart: Chart<number>): LegendEntry[] {
  const all = chart.series.flatMap((series) => series.points);
  scene.text(MARGIN, scene.bottom + 10, chart.yLabel, { ...BODY, maxWidth: scene.width - 2 * MARGIN });
  const top = scene.bottom + 26;
  const floor = top + HEIGHT;
  const right = scene.width - MARGIN - 16;
  const ys = all.map(([, y]) => y);
  const y = makeAxis(ys, [floor, top], { log: chart.logY, fromZero: false, steps: 7 });
  const left = MARGIN + 8 + Math.max(...y.ticks.map(([, label]) => textWidth(label, SMALL)));
  const xs = all.map(([x]) => x);
  const x = makeAxis(xs, [left, right], { log: chart.logX, fromZero: false, steps: 10 });
  for (const [position, label] of y.ticks) {
    scene.horizontal(left, right, position, { stroke: position === floor ? "faint" : "shade" });
    scene.text(left - 8, position + 3.5, label, { ...SMALL, anchor: "end" });
  }
  for (const [position] of x.ticks) scene.vertical(position, floor, floor + 4, { stroke: "faint" });
  axisLabels(scene, floor + 18, x.ticks);
  axisTitle(scene, [left, right], floor + 36, chart.xLabel);
  for (const [index, series] of chart.series.entries()) {
    const points = series.points.map(([a, b]): Point => [x.at(a), y.at(b)]).sort((a, b) => a[0] - b[0]);
    scene.line(strokeOf(index), ...thinned(points));
    const stride = points.length <= MAX_MARKERS ? 1 : Math.ceil(points.length / 8);
    if (stride > 1 && chart.series.length === 1) continue;
    for (let point = 0; point < points.length; point += stride) drawMarker(scene, points[point], index);
  }
  scene.bottom = floor + 40;
  return chart.series.map(({ name }, index) => ({
    label: name,
    sample(_, box) {
      scene.horizontal(box.x, box.x + box.width, box.y + box.height / 2, strokeOf(index));
      drawMarker(scene, centre(box), index);
    },
  }));
}
