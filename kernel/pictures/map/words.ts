// What the map says, shared by its picture, its text form and the extension's tooltips.
import { formatBytes, formatCount, plural } from "../../support/format.ts";
import { MEMORY_STYLE } from "../memory-style.ts";
import type { Overrun } from "../models.ts";
import { dotted, hex } from "../text.ts";
import type { Block, Lane, MapContext, MapDevice, MapModel, Reach, Roll, Space } from "./model.ts";

export const SPACE_TITLE: Record<Space, string> = {
  device: "Device memory",
  host: "Pinned host memory",
  arrays: "CUDA arrays",
};

export function blockTitle({ name, count, state }: Block): string {
  if (state === "idle") return count === 1 ? "idle" : `${formatCount(count)} idle`;
  if (count === 1) return name || "unnamed";
  return name === "" ? plural(count, "array") : `${formatCount(count)} × ${name}`;
}

export function cellsOf({ firstCell, lastCell }: Block): string | undefined {
  if (firstCell === undefined) return undefined;
  return firstCell === lastCell ? `cell ${firstCell}` : `cells ${firstCell}–${lastCell}`;
}

const STATE_NOTE: Record<Block["state"], string | undefined> = {
  live: undefined,
  idle: "kept for reuse",
  released: "released",
  window: "mapped from the host",
};

/** What is unusual about a block, if anything. */
export function blockNotes(block: Block): string {
  const spare = block.end - block.start - block.bytes;
  return dotted(
    block.kind !== "device" && block.state !== "window" && MEMORY_STYLE[block.kind].label,
    block.link !== undefined && block.state !== "window" && "mapped",
    block.pool,
    STATE_NOTE[block.state],
    spare > 0 && `${formatBytes(spare)} ${block.count > 1 ? "of padding and gaps" : "padding"}`,
  );
}

/** All that a program's allocations have, since it has no cells. */
export function lineOf({ line }: Block): string | undefined {
  return line === undefined ? undefined : `line ${line}`;
}

export function blockOrigin(block: Block): string {
  return [cellsOf(block), lineOf(block)].filter(Boolean).join(", ");
}

/** All that is known of a block, a line at a time. */
export function blockFacts(block: Block): string[] {
  return [
    blockTitle(block),
    dotted(block.type, formatBytes(block.bytes)),
    block.kind === "array" ? "" : `${hex(block.start)} to ${hex(block.end)}`,
    blockOrigin(block),
    blockNotes(block),
  ].filter(Boolean);
}

export function laneDetails(lane: Lane): string {
  return dotted(
    plural(lane.count, "allocation"),
    formatBytes(lane.bytes),
    lane.space !== "arrays" && lane.blocks.length > 0 && `from ${hex(lane.blocks[0].start)}`,
  );
}

export function contextDetails(context: MapContext, model: MapModel): string {
  return dotted(
    context.current && "current",
    model.devices.length > 1 && `device ${context.device}`,
    context.cell !== undefined && `from cell ${context.cell}`,
    Object.entries(context.others)
      .map(([kind, count]) => plural(count, kind))
      .join(", "),
  );
}

/** Without the word that a simulated device's name ends in: wherever this shows, a tag says so. */
export function bareName(device: { name: string }): string {
  return device.name.replace(/ \(simulated\)$/, "");
}

export function deviceTitle(device: MapDevice, model: MapModel): string {
  return model.devices.length > 1 ? `Device ${device.ordinal}: ${bareName(device)}` : bareName(device);
}

export interface Share {
  owner: "own" | "others" | "free";
  bytes: number;
  label: string;
}

/** How a device's memory is divided. "Others" are the driver, libraries and other processes. */
export function sharesOf({ ownBytes, freeBytes, totalBytes, libraries = {} }: MapDevice): Share[] {
  const own: Share = { owner: "own", bytes: ownBytes, label: `${formatBytes(ownBytes)} used here` };
  if (freeBytes === undefined) return [own];
  const others = Math.max(0, totalBytes - freeBytes - ownBytes);
  const taken = Object.entries(libraries).map(([file, bytes]) => `${formatBytes(bytes)} by ${file}`);
  const among = taken.length > 0 ? ` (${taken.join(", ")})` : " and the driver";
  return [
    own,
    { owner: "others", bytes: others, label: `${formatBytes(others)} used by others${among}` },
    { owner: "free", bytes: freeBytes, label: `${formatBytes(freeBytes)} free` },
  ];
}

function listed({ names, count }: Roll): string {
  const unique = [...new Set(names)].filter(Boolean);
  if (unique.length === 0) return plural(count, "array");
  const items = count > unique.length ? [...unique, `${formatCount(count - unique.length)} more`] : unique;
  return items.length === 1 ? items[0] : `${items.slice(0, -1).join(", ")} and ${items.at(-1)}`;
}

export function changeSummary({ changedBy, added, released }: MapModel): string {
  const changes = [
    added.count > 0 && `added ${listed(added)} (${formatBytes(added.bytes)})`,
    released.count > 0 && `released ${listed(released)} (${formatBytes(released.bytes)})`,
  ].filter(Boolean);
  return changedBy === undefined || changes.length === 0 ? "" : `Cell ${changedBy} ${changes.join("; ")}`;
}

const VERBS: Record<Overrun["access"], [did: string, wouldHave: string]> = {
  read: ["read", "read from"],
  write: ["wrote", "written into"],
  atomic: ["made atomic updates", "written into"],
};

export function reachSummary(reach: Reach): [headline: string, consequence: string] {
  const [did, wouldHave] = VERBS[reach.access];
  const distances = [
    reach.from < reach.arrayStart && `${formatBytes(reach.arrayStart - reach.from)} before the start`,
    reach.to > reach.arrayEnd && `${formatBytes(reach.to - reach.arrayEnd)} past the end`,
  ].filter(Boolean);
  const where = distances.length > 0 ? `up to ${distances.join(" and ")} of` : "outside";
  return [
    `${reach.kernel} ${did} ${where} ${reach.array}`,
    reach.victims.count > 0
      ? `Unchecked, it could have ${wouldHave} ${listed(reach.victims)}.`
      : "No other array lies within that reach.",
  ];
}

export function omittedSummary({ omitted }: MapModel): string {
  if (omitted.count === 0) return "";
  return `Not shown: ${plural(omitted.count, "more context")}, holding ${formatBytes(omitted.bytes)}.`;
}

export const NOTHING_ALLOCATED = "Nothing is allocated.";
