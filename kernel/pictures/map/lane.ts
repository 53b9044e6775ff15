import { formatBytes } from "../../support/format.ts";
import { BODY, headline, SMALL } from "../frame.ts";
import type { Box, Scene } from "../scene.ts";
import { layOut, type PlacedTile, type Span, type Tile } from "./layout.ts";
import { type Block, isSource, isVictim, type Lane, type Reach } from "./model.ts";
import { drawReach } from "./reach.ts";
import { drawBody, drawMarks } from "./tiles.ts";
import { laneDetails, SPACE_TITLE } from "./words.ts";

const BAR_HEIGHT = 26;
const ROW_HEIGHT = 68;
const POOL_HEIGHT = 18;
const SCALE_ROOM = 150;
/** A narrower lane has no room for its address and its scale. */
const NARROW = 530;

/** The blocks and the gaps between them, with room at either end for an overrun that goes further. */
function spansOf(blocks: Block[], reaches: Reach[]): Span[] {
  const own = reaches.filter((reach) => blocks.some((block) => isSource(block, reach)));
  const spans: Span[] = [];
  let position = Math.min(blocks[0].start, ...own.map((reach) => reach.from));
  for (const block of blocks) {
    if (block.start > position) spans.push({ start: position, end: block.start });
    spans.push({ start: block.start, end: block.end, block });
    position = Math.max(position, block.end);
  }
  const end = Math.max(...own.map((reach) => reach.to));
  return end > position ? [...spans, { start: position, end }] : spans;
}

/** A bracket under each stretch of a row that one pool owns. */
function drawPools(scene: Scene, placed: PlacedTile[]): void {
  const pooled: { pool: string; box: Box }[] = [];
  let previous: Tile | undefined;
  for (const { tile, bar } of placed) {
    const pool = tile.block?.pool;
    const last = pooled.at(-1);
    if (last && pool !== undefined && previous?.block?.pool === pool && previous.row === tile.row) {
      last.box.width = bar.x + bar.width - last.box.x;
    } else if (pool !== undefined) pooled.push({ pool, box: { ...bar } });
    if (tile.block) previous = tile;
  }
  for (const { pool, box } of pooled) {
    const y = box.y + box.height + 26;
    const right = box.x + box.width - 1;
    const label = scene.text(box.x + 12, y + 3.5, pool, {
      ...SMALL,
      colour: "blue",
      maxWidth: box.width - 24,
    });
    for (const [outer, inner] of [
      [box.x, box.x + 8],
      [right, box.x + label + 16],
    ]) {
      scene.vertical(outer, y - 6, y, { stroke: "blue" });
      scene.horizontal(outer, inner, y, { stroke: "blue" });
    }
  }
}

function drawScale(scene: Scene, right: number, y: number, pixelsPerByte: number): void {
  const bytes = Math.max(1, 2 ** Math.floor(Math.log2(80 / pixelsPerByte)));
  const left = right - bytes * pixelsPerByte;
  if (right - left > 80) return;
  scene.horizontal(left, right, y - 4, { stroke: "muted" });
  for (const x of [left, right]) scene.vertical(x, y - 7.5, y - 0.5, { stroke: "muted" });
  scene.text(left - 6, y, formatBytes(bytes), { ...SMALL, anchor: "end" });
}

/** Draws a lane at the bottom of the scene. Its blocks are few enough to get a tile each. */
export function drawLane(scene: Scene, lane: Lane, reaches: Reach[], x: number, width: number): PlacedTile[] {
  const { tiles, rows, pixelsPerByte } = layOut(spansOf(lane.blocks, reaches), width);
  const baseline = scene.bottom + 18;
  const isNarrow = width < NARROW;
  const title: [string, string] = [SPACE_TITLE[lane.space], laneDetails(lane, !isNarrow)];
  headline(scene, { x, y: baseline, width: width - (isNarrow ? 0 : SCALE_ROOM) }, title, BODY);
  if (!isNarrow) drawScale(scene, x + width - 2, baseline, pixelsPerByte);

  const tops = [baseline + 28];
  for (let row = 0; row < rows; row++) {
    const pooled = tiles.some((tile) => tile.row === row && tile.block?.pool !== undefined);
    tops.push(tops[row] + ROW_HEIGHT + (pooled ? POOL_HEIGHT : 0));
  }
  const placed = tiles.map((tile) => ({
    tile,
    bar: { x: x + tile.x, y: tops[tile.row], width: tile.width - 2, height: BAR_HEIGHT },
  }));
  for (const { tile, bar } of placed) drawBody(scene, tile, bar);
  for (const reach of reaches) drawReach(scene, placed, reach);
  for (const { tile, bar } of placed) {
    const { block } = tile;
    drawMarks(scene, tile, bar, block !== undefined && reaches.some((reach) => isVictim(block, reach)));
  }
  drawPools(scene, placed);
  scene.bottom = tops[rows] - 16;
  return placed;
}
