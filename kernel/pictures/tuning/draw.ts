import { sumOf } from "../../support/lists.ts";
import { BODY, endScene, HEADING, LABEL, MARGIN, paragraph, SMALL, startScene, WIDTH } from "../frame.ts";
import type { Colour } from "../palette.ts";
import type { Scene, TextStyle } from "../scene.ts";
import { textWidth } from "../text.ts";
import { type Column, type Sweep, type SweepEntry, type SweepStory, storyOf, valuesOf } from "./words.ts";

const ROW = 22;
const BAR = 14;
const GAP = 18;
const ROOM = WIDTH - 2 * MARGIN;
/** The parameters' columns may take this much of the width. */
const PARAMETERS_SHARE = 0.5;
const NARROWEST = 16;
const HEAD: TextStyle = { ...SMALL, bold: true };

/** A column of texts, or of bars with a text after each. */
interface Cells {
  heading: string;
  texts: string[];
  width: number;
  /** Each bar's length, from 0 to 1. */
  shares?: number[];
}

function widest(texts: string[]): number {
  return Math.max(...texts.map((text) => textWidth(text, LABEL)));
}

function textCells(heading: string, texts: string[]): Cells {
  return { heading, texts, width: Math.max(widest(texts), textWidth(heading, HEAD)) };
}

/** Cuts the widest of the parameters' columns until all fit in their share. */
function narrowed(columns: Cells[]): Cells[] {
  const needs = (most: number): number => sumOf(columns, ({ width }) => Math.min(width, most) + GAP);
  let most = ROOM;
  while (most > NARROWEST && needs(most) > ROOM * PARAMETERS_SHARE) most--;
  return columns.map((cells) => ({ ...cells, width: Math.min(cells.width, most) }));
}

function cellsOf({ names }: Sweep, { rows, costs, usage }: SweepStory): Cells[] {
  const textsOf = ({ value, format }: Column): string[] => rows.map((row) => format(value(row)));
  const parameters = narrowed(
    names.map((name, index) =>
      textCells(
        name,
        rows.map((row) => valuesOf(row)[index]),
      ),
    ),
  );
  const needs = usage.map((column) => textCells(column.heading, textsOf(column)));
  const left = ROOM + GAP - sumOf([...parameters, ...needs], ({ width }) => width + GAP);
  const bars = costs.map((column) => {
    const values = rows.map(column.value);
    const shares = values.map((value) => value / Math.max(...values));
    return {
      heading: column.heading,
      texts: textsOf(column),
      width: Math.max(0, left / costs.length - GAP),
      shares,
    };
  });
  return [...parameters, ...bars, ...needs];
}

function drawColumn(
  scene: Scene,
  x: number,
  { heading, texts, width, shares }: Cells,
  rows: SweepEntry[],
): void {
  const write = (at: number, y: number, text: string, style: TextStyle): number =>
    scene.text(shares ? at : x + width, y, text, {
      ...style,
      anchor: shares ? "start" : "end",
      maxWidth: x + width - at,
    });
  write(x, scene.bottom - 7, heading, HEAD);
  const longest = Math.max(0, width - widest(texts) - 6);
  for (const [index, { isBest }] of rows.entries()) {
    const y = scene.bottom + index * ROW;
    const length = (shares?.[index] ?? 0) * longest;
    const fill: Colour = isBest ? "green" : "blue";
    if (length > 0)
      scene.rect(
        { x, y: y + (ROW - BAR) / 2, width: Math.max(1, length), height: BAR },
        { fill, radius: 1.5 },
      );
    write(length > 0 ? x + length + 6 : x, y + 15, texts[index], isBest ? LABEL : BODY);
  }
}

function drawTable(scene: Scene, sweep: Sweep, story: SweepStory): void {
  const { rows } = story;
  scene.bottom += ROW;
  for (const [index, { isBest }] of rows.entries()) {
    const box = { x: MARGIN - 6, y: scene.bottom + index * ROW, width: ROOM + 12, height: ROW };
    if (isBest || index % 2 === 1) scene.rect(box, { fill: isBest ? "paleGreen" : "panel", radius: 3 });
  }
  scene.horizontal(MARGIN - 6, WIDTH - MARGIN + 6, scene.bottom - 1, { stroke: "rule" });
  let x = MARGIN;
  for (const cells of cellsOf(sweep, story)) {
    if (x + cells.width <= WIDTH) drawColumn(scene, x, cells, rows);
    x += cells.width + GAP;
  }
  scene.bottom += rows.length * ROW + 8;
}

function drawRemarks(scene: Scene, heading: string, lines: string[], colour: Colour): void {
  if (lines.length === 0) return;
  scene.bottom += 8;
  paragraph(scene, heading, { ...HEADING, colour });
  for (const line of lines) {
    scene.bottom += 2;
    paragraph(scene, line, BODY);
  }
}

/** A table of the combinations that worked, with their costs as bars, and then the reasons of those that did not. */
export function drawTuning(sweep: Sweep): Scene {
  const story = storyOf(sweep);
  const scene = startScene(story.title, story.details, { simulated: sweep.simulated });
  if (story.rows.length > 0) drawTable(scene, sweep, story);
  for (const note of story.notes) paragraph(scene, note);
  drawRemarks(scene, "Warnings", story.warnings, "ink");
  drawRemarks(scene, "Failed", story.failures, "fault");
  return endScene(scene);
}
