// Which thread touches which element: a warp's threads above, the memory that they touch below.
import {
  axisLabels,
  endScene,
  headline,
  type LegendEntry,
  MARGIN,
  paragraph,
  SMALL,
  startScene,
  WIDTH,
} from "../frame.ts";
import type { AccessPattern, AccessSite } from "../models.ts";
import type { Colour } from "../palette.ts";
import type { Scene } from "../scene.ts";
import { banksOf, firstTouches, NO_ACCESSES, sitesOf, titleOf, WARP } from "./words.ts";

const SECTOR_BYTES = 32;
const MAX_SITES = 8;
const LEFT = 90;
const SPAN = WIDTH - MARGIN - LEFT;
const PITCH = SPAN / WARP;
const CELL_HEIGHT = 14;
const IN_CELL = { size: 8.5, anchor: "middle" } as const;

const LOOKS: Record<AccessSite["access"], { colour: Colour; pale: Colour }> = {
  read: { colour: "blue", pale: "paleBlue" },
  write: { colour: "green", pale: "paleGreen" },
  atomic: { colour: "purple", pale: "palePurple" },
};

/** Draws only the sectors that are touched, with a space where some are skipped. Returns elements' places. */
function drawSectors(scene: Scene, site: AccessSite, elements: number[], y: number): Map<number, number> {
  const perSector = Math.max(1, Math.floor(SECTOR_BYTES / site.elementBytes));
  const sectors = [...new Set(elements.map((element) => Math.floor(element / perSector)))].sort(
    (a, b) => a - b,
  );
  const skips = sectors.map((sector, index) => index > 0 && sector > sectors[index - 1] + 1);
  const skipWidth = 7;
  const width = Math.min(
    (SPAN - skipWidth * skips.filter(Boolean).length) / sectors.length,
    PITCH * perSector,
  );
  const cell = (width - 2) / perSector;
  const places = new Map<number, number>();
  let x = LEFT;
  for (const [index, sector] of sectors.entries()) {
    if (skips[index]) {
      scene.dot([x + skipWidth / 2 - 1, y + CELL_HEIGHT / 2], 1.1, { fill: "muted" });
      x += skipWidth;
    }
    const box = { x, y, width: width - 2, height: CELL_HEIGHT };
    scene.rect(box, { fill: "shade", radius: 2 });
    for (let slot = 0; slot < perSector; slot++) {
      const element = sector * perSector + slot;
      if (!elements.includes(element)) continue;
      const used = { ...box, x: x + slot * cell, width: Math.max(1.5, cell > 5 ? cell - 1 : cell) };
      scene.rect(used, { fill: LOOKS[site.access].colour });
      places.set(element, used.x + used.width / 2);
    }
    x += width;
  }
  return places;
}

/** Draws the 32 banks, each with its number of elements where that is more than one. Returns elements' places. */
function drawBanks(scene: Scene, site: AccessSite, banks: number[][], y: number): Map<number, number> {
  const places = new Map<number, number>();
  for (const [bank, elements] of banks.entries()) {
    const box = { x: LEFT + bank * PITCH, y, width: PITCH - 2, height: CELL_HEIGHT };
    const middle = box.x + box.width / 2;
    const conflict = elements.length > 1;
    scene.rect(box, {
      fill: conflict ? "fault" : elements.length > 0 ? LOOKS[site.access].colour : "shade",
      radius: 2,
    });
    if (conflict)
      scene.text(middle, y + 10.2, `×${elements.length}`, { ...IN_CELL, bold: true, colour: "paper" });
    for (const element of elements) places.set(element, middle);
  }
  return places;
}

function drawSite(scene: Scene, site: AccessSite): void {
  const touches = firstTouches(site);
  const { colour, pale } = LOOKS[site.access];
  const width = WIDTH - 2 * MARGIN;
  scene.horizontal(MARGIN, MARGIN + width, scene.bottom + 2, { stroke: "rule" });
  headline(scene, { x: MARGIN, y: scene.bottom + 21, width }, titleOf(site));
  scene.bottom += 26;
  if (site.source) {
    scene.text(MARGIN, scene.bottom + 11, site.source.trim(), { ...SMALL, maxWidth: width });
    scene.bottom += 17;
  }
  const top = scene.bottom + 4;
  const floor = top + CELL_HEIGHT + 36;
  const banks = banksOf(site);
  const elements = touches.map(([, element]) => element);
  const places = banks ? drawBanks(scene, site, banks, floor) : drawSectors(scene, site, elements, floor);
  const base = touches[0][0] - (touches[0][0] % WARP);
  for (let lane = 0; lane < WARP; lane++) {
    const touch = touches.find(([thread]) => thread === base + lane);
    const box = { x: LEFT + lane * PITCH, y: top, width: PITCH - 2, height: CELL_HEIGHT };
    const middle = box.x + box.width / 2;
    scene.rect(box, touch ? { fill: pale, radius: 7 } : { stroke: "rule", radius: 7 });
    scene.text(middle, top + 10.2, String(base + lane), { ...IN_CELL, colour: touch ? "ink" : "faint" });
    if (!touch) continue;
    scene.line({ stroke: colour }, [middle, top + CELL_HEIGHT], [places.get(touch[1]) as number, floor]);
  }
  scene.text(MARGIN, top + 11, "thread", SMALL);
  scene.text(MARGIN, floor + 11, banks ? "banks" : "memory", SMALL);
  scene.text(MARGIN, floor + CELL_HEIGHT + 12, "element", SMALL);
  const labels = [...places].map(([element, x]): [number, string] => [x, String(element)]);
  axisLabels(scene, floor + CELL_HEIGHT + 12, labels, { ...SMALL, size: 9 });
  scene.bottom = floor + CELL_HEIGHT + 20;
}

const LEGEND: LegendEntry[] = [
  { label: "unused part of a 32-byte sector, or idle bank", sample: [{ fill: "shade" }] },
  {
    label: "untouched sectors, left out",
    sample: (scene, box) =>
      scene.dot([box.x + box.width - 4, box.y + box.height / 2], 1.1, { fill: "muted" }),
  },
];

export function drawAccess(pattern: AccessPattern): Scene {
  const scene = startScene(pattern.kernel, "the first access of one warp, at each line", { simulated: true });
  const sites = sitesOf(pattern);
  for (const site of sites.slice(0, MAX_SITES)) drawSite(scene, site);
  if (sites.length === 0) paragraph(scene, NO_ACCESSES);
  if (sites.length > MAX_SITES) paragraph(scene, `The text form has ${sites.length - MAX_SITES} more.`);
  return endScene(scene, sites.length > 0 ? LEGEND : []);
}
