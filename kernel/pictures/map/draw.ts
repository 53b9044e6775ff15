import { formatBytes } from "../../support/format.ts";
import {
  BODY,
  endScene,
  HEADING,
  headline,
  type LegendEntry,
  legend,
  MARGIN,
  paragraph,
  startScene,
  swatch,
  WIDTH,
} from "../frame.ts";
import type { Paint, Scene } from "../scene.ts";
import { wrap } from "../text.ts";
import { condense } from "./condense.ts";
import { drawLane } from "./lane.ts";
import type { PlacedTile } from "./layout.ts";
import type { Lane, MapContext, MapDevice, MapModel, Reach } from "./model.ts";
import { REACH_LEGEND } from "./reach.ts";
import { TILE_LEGEND } from "./tiles.ts";
import {
  changeSummary,
  contextDetails,
  deviceTitle,
  NOTHING_ALLOCATED,
  omittedSummary,
  reachSummary,
  type Share,
  sharesOf,
} from "./words.ts";

/** Tiles in a whole map, and the bounds of one lane's share of them. */
const TILES = { all: 48, most: 32, least: 4 };
const INSET = 14;

const SHARE_PAINT: Record<Share["owner"], Paint> = {
  own: { fill: "blue" },
  others: { fill: "faint" },
  free: { fill: "panel", stroke: "rule" },
};

export interface DrawnMap {
  scene: Scene;
  tiles: (PlacedTile & { context: MapContext; lane: Lane })[];
}

function drawAlert(scene: Scene, reach: Reach): void {
  const [title, consequence] = reachSummary(reach);
  const width = scene.width - 2 * MARGIN;
  const maxWidth = width - 2 * INSET;
  const lines = wrap(consequence, maxWidth, BODY);
  const box = { x: MARGIN, y: scene.bottom, width, height: 32 + 17 * lines.length };
  scene.rect(box, { fill: "paleFault", radius: 4 });
  scene.rect({ ...box, width: 4 }, { fill: "fault" });
  scene.text(MARGIN + INSET, box.y + 20, title, { ...HEADING, colour: "fault", maxWidth });
  for (const [index, line] of lines.entries()) {
    scene.text(MARGIN + INSET, box.y + 38 + 17 * index, line, { ...BODY, maxWidth });
  }
  scene.bottom += box.height + 8;
}

function drawDevice(scene: Scene, device: MapDevice, model: MapModel): void {
  const width = scene.width - 2 * MARGIN;
  const title: [string, string] = [deviceTitle(device, model), formatBytes(device.totalBytes)];
  headline(scene, { x: MARGIN, y: scene.bottom + 14, width }, title);
  const bar = { x: MARGIN, y: scene.bottom + 22, width, height: 10 };
  scene.rect(bar, { ...SHARE_PAINT.free, radius: 2 });
  const shares = sharesOf(device);
  let x = MARGIN;
  for (const { owner, bytes } of shares) {
    if (owner === "free" || bytes === 0) continue;
    const part = Math.min(Math.max((width * bytes) / device.totalBytes, 2), MARGIN + width - x);
    scene.rect({ ...bar, x, width: part }, SHARE_PAINT[owner]);
    x += part;
  }
  scene.bottom += 34;
  const entries = shares.map(({ owner, label }) => swatch(label, SHARE_PAINT[owner]));
  legend(scene, entries);
  scene.bottom += 8;
}

function drawContext(scene: Scene, context: MapContext, model: MapModel, limit: number): DrawnMap["tiles"] {
  const top = scene.bottom + 4;
  const outer = { x: MARGIN, y: top, width: scene.width - 2 * MARGIN, height: 30 };
  const [x, width] = [outer.x + INSET, outer.width - 2 * INSET];
  scene.rect(outer, { fill: "panel", radius: 6 });
  const details = contextDetails(context, model);
  headline(scene, { x, y: top + 19.5, width }, [context.name, details]);
  scene.bottom = top + outer.height + (context.lanes.length > 0 ? 4 : 0);
  const tiles = context.lanes.flatMap((lane) => {
    const reaches = lane.space === "device" ? model.reaches : [];
    let blocks = condense(lane.blocks, { limit }, reaches);
    // After a fault, the array at fault stands out instead of what is new.
    if (model.reaches.length > 0) blocks = blocks.map((block) => ({ ...block, added: 0 }));
    const placed = drawLane(scene, { ...lane, blocks }, reaches, x, width);
    return placed.map((each) => ({ ...each, context, lane }));
  });
  scene.rect({ ...outer, height: scene.bottom - top }, { stroke: "rule", radius: 6 });
  scene.bottom += 6;
  return tiles;
}

function legendOf(model: MapModel, tiles: PlacedTile[]): LegendEntry[] {
  const live = tiles.flatMap(({ tile }) => (tile.block?.state === "live" ? [tile.block] : []));
  const added = live.some((block) => block.added > 0);
  const older = added && live.some((block) => block.added === 0);
  return [
    ...(model.reaches.length > 0 ? REACH_LEGEND : []),
    ...(added ? [swatch(`+ new in cell ${model.changedBy}`, { fill: "blue" })] : []),
    ...(older ? [swatch("older", { fill: "paleBlue", stroke: "blue" })] : []),
    ...TILE_LEGEND.flatMap(([shows, entry]) => (tiles.some(({ tile }) => shows(tile)) ? [entry] : [])),
  ];
}

export function drawMap(model: MapModel, width: number = WIDTH): DrawnMap {
  const simulated = model.devices.some((device) => device.simulated);
  const details = model.reaches.length > 0 ? "" : changeSummary(model);
  const scene = startScene("Memory map", details, { width, simulated });
  for (const reach of model.reaches) drawAlert(scene, reach);
  for (const device of model.devices) drawDevice(scene, device, model);

  const lanes = model.contexts.flatMap((context) => context.lanes);
  const crowded = lanes.filter((lane) => lane.blocks.length > TILES.least).length;
  const limit = Math.max(TILES.least, Math.min(TILES.most, Math.floor(TILES.all / crowded)));
  const tiles = model.contexts.flatMap((context) => drawContext(scene, context, model, limit));
  if (lanes.length === 0) paragraph(scene, model.narrowed ? "Nothing matches." : NOTHING_ALLOCATED);
  if (model.omitted.count > 0) paragraph(scene, omittedSummary(model));
  return { scene: endScene(scene, legendOf(model, tiles)), tiles };
}
