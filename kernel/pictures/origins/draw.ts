// Where an element came from: who wrote it, and the elements behind it, marked on their arrays.
import {
  BODY,
  endScene,
  headline,
  LABEL,
  MARGIN,
  paragraph,
  SMALL,
  startScene,
  swatch,
  WIDTH,
} from "../frame.ts";
import type { Colour } from "../palette.ts";
import { type Box, centre, type Scene } from "../scene.ts";
import { textWidth, wrap } from "../text.ts";
import type { MarkedArray, Origins } from "./model.ts";
import { type Panel, panelsOf, type Range } from "./panels.ts";
import { elementsOf, MOST_ARRAYS, notesOf, rowsOf, shapeOf, summaryOf, titleOf } from "./words.ts";

const FULL = WIDTH - 2 * MARGIN;
/** Left of a grid, for the numbers of its rows. */
const GUTTER = 36;
const GRID = { height: 200, cell: 16, gap: 14 };
const STRIP = { height: 18, cell: 28 };
/** No mark is smaller, so several cells of a large array share one. */
const LEAST_MARK = 2.5;
const TICKS = { ...SMALL, size: 9 };

const ROLES: Record<MarkedArray["role"], { colour: Colour; label: string }> = {
  written: { colour: "green", label: "the element" },
  read: { colour: "blue", label: "read for its value" },
  index: { colour: "orange", label: "read for an index" },
};

/** One direction of a panel. Cells are grouped into bins that are large enough to see. */
class Axis {
  readonly range: Range;
  readonly length: number;
  readonly bins: number;

  constructor(range: Range, length: number) {
    this.range = range;
    this.length = length;
    this.bins = Math.min(range.count, Math.floor(length / LEAST_MARK));
  }

  /** -1 outside the panel. */
  binOf(cell: number): number {
    const { start, count } = this.range;
    return cell < start || cell >= start + count ? -1 : Math.floor(((cell - start) * this.bins) / count);
  }

  /** To half a unit, which is a pixel of the PNG. */
  edge(bin: number): number {
    return Math.round((2 * bin * this.length) / this.bins) / 2;
  }
}

function drawMarks(
  scene: Scene,
  { array, width, base }: Panel,
  { x, y }: Box,
  across: Axis,
  down: Axis,
): void {
  const marked = new Uint8Array(across.bins * down.bins);
  for (const index of array.indexes) {
    const [row, column] = [down.binOf(Math.floor((index - base) / width)), across.binOf(index % width)];
    if (row >= 0 && column >= 0) marked[row * across.bins + column] = 1;
  }
  const isRun = (row: number, start: number, end: number): boolean =>
    row < down.bins && !marked.subarray(row * across.bins + start, row * across.bins + end).includes(0);
  // A speck is easily missed, so it gets a ring.
  let speck: Box | undefined;
  const isOnly = marked.reduce((count, mark) => count + mark) <= 4;
  for (let at = marked.indexOf(1); at >= 0; at = marked.indexOf(1, at)) {
    const [top, left] = [Math.floor(at / across.bins), at % across.bins];
    let [bottom, right] = [top + 1, left + 1];
    while (right < across.bins && isRun(top, right, right + 1)) right++;
    while (isRun(bottom, left, right)) bottom++;
    for (let row = top; row < bottom; row++)
      marked.fill(0, row * across.bins + left, row * across.bins + right);
    const [width, height] = [across.edge(right) - across.edge(left), down.edge(bottom) - down.edge(top)];
    const box = { x: x + across.edge(left), y: y + down.edge(top), width, height };
    scene.rect(box, { fill: ROLES[array.role].colour });
    if (isOnly && width < 6 && height < 6) speck ??= box;
  }
  if (speck) scene.dot(centre(speck), 8, { stroke: ROLES[array.role].colour });
}

