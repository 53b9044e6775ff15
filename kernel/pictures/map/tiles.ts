import { LABEL, type LegendEntry, SMALL, swatch } from "../frame.ts";
import { MEMORY_STYLE } from "../memory-style.ts";
import { type Box, centre, type Paint, type Point, type Scene } from "../scene.ts";
import { textWidth } from "../text.ts";
import { filledWidth, LABEL_GAP, LENS_ROOM, type Tile, tileLabels } from "./layout.ts";
import type { Block } from "./model.ts";

const GAP: Paint = { stroke: "faint", dash: "2 3" };
const LEAVING: Paint = { stroke: "blue", dash: "5 3" };
const PADDING: Paint = { fill: "shade", radius: 2 };

function drawBreak(scene: Scene, { x, y, width, height }: Box): void {
  const zigzag = (offset: number): Point[] =>
    [2, -2, 2, -2, 2].map((swing, step) => [
      x + width / 2 + offset + swing,
      y - 2 + ((height + 4) * step) / 4,
    ]);
  scene.polygon({ fill: "paper" }, ...zigzag(-2.5), ...zigzag(2.5).reverse());
  for (const offset of [-2.5, 2.5]) scene.line({ stroke: "muted", strokeWidth: 1.1 }, ...zigzag(offset));
}

function drawLens(scene: Scene, [x, y]: Point): void {
  const stroke: Paint = { stroke: "muted", strokeWidth: 1.3 };
  scene.dot([x - 1, y - 1], 3.4, stroke);
  scene.line(stroke, [x + 1.4, y + 1.4], [x + 4.4, y + 4.4]);
}

function drawLink(scene: Scene, [x, y]: Point, label: string): void {
  const font = { size: 10, bold: true };
  const box = { x, y: y - 7.5, width: textWidth(label, font) + 10, height: 15 };
  scene.rect(box, { fill: "paper", stroke: "green", radius: 7.5 });
  scene.text(x + 5, y + 3.6, label, { ...font, colour: "green" });
}

function bodyOf({ kind, state, added, leaving }: Block): [fill: Paint, outline: Paint] {
  const { strong, pale } = MEMORY_STYLE[kind];
  if (leaving) return [{ fill: "shade" }, { ...LEAVING, stroke: strong }];
  const bodies: Record<Block["state"], [Paint, Paint]> = {
    live: [{ fill: added > 0 ? strong : pale }, { stroke: strong }],
    idle: [{ fill: "paper" }, { stroke: strong }],
    window: [{ fill: "paper" }, { stroke: strong, dash: "1.5 2.5", strokeWidth: 1.5 }],
    released: [{ fill: "paper" }, { stroke: "muted", dash: "5 3" }],
  };
  return bodies[state];
}

/** The bar of a tile, in `bar`. Marks and labels come later, above any overrun. */
export function drawBody(scene: Scene, tile: Tile, bar: Box): void {
  const { block } = tile;
  if (!block) {
    scene.horizontal(bar.x + 2, bar.x + bar.width - 2, centre(bar)[1], GAP);
    return;
  }
  const [fill, outline] = bodyOf(block);
  const filled = { ...bar, width: Math.min(bar.width, filledWidth(tile)) };
  if (block.state === "live") scene.rect(bar, PADDING);
  const body = block.state === "live" ? filled : bar;
  scene.rect(body, { ...fill, radius: 2 });
  if (block.count > 1) scene.rect(body, { pattern: "many" });
  scene.rect(body, { ...outline, radius: 2 });
}

export function drawMarks(scene: Scene, tile: Tile, bar: Box, faulted: boolean): void {
  const { block } = tile;
  const [above, below] = tileLabels(tile);
  const baseline = bar.y + bar.height + 14;

  if (!block) {
    if (tile.scale === "enlarged") drawLens(scene, [centre(bar)[0], bar.y - 10]);
    if (tile.scale === "cut") drawBreak(scene, { ...bar, y: bar.y + 6, height: bar.height - 12 });
    scene.text(centre(bar)[0] - 2, baseline, below, { ...SMALL, anchor: "middle" });
    return;
  }
  if (tile.scale === "cut") drawBreak(scene, bar);
  if (block.link !== undefined) drawLink(scene, [bar.x + 4, centre(bar)[1]], `⇄${block.link}`);
  const stays = block.state === "live" && !block.leaving;
  const colour = faulted ? "fault" : stays ? "ink" : "muted";
  const maxWidth = tile.width - LABEL_GAP - (tile.scale === "enlarged" ? LENS_ROOM : 0);
  const used = scene.text(bar.x, bar.y - 6, above, {
    ...LABEL,
    bold: stays,
    colour,
    maxWidth,
  });
  if (tile.scale === "enlarged") drawLens(scene, [bar.x + used + LENS_ROOM - 5, bar.y - 10]);
  scene.text(bar.x, baseline, below, SMALL);
}

export function gapEntry(filtered: boolean): LegendEntry {
  return {
    label: filtered ? "gap, or what does not match" : "gap",
    sample: (scene, box) => scene.horizontal(box.x, box.x + box.width, centre(box)[1], GAP),
  };
}

/** Each entry appears in the legend if some tile passes its test. */
export const TILE_LEGEND: [shows: (tile: Tile) => boolean, entry: LegendEntry][] = [
  [({ block }) => block?.kind === "managed", swatch("managed", { fill: "palePurple", stroke: "purple" })],
  [
    ({ block }) => block !== undefined && block.count > 1,
    swatch("several allocations", { fill: "paleBlue" }, { pattern: "many" }, { stroke: "blue" }),
  ],
  [(tile) => tile.block?.state === "live" && filledWidth(tile) < tile.width - 1, swatch("padding", PADDING)],
  [({ block }) => block?.leaving === true, swatch("~ about to go", { fill: "shade" }, LEAVING)],
  [({ block }) => block?.state === "released", swatch("released", { stroke: "muted", dash: "5 3" })],
  [({ block }) => block?.state === "idle", swatch("kept by a pool", { stroke: "blue" })],
  [
    ({ block }) => block?.link !== undefined,
    {
      label: "mapped: one memory, seen from both sides",
      sample: (scene, box) => drawLink(scene, [box.x + 1, centre(box)[1]], "⇄"),
    },
  ],
  [({ scale }) => scale === "cut", { label: "break in scale", sample: drawBreak }],
  [
    ({ scale }) => scale === "enlarged",
    { label: "enlarged", sample: (scene, box) => drawLens(scene, centre(box)) },
  ],
];
