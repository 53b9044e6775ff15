import { formatCount } from "../support/format.ts";
import {
  type ColourOptions,
  type ColourScale,
  colourScale,
  fractionOf,
  inkOn,
  notFiniteColour,
  paint,
} from "./colormaps.ts";
import { axisLabels, endScene, MARGIN, paragraph, SMALL, startScene, swatch, WIDTH } from "./frame.ts";
import { encodePng } from "./images/png.ts";
import { formatNumber, tickLabels } from "./numbers.ts";
import { indexTicks } from "./scales.ts";
import type { Box, Scene } from "./scene.ts";
import { dotted, printable, table, textWidth } from "./text.ts";

/** A matrix, reduced to at most as many cells as the picture has room for. */
export interface Heat extends ColourScale, Pick<Matrix, "title" | "details" | "rows" | "columns"> {
  /** A cell is the mean of `down` × `across` elements, or NaN if one of them is not finite. */
  down: number;
  across: number;
  cells: Float64Array;
  nonFinite: number;
}

export interface Matrix extends ColourOptions {
  title: string;
  details: string;
  rows: number;
  columns: number;
  at(index: number): number;
}

const LEFT = 84;
const MAX_WIDTH = 640;
const MAX_HEIGHT = 440;
const MAX_CELL = 52;

export function reduceMatrix({ title, details, rows, columns, at, ...colours }: Matrix): Heat {
  const [down, across] = [Math.ceil(rows / MAX_HEIGHT), Math.ceil(columns / MAX_WIDTH)];
  const wide = Math.ceil(columns / across);
  const cells = new Float64Array(Math.ceil(rows / down) * wide);
  const counts = new Float64Array(cells.length);
  let [low, high, nonFinite] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, 0];
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const cell = Math.floor(row / down) * wide + Math.floor(column / across);
      const value = at(row * columns + column);
      cells[cell] += value;
      counts[cell]++;
      if (!Number.isFinite(value)) nonFinite++;
      else {
        if (value < low) low = value;
        if (value > high) high = value;
      }
    }
  }
  const scale = colourScale([low, high], colours);
  const means = cells.map((sum, cell) => sum / counts[cell]);
  return { title, details, rows, columns, down, across, cells: means, ...scale, nonFinite };
}

function drawColours(
  scene: Scene,
  box: Box,
  width: number,
  values: ArrayLike<number>,
  scale: ColourScale,
): void {
  const data = paint(values.length, (index) => values[index], scale);
  const png = encodePng({ width, height: values.length / width, channels: 3, data });
  scene.image(box, png.toString("base64"));
}

/** The values themselves, if every one fits in its cell. */
function drawValues(scene: Scene, heat: Heat, box: Box): void {
  const [width, height] = [box.width / heat.columns, box.height / heat.rows];
  if (height < 16 || width < 14) return;
  const size = width >= 40 ? 10.5 : 9;
  const labels = [...heat.cells].map((value) => formatNumber(value, 3).replace("Infinity", "∞"));
  if (labels.some((label) => textWidth(label, { size }) > width - 2)) return;
  for (const [index, label] of labels.entries()) {
    const x = box.x + ((index % heat.columns) + 0.5) * width;
    const y = box.y + (Math.floor(index / heat.columns) + 0.5) * height + 3.5;
    const colour = inkOn(heat.cells[index], heat);
    scene.text(x, y, label, { size, colour, anchor: "middle" });
  }
}

function drawScale(scene: Scene, heat: Heat, box: Box): void {
  const steps = heat.low === heat.high ? [0.5] : Array.from({ length: 128 }, (_, step) => 1 - step / 127);
  drawColours(scene, box, 1, steps, { ...heat, low: 0, high: 1 });
  scene.rect(box, { stroke: "rule" });
  const fractions = heat.low === heat.high ? [0.5] : [0, 0.5, 1];
  const values = fractions.map((fraction) => heat.low * (1 - fraction) + heat.high * fraction);
  if (Math.abs(values[1]) < heat.high / 1000) values[1] = 0;
  const labels = tickLabels(values);
  for (const [index, fraction] of fractions.entries()) {
    const y = box.y + 8 + (box.height - 8) * (1 - fraction);
    scene.text(box.x + box.width + 6, y, labels[index], { ...SMALL, maxWidth: scene.width - box.x - 26 });
  }
}

function nonFiniteNote({ nonFinite }: Heat): string | false {
  return nonFinite > 0 && `${formatCount(nonFinite)} NaN or infinite`;
}

export function drawHeatmap(heat: Heat): Scene {
  const { rows, columns } = heat;
  const cell = Math.min(MAX_CELL, MAX_WIDTH / columns, MAX_HEIGHT / rows);
  const [width, height] = [Math.max(columns * cell, MAX_CELL), Math.max(rows * cell, 40)];
  const scene = startScene(heat.title, heat.details, {
    width: Math.min(WIDTH, Math.max(440, Math.ceil(width) + 240)),
  });
  const box = { x: LEFT, y: scene.bottom + 20, width, height };
  drawColours(scene, box, Math.ceil(columns / heat.across), heat.cells, heat);
  scene.rect(box, { stroke: "rule" });
  drawValues(scene, heat, box);
  axisLabels(
    scene,
    box.y - 6,
    indexTicks(columns, width / 56).map((tick) => [
      box.x + (width * (tick + 0.5)) / columns,
      formatCount(tick),
    ]),
  );
  for (const tick of rows > 1 ? indexTicks(rows, height / 32) : []) {
    const y = Math.max(box.y + 8, box.y + (height * (tick + 0.5)) / rows + 3.5);
    scene.text(LEFT - 6, y, formatCount(tick), { ...SMALL, anchor: "end", maxWidth: LEFT - 10 });
  }
  const scale = {
    x: box.x + width + 2 * MARGIN,
    y: box.y,
    width: 14,
    height: Math.min(Math.max(height, 52), 220),
  };
  drawScale(scene, heat, scale);
  scene.bottom = box.y + Math.max(height, scale.height) + 6;
  const block = `${formatCount(heat.down)} × ${formatCount(heat.across)}`;
  if (heat.down * heat.across > 1) paragraph(scene, `Each point is the mean of ${block} elements.`, SMALL);
  const odd = nonFiniteNote(heat);
  return endScene(scene, odd ? [swatch(odd, { fill: notFiniteColour(heat.colormap) })] : []);
}

const SHADES = "·░▒▓█";

/** The values of a small matrix; of a large one, a sample as shades. */
export function heatmapText(heat: Heat): string {
  const range = `from ${tickLabels([heat.low, heat.high]).join(" to ")}`;

  const title = printable(dotted(heat.title, heat.details, range, nonFiniteNote(heat)));
  const wide = Math.ceil(heat.columns / heat.across);
  const tall = heat.cells.length / wide;
  const sample = (count: number, most: number): number[] =>
    Array.from({ length: Math.min(count, most) }, (_, step) =>
      Math.floor((step * count) / Math.min(count, most)),
    );
  const grid = sample(tall, 16).map((row) =>
    sample(wide, 64).map((column) => heat.cells[row * wide + column]),
  );
  if (tall <= 16 && wide <= 16) {
    const values = grid.map((row) => row.map((value) => formatNumber(value)));
    return [title, ...table(values, [...grid[0].keys()])].join("\n");
  }
  const shade = (value: number): string =>
    SHADES[Math.round(fractionOf(value, heat) * (SHADES.length - 1))] ?? "?";
  return [title, ...grid.map((row) => row.map(shade).join(""))].join("\n");
}