function drawCells(scene: Scene, panel: Panel, box: Box): void {
  const { x, y, width, height } = box;
  const [across, down] = [new Axis(panel.columns, width), new Axis(panel.rows, height)];
  scene.rect(box, { fill: "shade" });
  drawMarks(scene, panel, box, across, down);
  const line = { stroke: "paper", strokeWidth: 0.5 } as const;
  if (width / across.bins >= 5)
    for (let bin = 1; bin < across.bins; bin++) scene.vertical(x + across.edge(bin), y, y + height, line);
  if (height / down.bins >= 5)
    for (let bin = 1; bin < down.bins; bin++) scene.horizontal(x, x + width, y + down.edge(bin), line);
  const ends = ({ start, count }: Range): [string, string] => [String(start), String(start + count - 1)];
  const [left, right] = ends(panel.columns);
  const used = scene.text(x, y + height + 11, left, TICKS);
  if (used + textWidth(right, TICKS) + 4 < width)
    scene.text(x + width, y + height + 11, right, { ...TICKS, anchor: "end" });
  if (panel.strip) return;
  const [top, bottom] = ends(panel.rows);
  scene.text(x - 4, y + 8, top, { ...TICKS, anchor: "end" });
  if (height > 20) scene.text(x - 4, y + height - 1, bottom, { ...TICKS, anchor: "end" });
}

/** Cells are square, unless that would make a sliver of the array. */
function sizeOf({ strip, rows, columns }: Panel, room: number): { width: number; height: number } {
  if (strip) return { width: Math.min(FULL, STRIP.cell * columns.count), height: STRIP.height };
  const cell = Math.min(GRID.cell, room / columns.count, GRID.height / rows.count);
  const side = ({ count }: Range): number => Math.max(cell * count, Math.min(GRID.cell * count, 64));
  return { width: side(columns), height: side(rows) };
}

function captionOf({ array, close, part }: Panel, width: number): string[] {
  return close
    ? []
    : wrap([elementsOf(array), part && `Drawn: ${part}`].filter(Boolean).join(". "), width, BODY).slice(0, 4);
}

/** Grids lie `pitch` apart, and a strip has a row to itself. */
function drawRow(scene: Scene, panels: Panel[], pitch: number): void {
  const width = panels[0].strip ? FULL : pitch - GRID.gap;
  const captions = panels.map((panel) => captionOf(panel, width));
  const top = scene.bottom + 22;
  const cellsTop = top + 8 + 15 * Math.max(...captions.map(({ length }) => length));
  for (const [place, panel] of panels.entries()) {
    const { array, close, strip } = panel;
    const x = MARGIN + place * pitch;
    headline(scene, { x, y: top, width }, [array.name, close ? "close-up" : shapeOf(array)], LABEL);
    for (const [row, text] of captions[place].entries())
      scene.text(x, top + 15 * (row + 1), text, { ...BODY, maxWidth: width });
    const box = { x: strip ? x : x + GUTTER, y: cellsTop, ...sizeOf(panel, width - GUTTER) };
    drawCells(scene, panel, box);
    scene.bottom = Math.max(scene.bottom, box.y + box.height + 14);
  }
}

function drawWrites(scene: Scene, rows: string[][]): void {
  const widths = [0, 1].map(
    (column) => Math.max(...rows.map((row) => textWidth(row[column] ?? "", BODY))) + 16,
  );
  for (const row of rows) {
    scene.bottom += 17;
    let x = MARGIN + 12;
    for (const [column, text] of row.entries()) {
      scene.text(x, scene.bottom - 3, text, { ...BODY, colour: "muted", maxWidth: WIDTH - MARGIN - x });
      x += widths[column] ?? 0;
    }
  }
}

export function drawOrigins(origins: Origins): Scene {
  const scene = startScene(titleOf(origins), "", { simulated: true });
  paragraph(scene, summaryOf(origins), BODY);
  drawWrites(scene, rowsOf(origins));
  const arrays = [...origins.arrays.slice(0, MOST_ARRAYS), origins.target];
  const groups = arrays.map(panelsOf);
  const across = groups.flat().filter(({ strip }) => !strip).length > 3 ? 4 : 3;
  const pitch = (FULL + GRID.gap) / across;
  let row: Panel[] = [];
  for (const panels of groups) {
    if (row.length > 0 && (panels[0].strip || row.length + panels.length > across)) {
      drawRow(scene, row, pitch);
      row = [];
    }
    if (panels[0].strip) for (const panel of panels) drawRow(scene, [panel], pitch);
    else row.push(...panels);
  }
  if (row.length > 0) drawRow(scene, row, pitch);
  scene.bottom += 6;
  for (const note of notesOf(origins)) paragraph(scene, note);
  const roles = [...new Set(arrays.map(({ role }) => ROLES[role]))];
  return endScene(
    scene,
    roles.length > 1 ? roles.map(({ label, colour }) => swatch(label, { fill: colour })) : [],
  );
}
