// A lane is a ribbon of tiles that wraps like text. It has one scale, chosen to suit as many
// blocks as it can; the others are enlarged or cut short, and marked.
import { formatBytes } from "../../support/format.ts";
import { LABEL, SMALL } from "../frame.ts";
import type { Box } from "../scene.ts";
import { dotted, textWidth } from "../text.ts";
import type { Block } from "./model.ts";
import { blockTitle, cellsOf, lineOf, signOf } from "./words.ts";

/** A range of addresses: a block, or the gap between two. */
export interface Span {
  start: number;
  end: number;
  block?: Block;
}

export interface Tile extends Span {
  row: number;
  x: number;
  width: number;
  scale: "true" | "enlarged" | "cut";
}

export interface PlacedTile {
  tile: Tile;
  bar: Box;
}

export interface LaneLayout {
  tiles: Tile[];
  rows: number;
  pixelsPerByte: number;
}

/** Room between one tile's labels and the next's. */
export const LABEL_GAP = 9;
export const LENS_ROOM = 15;
const MAX_LABEL = 150;
const MAX_ROWS = 5;
const MAX_GAP = 150;
const MIN_CUT = 200;

export function tileLabels({ start, end, block }: Span): [above: string, below: string] {
  if (!block) return ["", formatBytes(end - start)];
  const title = `${signOf(block)} ${blockTitle(block)}`.trimStart();
  const when = block.leaving ? "about to go" : (cellsOf(block) ?? lineOf(block));
  return [title, dotted(formatBytes(block.bytes), when)];
}

interface Need extends Span {
  size: number;
  least: number;
}

function needOf(span: Span): Need {
  const [above, below] = tileLabels(span);
  const labels = Math.max(Math.min(textWidth(above, LABEL), MAX_LABEL) + LENS_ROOM, textWidth(below, SMALL));
  return {
    ...span,
    size: span.end - span.start,
    least: Math.max(labels + (span.block ? 1 : 2) * LABEL_GAP, 64),
  };
}

type Sized = Pick<Tile, "width" | "scale">;

/** Widths at a scale. Blocks of more than `longest` bytes are cut, but stay the widest. */
function sizeAll(needs: Need[], pixelsPerByte: number, longest: number): Sized[] {
  const uncut = needs.filter(({ block, size }) => block && size <= longest);
  const cutWidth = Math.max(MIN_CUT, ...uncut.map(({ size }) => size * pixelsPerByte * 1.15));
  return needs.map(({ block, size, least }) => {
    const width = size * pixelsPerByte;
    if (width < least - 0.01) return { width: least, scale: "enlarged" };
    if (block)
      return size > longest ? { width: Math.max(cutWidth, least), scale: "cut" } : { width, scale: "true" };
    return width > MAX_GAP ? { width: least, scale: "cut" } : { width, scale: "true" };
  });
}

function flow(needs: Need[], sizes: Sized[], rowWidth: number): Tile[] {
  let row = 0;
  let right = 0;
  return needs.map(({ start, end, block }, index) => {
    if (right > 0 && right + sizes[index].width > rowWidth) {
      row++;
      right = 0;
    }
    const x = right;
    right += sizes[index].width;
    return { start, end, block, row, x, ...sizes[index] };
  });
}

export function layOut(spans: Span[], rowWidth: number): LaneLayout {
  const needs = spans.map(needOf);
  const at = (pixelsPerByte: number, longest: number): LaneLayout => {
    const tiles = flow(needs, sizeAll(needs, pixelsPerByte, longest), rowWidth);
    return { tiles, rows: tiles[tiles.length - 1].row + 1, pixelsPerByte };
  };
  const longestAt = (pixelsPerByte: number): number => (rowWidth * 0.6) / pixelsPerByte;
  const merit = ({ tiles, rows }: LaneLayout): number =>
    tiles.filter((tile) => tile.block && tile.scale === "true").length -
    (rows > MAX_ROWS ? 1000 : 0.9) * rows;

  // Each block proposes the smallest scale at which its labels fit. Ties go to the larger block.
  const proposals = needs.filter((need) => need.block).map((need) => need.least / need.size);
  let best = proposals
    .sort((a, b) => a - b)
    .map((scale) => at(scale, longestAt(scale)))
    .reduce((a, b) => (merit(b) > merit(a) ? b : a));

  // Then the scale grows until the rows are full.
  const longest = longestAt(best.pixelsPerByte);
  for (let factor = 4; factor > 1.001; factor = Math.sqrt(factor)) {
    for (let step = 0; step < 4; step++) {
      const larger = at(best.pixelsPerByte * factor, longest);
      if (larger.rows > best.rows || larger.tiles.some((tile) => tile.width > rowWidth)) break;
      best = larger;
    }
  }
  return best;
}

const MIN_PART = 4;

/** The width of a block's elements; the rest of its tile is padding. */
export function filledWidth({ block, start, end, width }: Tile): number {
  if (!block || block.bytes >= end - start) return width;
  const exact = (width * block.bytes) / (end - start);
  return Math.max(exact, MIN_PART);
}

/** Where an address falls in a tile. */
export function offsetOf(tile: Tile, address: number): number {
  const bytes = Math.min(Math.max(address, tile.start), tile.end) - tile.start;
  const size = tile.end - tile.start;
  if (tile.block?.count !== 1 || tile.block.bytes >= size) return (tile.width * bytes) / size;
  const [used, filled] = [tile.block.bytes, filledWidth(tile)];
  if (bytes <= used) return (filled * bytes) / used;
  return filled + ((tile.width - filled) * (bytes - used)) / (size - used);
}
