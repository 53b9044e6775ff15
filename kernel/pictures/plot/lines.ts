// Lines, paths and scatter plots.
import type { LegendEntry } from "../frame.ts";
import { centre, type Paint, type Point, type Scene } from "../scene.ts";
import { namesRuler, type Ruler, roundRuler, spreadOf, tightRuler } from "./axis.ts";
import { type Chart, colourOf, countPoints, SERIES_COLOURS, type Series } from "./chart.ts";
import { drawCloud } from "./cloud.ts";
import { drawPlane, type Plane } from "./plane.ts";
import { lineStrokes, pathStrokes } from "./strokes.ts";

const MAX_MARKERS = 40;
/** Past these, an image takes less room in a notebook than shapes. */
const MAX_DOTS = 1000;
const MAX_STROKES = 100;

/** After the first series' circle: regular polygons, as their number of corners and the turn of the first. */
const MARKERS = [undefined, [4, 0.125], [3, 0.75], [4, 0], [3, 0.25]];

function strokeOf(series: number): Paint {
  const dash = series >= SERIES_COLOURS.length ? "6 3" : undefined;
  return { stroke: colourOf(series), strokeWidth: 1.8, dash };
}

function drawMarker(scene: Scene, [x, y]: Point, series: number, radius = 4): void {
  const paint: Paint = { fill: colourOf(series), stroke: "paper", strokeWidth: radius / 5 };
  const [corners, turn] = MARKERS[series % MARKERS.length] ?? [0, 0];
  const points = Array.from({ length: corners }, (_, corner): Point => {
    const angle = 2 * Math.PI * (turn + corner / corners);
    return [x + 1.3 * radius * Math.cos(angle), y + 1.3 * radius * Math.sin(angle)];
  });
  if (corners === 0) scene.dot([x, y], radius, paint);
  else scene.polygon(paint, ...points);
}

/** Draws each series as a line or a path, and gives the legend. */
export function drawStrokes(scene: Scene, plane: Plane, chart: Chart): LegendEntry[] {
  const crowded: [number, Series][] = [];
  for (const [index, series] of chart.series.entries()) {
    const strokes = (chart.kind === "path" ? pathStrokes : lineStrokes)(series, plane);
    if (!strokes || strokes.length > MAX_STROKES) {
      crowded.push([index, series]);
      continue;
    }
    for (const stroke of strokes) {
      if (stroke.length > 1) scene.line(strokeOf(index), ...stroke);
      else if (series.length > MAX_MARKERS) drawMarker(scene, stroke[0], index, 2.5);
    }
    if (series.length > MAX_MARKERS && chart.series.length === 1) continue;
    const points = strokes.flat();
    const stride = series.length <= MAX_MARKERS ? 1 : Math.ceil(points.length / 8);
    for (let point = 0; point < points.length; point += stride) drawMarker(scene, points[point], index);
  }
  if (crowded.length > 0) drawCloud(scene, plane, crowded, chart.kind === "path");
  return legendOf(chart);
}

function drawDots(scene: Scene, plane: Plane, chart: Chart): LegendEntry[] {
  const count = countPoints(chart);
  if (count > MAX_DOTS) drawCloud(scene, plane, [...chart.series.entries()], false);
  else {
    for (const [number, series] of chart.series.entries()) {
      for (let index = 0; index < series.length; index++) {
        const point = plane.place(series, index);
        if (point) drawMarker(scene, point, number, count > 100 ? 2.6 : 4);
      }
    }
  }
  return legendOf(chart);
}

function legendOf({ series, kind }: Chart): LegendEntry[] {
  return series.map(({ name }, index) => ({
    label: name,
    sample(scene, box) {
      if (kind !== "scatter") scene.horizontal(box.x, box.x + box.width, centre(box)[1], strokeOf(index));
      drawMarker(scene, centre(box), index);
    },
  }));
}

function rulerAcross({ series, names, kind, logX }: Chart): Ruler {
  if (names) return namesRuler(names);
  const spread = spreadOf(series, "x", logX);
  const isCurve = kind === "line" && !logX && series.some(({ length }) => length > MAX_MARKERS);
  return isCurve ? tightRuler(spread, 10) : roundRuler(spread, logX, kind === "line" ? 10 : 7);
}

export function drawLines(scene: Scene, chart: Chart): LegendEntry[] {
  const up = roundRuler(spreadOf(chart.series, "y", chart.logY), chart.logY, 7);
  const plane = drawPlane(scene, chart, rulerAcross(chart), up, chart.kind !== "line" && !chart.names);
  return (chart.kind === "scatter" ? drawDots : drawStrokes)(scene, plane, chart);
}
