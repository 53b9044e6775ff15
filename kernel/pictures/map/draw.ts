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
import { SHARE_PAINT } from "../memory-style.ts";
import type { Scene } from "../scene.ts";
import { wrap } from "../text.ts";
import { condense } from "./condense.ts";
import { drawDriverBlocks, type PlacedBlock } from "./driver-blocks.ts";
import { drawLane } from "./lane.ts";
import type { PlacedTile } from "./layout.ts";
import { type Lane, lanesOf, type MapContext, type MapDevice, type MapModel, type Reach } from "./model.ts";
import { REACH_LEGEND } from "./reach.ts";
import { gapEntry, TILE_LEGEND } from "./tiles.ts";
import {
  blocksWorthShowing,
  changeSummary,
  contextDetails,
  deviceTitle,
  emptySummary,
  momentSummary,
  omittedSummary,
  reachSummary,
  remarksOf,
  sharesOf,
} from "./words.ts";

/** Tiles in a whole map, and the bounds of one lane's share of them. */
const TILES = { all: 48, most: 32, least: 4 };
const INSET = 14;

export interface DrawnMap {
  scene: Scene;
  tiles: (PlacedTile & { context: MapContext; lane: Lane })[];
  driverBlocks: PlacedBlock[];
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

function drawDevice(scene: Scene, device: MapDevice, model: MapModel): PlacedBlock[] {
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
  const usage = blocksWorthShowing(device, model);
  return usage ? drawDriverBlocks(scene, usage) : [];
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
    // Whoever zooms in wants to get to single arrays in a few steps.
    const least = model.narrowed?.zoomed ? Math.ceil(limit / 2) : undefined;
    let blocks = condense(lane.blocks, { limit, least }, reaches);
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
  const older = added && live.some((block) => block.added === 0 && !block.leaving);
  return [
    ...(model.reaches.length > 0 ? REACH_LEGEND : []),
    ...(added ? [swatch(`+ new in cell ${model.changedBy}`, { fill: "blue" })] : []),
    ...(older ? [swatch("older", { fill: "paleBlue", stroke: "blue" })] : []),
    ...(tiles.some(({ tile }) => !tile.block) ? [gapEntry(Boolean(model.narrowed?.filter))] : []),
    ...TILE_LEGEND.flatMap(([shows, entry]) => (tiles.some(({ tile }) => shows(tile)) ? [entry] : [])),
  ];
}

export function drawMap(model: MapModel, width: number = WIDTH): DrawnMap {
  const simulated = model.devices.some((device) => device.simulated);
  const scene = startScene("Memory map", momentSummary(model), { width, simulated });
  const remarks = [model.reaches.length > 0 ? "" : changeSummary(model), ...remarksOf(model)].filter(Boolean);
  scene.bottom -= remarks.length > 0 ? 6 : 0;
  for (const remark of remarks) paragraph(scene, remark);
  scene.bottom += remarks.length > 0 ? 8 : 0;
  for (const reach of model.reaches) drawAlert(scene, reach);
  const driverBlocks = model.devices.flatMap((device) => drawDevice(scene, device, model));

  const lanes = lanesOf(model);
  const crowded = lanes.filter((lane) => lane.blocks.length > TILES.least).length;
  const share = Math.min(TILES.most, TILES.all / crowded) * Math.min(1, width / WIDTH);
  const limit = Math.max(TILES.least, Math.floor(share));
  const tiles = model.contexts.flatMap((context) => drawContext(scene, context, model, limit));
  if (lanes.length === 0) paragraph(scene, emptySummary(model));
  if (model.omitted.count > 0) paragraph(scene, omittedSummary(model));
  return { scene: endScene(scene, legendOf(model, tiles)), tiles, driverBlocks };
}
