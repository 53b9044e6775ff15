// Upright bars, over numbers or over more names than can be listed.
import { type LegendEntry, swatch } from "../frame.ts";
import { tickLabels } from "../numbers.ts";
import type { Point, Scene } from "../scene.ts";
import { namesRuler, type Ruler, roundRuler, spreadOf, tightRuler } from "./axis.ts";
import { type Chart, colourOf, countPoints, isPlottable, MAX_NAMED_BARS } from "./chart.ts";
import { drawStrokes } from "./lines.ts";
import { drawPlane } from "./plane.ts";
import { lineStrokes } from "./strokes.ts";

/** With more, no bar is a pixel wide. */
const MAX_SPACED = 4096;
/** In pixels. Narrower bars are drawn with no room between them. */
const LEAST_APART = 5;

/** The distinct values of x, in order. Empty if there are too many. */
function placesOf(chart: Chart): number[] {
  if (countPoints(chart) > MAX_SPACED) return [];
  const all = chart.series.flatMap(({ length, x }) => Array.from({ length }, (_, index) => x(index)));
  return [...new Set(all.filter((x) => isPlottable(x, chart.logX)))].sort((a, b) => a - b);
}

const gapsIn = (places: number[]): number[] => places.slice(1).map((place, index) => place - places[index]);

/** A few bars at uneven places, such as 8, 16 and 1,024, stand side by side with their numbers as names. */
function evenlySpaced(chart: Chart, places: number[]): Chart {
  const gaps = gapsIn(places);
  const isUneven = chart.logX || gaps.some((gap) => Math.abs(gap - gaps[0]) > gaps[0] / 100);
  if (chart.names || chart.barWidth || !isUneven || places.length === 0 || places.length > MAX_NAMED_BARS)
    return chart;
  const series = chart.series.map((each) => ({
    ...each,
    x: (index: number) => (places.includes(each.x(index)) ? places.indexOf(each.x(index)) : Number.NaN),
  }));
  return { ...chart, series, names: tickLabels(places), logX: false };
}

/** The axis, and the room that each value of x has on it, in its units. */
function rulerAcross(chart: Chart, places: number[]): [Ruler, number] {
  if (chart.names) return [namesRuler(chart.names), 1];
  const spread = spreadOf(chart.series, "x", chart.logX);
  if (chart.logX) return [roundRuler(spread, true, 10), 0];
  const alone = Math.max(1, Math.abs(spread.extent[0]) / 1000);
  const width = chart.barWidth ?? (places.length > 1 ? Math.min(...gapsIn(places)) : places.length * alone);
  const whole = spread.whole && (chart.barWidth ?? 1) >= 1;
  return [tightRuler({ ...spread, whole }, 10, width / 2), width];
}

export function drawColumns(scene: Scene, given: Chart): LegendEntry[] {
  const places = placesOf(given);
  const chart = evenlySpaced(given, places);
  const [across, barWidth] = rulerAcross(chart, places);
  const up = roundRuler(spreadOf(chart.series, "y", chart.logY), chart.logY, 7, true);
  const plane = drawPlane(scene, chart, across, up);
  const slot = Math.max(1, (plane.box.width * barWidth) / (across.domain[1] - across.domain[0]));
  const { length } = chart.series;
  // Bars of several series that cannot stand side by side would hide each other.
  if (length > 1 && slot < 3 * length) return drawStrokes(scene, plane, chart);
  const zero = plane.y.at(0);
  for (const [index, series] of chart.series.entries()) {
    const fill = colourOf(index);
    const tops = lineStrokes(series, plane).flat();
    if (length === 1 && slot < LEAST_APART) {
      const corners = tops.flatMap(([x, y]): Point[] => {
        const middle = slot === 1 ? Math.round(x) : x;
        const [left, right] = [middle - slot / 2, middle + slot / 2];
        return [
          [left, zero],
          [left, y],
          [right, y],
          [right, zero],
        ];
      });
      // One outline, since rectangles that touch would show seams.
      if (corners.length > 0) scene.polygon({ fill }, ...corners);
      continue;
    }
    const used = chart.barWidth ? slot - 1 : 0.8 * slot;
    for (const [x, y] of tops) {
      const box = { x: x + used * (index / length - 0.5), y: Math.min(y, zero), width: used / length };
      scene.rect({ ...box, height: Math.abs(y - zero) }, { fill });
    }
  }
  return chart.series.map(({ name }, index) => swatch(name, { fill: colourOf(index) }));
}
