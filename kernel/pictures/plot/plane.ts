// The two axes, and the box between them that the points are drawn in.
import { axisLabels, BODY, MARGIN, SMALL } from "../frame.ts";
import type { Box, Point, Scene } from "../scene.ts";
import { textWidth } from "../text.ts";
import { type Axis, axisOf, axisTitle, type Ruler } from "./axis.ts";
import { type Chart, isPlottable, type Series } from "./chart.ts";

export interface Plane {
  box: Box;
  x: Axis;
  y: Axis;
  /** Undefined for a point that the axes have no place for. */
  place(series: Series, index: number): Point | undefined;
}

const HEIGHT = 270;
const MAX_HEIGHT = 380;
/** A shape that is longer than this many times its width would be a sliver at one scale. */
const MAX_ASPECT = 3;

const spanOf = ({ domain: [low, high] }: Ruler): number => high - low;

/** With `toScale`, a unit is as long on one axis as on the other, unless their ranges are too unlike. */
function sizeOf(width: number, x: Ruler, y: Ruler, toScale: boolean): [width: number, height: number] {
  const aspect = spanOf(x) / spanOf(y);
  if (!toScale || x.log || y.log || aspect > MAX_ASPECT || aspect < 1 / MAX_ASPECT) return [width, HEIGHT];
  const height = Math.min(MAX_HEIGHT, width / aspect);
  return [height * aspect, height];
}

export function drawPlane(scene: Scene, chart: Chart, across: Ruler, up: Ruler, toScale = false): Plane {
  const labels = 8 + Math.max(...up.marks.map(([, label]) => textWidth(label, SMALL)));
  const room = scene.width - 2 * MARGIN - 16 - labels;
  const [width, height] = sizeOf(room, across, up, toScale);
  const indent = MARGIN + (room - width) / 2;
  scene.text(indent, scene.bottom + 10, chart.yLabel, { ...BODY, maxWidth: scene.width - MARGIN - indent });
  const box = { x: indent + labels, y: scene.bottom + 26, width, height };
  const [left, right, floor] = [box.x, box.x + width, box.y + height];
  const [x, y] = [axisOf(across, [left, right]), axisOf(up, [floor, box.y])];
  for (const [position, label] of y.ticks) {
    scene.horizontal(left, right, position, { stroke: position === floor ? "faint" : "shade" });
    scene.text(left - 8, position + 3.5, label, { ...SMALL, anchor: "end" });
  }
  for (const [position] of x.ticks) scene.vertical(position, floor, floor + 4, { stroke: "faint" });
  axisLabels(scene, floor + 18, x.ticks);
  axisTitle(scene, [left, right], floor + 36, chart.xLabel);
  scene.bottom = floor + 40;
  const place = (series: Series, index: number): Point | undefined => {
    const [a, b] = [series.x(index), series.y(index)];
    return isPlottable(a, across.log) && isPlottable(b, up.log) ? [x.at(a), y.at(b)] : undefined;
  };
  return { box, x, y, place };
}
