// The driver's blocks and what pins them: a bounded summary, and its part of the map.
import type { DriverBlock, Placed } from "../../support/driver-blocks.ts";
import { formatBytes, plural, stemOf } from "../../support/format.ts";
import { groupBy, sumOf } from "../../support/lists.ts";
import { BODY, headline, MARGIN, paragraph, SMALL } from "../frame.ts";
import { SHARE_PAINT } from "../memory-style.ts";
import type { BlockUsage, KeptBlock } from "../models.ts";
import type { Box, Scene } from "../scene.ts";
import { textWidth } from "../text.ts";
import { rollOf } from "./roll.ts";
import { blockUsageDetails, keeperSummaries, listed } from "./words.ts";

const MOST = { drawn: 12, keepers: 3 };
/** A block's parts in use are kept to this fraction of it. */
const SLOTS = 128;
const TILE = { least: 120, gap: 10, bar: 18, height: 58 };

export interface Pin extends Placed {
  name: string;
  /** One of Warpbook's buffers, which no cell can release. */
  own: boolean;
  /** A pool's block, which stays when its array is released. */
  pooled: boolean;
}

function usedParts({ address, bytes, pinnedBy }: DriverBlock<Pin>): KeptBlock["used"] {
  const parts: KeptBlock["used"] = [];
  for (const pin of pinnedBy) {
    const from = Math.floor((SLOTS * (pin.address - address)) / bytes) / SLOTS;
    const to = Math.ceil((SLOTS * (pin.address + pin.bytes - address)) / bytes) / SLOTS;
    const last = parts.at(-1);
    if (last && from <= last[1]) last[1] = to;
    else parts.push([from, to]);
  }
  return parts;
}

export function blockUsageOf(all: DriverBlock<Pin>[]): BlockUsage {
  const blocks = all.filter(({ pinnedBy }) => !pinnedBy.every(({ own }) => own));
  const stranding = blocks.filter(({ strandedBytes }) => strandedBytes > 0);
  const strandedIn = (group: DriverBlock[]): number => sumOf(group, ({ strandedBytes }) => strandedBytes);
  const namesIn = ({ pinnedBy }: DriverBlock<Pin>): string =>
    [...new Set(pinnedBy.map(({ name }) => stemOf(name)))].sort().join();
  const releasable = stranding.filter(
    ({ bytes, strandedBytes, pinnedBy }) =>
      2 * strandedBytes >= bytes && !pinnedBy.some(({ own, pooled }) => own || pooled),
  );
  const keepers = [...groupBy(releasable, namesIn).values()].sort((a, b) => strandedIn(b) - strandedIn(a));
  const bytesIn = (group: DriverBlock[]): number => sumOf(group, ({ bytes }) => bytes);
  return {
    count: blocks.length,
    bytes: bytesIn(blocks),
    emptiest: stranding
      .toSorted((a, b) => b.strandedBytes - a.strandedBytes)
      .slice(0, MOST.drawn)
      .sort((a, b) => a.address - b.address)
      .map((block) => ({ ...block, pinnedBy: rollOf(block.pinnedBy), used: usedParts(block) })),
    keepers: keepers.slice(0, MOST.keepers).map((group) => ({
      pinnedBy: rollOf(group.flatMap(({ pinnedBy }) => pinnedBy)),
      blocks: group.length,
      bytes: bytesIn(group),
    })),
  };
}

export interface PlacedBlock {
  block: KeptBlock;
  bar: Box;
}

export function drawDriverBlocks(scene: Scene, usage: BlockUsage): PlacedBlock[] {
  const width = scene.width - 2 * MARGIN;
  headline(
    scene,
    { x: MARGIN, y: scene.bottom + 12, width },
    ["Driver blocks", blockUsageDetails(usage)],
    BODY,
  );
  const across = Math.min(6, Math.floor((width + TILE.gap) / (TILE.least + TILE.gap)));
  const pitch = (width + TILE.gap) / across;
  const top = scene.bottom + 36;
  const placed = usage.emptiest.map((block, index) => {
    const [x, y] = [MARGIN + pitch * (index % across), top + TILE.height * Math.floor(index / across)];
    const bar = { x, y, width: pitch - TILE.gap, height: TILE.bar };
    scene.rect(bar, SHARE_PAINT.stranded);
    for (const [from, to] of block.used) {
      const part = { x: x + from * bar.width, width: Math.max(2.5, (to - from) * bar.width) };
      scene.rect({ ...bar, ...part }, SHARE_PAINT.held);
    }
    const names = listed(block.pinnedBy);
    const fits = block.pinnedBy.count === 1 || textWidth(names, SMALL) <= bar.width;
    scene.text(x, y - 5, fits ? names : plural(block.pinnedBy.count, "array"), {
      ...SMALL,
      colour: "ink",
      maxWidth: bar.width,
    });
    const stranded = `${formatBytes(block.strandedBytes)} stranded`;
    scene.text(x, y + TILE.bar + 13, stranded, { ...SMALL, maxWidth: bar.width });
    return { block, bar };
  });
  scene.bottom = top + TILE.height * Math.ceil(placed.length / across) - 20;
  for (const line of keeperSummaries(usage)) paragraph(scene, line, BODY);
  scene.bottom += 8;
  return placed;
}
