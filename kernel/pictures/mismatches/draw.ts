import { formatCount } from "../../support/format.ts";
import { coordinatesOf } from "../../support/shapes.ts";
import { channelsOf } from "../colormaps.ts";
import { d3 } from "../d3.ts";
import {
  axisLabels,
  endScene,
  type LegendEntry,
  MARGIN,
  paragraph,
  SMALL,
  startScene,
  swatch,
} from "../frame.ts";
import { encodePng } from "../images/png.ts";
import { LIGHT } from "../palette.ts";
import { type Box, centre, type Point, type Scene } from "../scene.ts";
import { textWidth } from "../text.ts";
import { ALL, MATCH, MAX_CELL, MAX_HEIGHT, MAX_WIDTH, type MismatchMap, SOME, STATES } from "./model.ts";
import { headingOf, notesOn } from "./words.ts";

/** At most about `count` indices, a power of two apart, as tiles and warps are. */
function tileTicks(length: number, count: number): number[] {
  return d3().range(0, length, 2 ** Math.max(0, Math.ceil(Math.log2(length / Math.max(1, count)))));
}

/** Rows with their labels. Where there is room, these are the first rows of the slices. */
function rowLabels({ leading, rows, columns }: MismatchMap, height: number): [row: number, label: string][] {
  if (rows === 1) return [];
  const slice = leading.length > 1 && rows > leading[leading.length - 1] ? leading[leading.length - 1] : 1;
  return tileTicks(rows / slice, height / 24).map((tick) => [
    tick * slice,
    leading.length > 1
      ? `[${coordinatesOf(tick * slice, leading).join(", ")}]`
      : formatCount(leading.length === 0 ? tick * columns : tick),
  ]);
}

function drawCells(scene: Scene, map: MismatchMap, box: Box): void {
  const { cells, wide, rows, columns, leading } = map;
  // The last row of a wrapped array may be short.
  const missing = (rows * columns * map.depth - map.length) / columns;
  scene.rect(box, { fill: "shade" });
  if (missing > 0 && map.down === 1) {
    const [width, height] = [box.width * missing, box.height / rows];
    scene.rect(
      { x: box.x + box.width - width, y: box.y + box.height - height, width, height },
      { fill: "paper" },
    );
  }
  const inks = STATES.map(({ fill }) => (fill ? [...channelsOf(LIGHT[fill]), 255] : [0, 0, 0, 0]));
  const data = new Uint8Array(4 * cells.length);
  for (const [cell, state] of cells.entries()) data.set(inks[state], 4 * cell);
  scene.image(
    box,
    encodePng({ width: wide, height: cells.length / wide, channels: 4, data }).toString("base64"),
  );
  const isRoomy = Math.min(box.width / columns, box.height / rows) >= 8;
  const slice = leading.length > 1 ? leading[leading.length - 1] : rows;
  for (let column = 1; isRoomy && column < columns; column++)
    scene.vertical(box.x + (box.width * column) / columns, box.y, box.y + box.height, {
      stroke: "paper",
      strokeWidth: 0.6,
    });
  const step = isRoomy ? 1 : slice;
  for (let row = step; row < rows && (box.height * step) / rows >= 8; row += step) {
    const paint =
      row % slice === 0 ? ({ stroke: "ink" } as const) : ({ stroke: "paper", strokeWidth: 0.6 } as const);
    scene.horizontal(box.x, box.x + box.width, box.y + (box.height * row) / rows, paint);
  }
}

function drawRing(scene: Scene, at: Point): void {
  scene.dot(at, 6, { stroke: "paper", strokeWidth: 3.5 });
  scene.dot(at, 6, { stroke: "ink", strokeWidth: 1.5 });
}

export function drawMismatches(map: MismatchMap): Scene {
  const { columns, wide, cells } = map;
  const tall = cells.length / wide;
  const cell = Math.floor(Math.min(MAX_CELL, MAX_WIDTH / wide, MAX_HEIGHT / tall));
  const [width, height] = [wide, tall].map((count) => Math.max(count * cell, Math.min(count * MAX_CELL, 96)));
  const labels = rowLabels(map, height);
  const left = MARGIN + 6 + Math.min(160, Math.max(0, ...labels.map(([, label]) => textWidth(label, SMALL))));
  const scene = startScene(...headingOf(map), { width: Math.ceil(Math.max(480, left + width + 2 * MARGIN)) });
  const box = { x: left, y: scene.bottom + 22, width, height };
  const xOf = (column: number): number => box.x + (width * (column + 0.5)) / (wide * map.across);
  const yOf = (row: number): number => box.y + (height * (row + 0.5)) / (tall * map.down);
  drawCells(scene, map, box);
  axisLabels(
    scene,
    box.y - 9,
    tileTicks(columns, width / 40).map((tick) => [xOf(tick), formatCount(tick)]),
  );
  for (const [row, label] of labels)
    scene.text(left - 6, Math.max(box.y + 8, yOf(row) + 3.5), label, {
      ...SMALL,
      anchor: "end",
      maxWidth: 160,
    });
  const place = Math.floor(map.worst / map.depth);
  drawRing(scene, [xOf(place % columns), yOf(Math.floor(place / columns))]);
  scene.bottom = box.y + height + 8;
  for (const note of notesOn(map)) paragraph(scene, note, SMALL);
  const entries = [ALL, SOME, MATCH]
    .filter((state) => cells.includes(state))
    .map((state) => swatch(STATES[state].label, { fill: STATES[state].fill ?? "shade" }));
  const worst: LegendEntry = { label: "the worst", sample: (_, sample) => drawRing(scene, centre(sample)) };
  return endScene(scene, [...entries, worst]);
}
