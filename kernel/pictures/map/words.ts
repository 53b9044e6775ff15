// What the map says, shared by its picture, its text form and the extension's tooltips.
import { DRIVER_BLOCK_BYTES } from "../../support/driver-blocks.ts";
import { formatBytes, formatCount, joined, plural } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { MEMORY_STYLE } from "../memory-style.ts";
import type { BlockUsage, KeptBlock, Moment, Overrun, Roll } from "../models.ts";
import { dotted, hex, shorten } from "../text.ts";
import {
  type Block,
  type Lane,
  lanesOf,
  type MapContext,
  type MapDevice,
  type MapModel,
  type Reach,
  type Space,
} from "./model.ts";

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

/** Whether it came, went or is about to go; a space if none of these. */
export function signOf({ state, leaving, added }: Block): string {
  if (state === "released") return "−";
  return leaving ? "~" : added > 0 ? "+" : " ";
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
export function blockTraits(block: Block): string {
  return dotted(
    block.kind !== "device" && block.state !== "window" && MEMORY_STYLE[block.kind].label,
    block.link !== undefined && block.state !== "window" && "mapped",
    block.pool,
    STATE_NOTE[block.state],
    block.leaving && "about to go",
  );
}

export function blockNotes(block: Block): string {
  const spare = block.end - block.start - block.bytes;
  return dotted(
    blockTraits(block),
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

export function laneDetails(lane: Lane, withAddress = true): string {
  return dotted(
    plural(lane.count, "allocation"),
    formatBytes(lane.bytes),
    withAddress && lane.space !== "arrays" && lane.blocks.length > 0 && `from ${hex(lane.blocks[0].start)}`,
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
  owner: "held" | "stranded" | "cached" | "own" | "others" | "free";
  bytes: number;
  label: string;
}

/** How a device's memory is divided. "Others" are what is left: the driver, libraries and other processes. */
export function sharesOf(device: MapDevice): Share[] {
  const { accounts, freeBytes, totalBytes, libraries = {} } = device;
  const share = (owner: Share["owner"], bytes: number, words: string): Share => ({
    owner,
    bytes,
    label: `${formatBytes(bytes)} ${words}`,
  });
  const ours = accounts
    ? [
        share("held", accounts.heldBytes, "held"),
        share("stranded", accounts.strandedBytes, "stranded in driver blocks"),
        share("cached", accounts.cachedBytes, "cached by pools"),
        share("own", accounts.ownBytes, "Warpbook's own"),
      ]
    : [share("held", device.ownBytes, "used here")];
  if (freeBytes !== undefined) {
    const others = Math.max(0, totalBytes - freeBytes - sumOf(ours, ({ bytes }) => bytes));
    const taken = Object.entries(libraries).map(([file, bytes]) => `${formatBytes(bytes)} by ${file}`);
    const who = device.simulated && accounts ? "the simulator" : "others and the driver";
    ours.push(
      share("others", others, `used by ${taken.length > 0 ? `others (${taken.join(", ")})` : who}`),
      share("free", freeBytes, "free"),
    );
  }
  return ours.filter(({ owner, bytes }) => bytes > 0 || owner === "held" || owner === "free");
}

export function listed({ names, count, unlisted }: Roll): string {
  const unique = [...new Set(names)].filter(Boolean);
  if (unique.length === 0) return plural(count, "array");
  const more = unlisted ?? count - unique.length;
  return joined(more > 0 ? [...unique, `${formatCount(more)} more`] : unique);
}

const withSize = (roll: Roll): string => `${listed(roll)} (${formatBytes(roll.bytes)})`;

export function changeSummary({ changedBy, added, released }: MapModel): string {
  const changes = [
    added.count > 0 && `added ${withSize(added)}`,
    released.count > 0 && `released ${withSize(released)}`,
  ].filter(Boolean);
  return changedBy === undefined || changes.length === 0 ? "" : `Cell ${changedBy} ${changes.join("; ")}`;
}

export function momentTitle({ cell, ended }: Moment): string {
  return `${ended ? "at the end of" : "during"} cell ${cell}`;
}

/** The same, with the news that nothing has changed since some earlier cell. */
export function momentSummary({ moment, changedBy }: MapModel): string {
  if (!moment) return "";
  const since = changedBy !== undefined && changedBy !== moment.cell;
  return momentTitle(moment) + (since ? `, unchanged since cell ${changedBy}` : "");
}

const MOST_STACKED = 6;

export function stackSummary({ stack }: Moment): string {
  if (stack.length === 0) return "Context stack: empty";
  const below = stack.length > MOST_STACKED ? [`${formatCount(stack.length - MOST_STACKED)} more`] : [];
  const names = stack.slice(-MOST_STACKED).map((name) => shorten(name, 32));
  return `Context stack: ${[...below, ...names].join(" → ")} (top)`;
}

/** `150 of 2,001 allocations match "tiles"`. */
export function narrowedSummary({ narrowed, unsure }: MapModel): string {
  if (!narrowed) return "";
  if (unsure) return "This saved map has some allocations only as groups, so it cannot search them all.";
  const { filter, zoomed, found, of } = narrowed;
  const count = `${formatCount(found)} of ${plural(of, "allocation")}`;
  const matching = filter && ` ${found === 1 ? "matches" : "match"} "${shorten(filter, 48)}"`;
  return count + matching + (zoomed ? " in this range" : "");
}

/** What holds for the map as a whole, a sentence each. */
export function remarksOf(model: MapModel): string[] {
  const { moment, leaving } = model;
  return [
    moment && (moment.ended || moment.stack.length > 0) ? stackSummary(moment) : "",
    leaving ? `About to go when this cell ends, unless something else holds them: ${withSize(leaving)}` : "",
    narrowedSummary(model),
  ].filter(Boolean);
}

export function emptySummary(model: MapModel): string {
  if (lanesOf(model).length > 0 || model.unsure) return "";
  return model.narrowed ? "Nothing matches." : "Nothing is allocated.";
}

/** A device's blocks, if they strand more than a few small arrays would, and nothing else is what the map is about. */
export function blocksWorthShowing(
  { accounts, driverBlocks }: MapDevice,
  model: MapModel,
): BlockUsage | undefined {
  const isAside = model.narrowed !== undefined || model.reaches.length > 0;
  const strands = (accounts?.strandedBytes ?? 0) >= 1.5 * DRIVER_BLOCK_BYTES && driverBlocks?.emptiest.length;
  return strands && !isAside ? driverBlocks : undefined;
}

export function blockUsageDetails({ count, bytes, emptiest }: BlockUsage): string {
  return dotted(
    `${plural(count, "block")}, ${formatBytes(bytes)}`,
    emptiest.length < count && `the ${emptiest.length} with the most stranded`,
  );
}

export function keeperSummaries({ keepers }: BlockUsage): string[] {
  return keepers.map(
    ({ pinnedBy, blocks, bytes }) =>
      `Releasing ${withSize(pinnedBy)} would free ${plural(blocks, "block")} (${formatBytes(bytes)}).`,
  );
}

export function keptBlockFacts({ address, bytes, strandedBytes, pinnedBy }: KeptBlock): string[] {
  return [
    `Driver block of ${formatBytes(bytes)}`,
    hex(address),
    `${formatBytes(strandedBytes)} stranded`,
    `kept by ${withSize(pinnedBy)}`,
  ];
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
