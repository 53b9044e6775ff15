import { sumOf } from "../../support/lists.ts";
import type { Allocation, ContextSummary, MemoryKind, MemoryState, Overrun } from "../models.ts";
import { shorten } from "../text.ts";
import { condense } from "./condense.ts";
import {
  type Block,
  isSource,
  isVictim,
  type Lane,
  type MapContext,
  type MapModel,
  type Reach,
  type Roll,
  type Space,
  totalOf,
} from "./model.ts";

/** Lanes in a whole map. A context without any counts as one. */
const MAX_LANES = 9;
const MAX_OVERRUNS = 3;
/** Blocks in a whole map: what the extension can zoom into. */
const MAX_BLOCKS = 400;
const MAX_NAME = 48;

const SPACE_OF: Record<MemoryKind, Space> = {
  device: "device",
  managed: "device",
  array: "arrays",
  pinned: "host",
  registered: "host",
};

type Spaces = Record<Space, Block[]>;

function toBlock(allocation: Allocation, state: Block["state"], start: number, added = false): Block {
  const { name, kind, bytes, reserved, cell, line, type, pool } = allocation;
  return {
    name: shorten(name, MAX_NAME),
    kind,
    state,
    start,
    end: start + Math.max(reserved, bytes),
    bytes,
    count: 1,
    added: Number(added),
    firstCell: cell,
    lastCell: cell,
    line,
    type: type && shorten(type, MAX_NAME),
    pool: pool && shorten(pool, MAX_NAME),
    link: undefined,
  };
}

function isNew(allocation: Allocation, state: MemoryState): boolean {
  return state.changedBy !== undefined && allocation.cell === state.changedBy && !allocation.idle;
}

/** Every context's blocks, by address space, in no order yet. */
function gather(state: MemoryState): Map<number, Spaces> {
  const byContext = new Map(
    state.contexts.map(({ id }) => [id, { device: [], host: [], arrays: [] } as Spaces]),
  );
  let links = 0;
  for (const allocation of state.allocations) {
    const spaces = byContext.get(allocation.context);
    if (!spaces || allocation.bytes === 0) continue;
    const space = SPACE_OF[allocation.kind];
    const start = space === "arrays" ? (spaces.arrays.at(-1)?.end ?? 0) : allocation.address;
    const block = toBlock(allocation, allocation.idle ? "idle" : "live", start, isNew(allocation, state));
    spaces[space].push(block);
    if (allocation.deviceAddress === undefined) continue;
    block.link = ++links;
    spaces.device.push({ ...toBlock(allocation, "window", allocation.deviceAddress), link: links });
  }
  for (const allocation of state.released) {
    if (allocation.kind === "array" || allocation.bytes === 0) continue;
    const block = toBlock(allocation, "released", allocation.address);
    byContext.get(allocation.context)?.[SPACE_OF[allocation.kind]].push(block);
  }
  return byContext;
}

/** In address order, without the released blocks whose place has been taken again. */
function arrange(blocks: Block[]): Block[] {
  const kept: Block[] = [];
  for (const block of blocks.sort((a, b) => a.start - b.start)) {
    const last = kept.at(-1);
    const overlaps = last !== undefined && block.start < last.end;
    if (overlaps && block.state === "released") continue;
    if (overlaps && last.state === "released") kept.pop();
    kept.push(block);
  }
  return kept;
}

function rollOf(items: { name: string; bytes: number }[]): Roll {
  return {
    count: items.length,
    bytes: sumOf(items, ({ bytes }) => bytes),
    names: items.slice(0, 4).map((item) => shorten(item.name, 24)),
  };
}

function reachOf(overrun: Overrun, blocks: Block[]): Reach {
  const source = blocks.find((block) => isSource(block, overrun));
  const partial = source !== undefined && overrun.arrayEnd - overrun.arrayStart < source.bytes;
  const victims = blocks
    .filter((block) => isVictim(block, overrun))
    .map((block) =>
      block === source ? { ...block, name: `the rest of ${block.name || "that array"}` } : block,
    );
  const array = (partial ? "a subarray of " : "") + shorten(overrun.array, MAX_NAME);
  return { ...overrun, kernel: shorten(overrun.kernel, MAX_NAME), array, victims: rollOf(victims) };
}

function bytesOf(context: MapContext): number {
  return sumOf(context.lanes, ({ bytes }) => bytes);
}

/** The contexts to draw, in their own order: that of a fault, the current one, then the fullest. */
function chooseContexts(contexts: MapContext[], state: MemoryState): MapContext[] {
  const faulted = ({ lanes }: MapContext): boolean =>
    state.overruns.some((overrun) => lanes.some((lane) => lane.blocks.some((b) => isSource(b, overrun))));
  const rank = (context: MapContext): number => 2 * Number(faulted(context)) + Number(context.current);
  const ranked = contexts.toSorted((a, b) => rank(b) - rank(a) || bytesOf(b) - bytesOf(a));
  let room = MAX_LANES;
  const fitting = ranked.filter(({ lanes }) => {
    room -= Math.max(1, lanes.length);
    return room >= 0;
  });
  return fitting.sort((a, b) => a.id - b.id);
}

function withLanes(context: ContextSummary, spaces: Spaces): MapContext {
  const lanes = Object.entries(spaces)
    .filter(([, blocks]) => blocks.length > 0)
    .map(([space, blocks]) => ({ space: space as Space, ...totalOf(blocks), blocks: arrange(blocks) }));
  return { ...context, name: shorten(context.name, MAX_NAME), lanes };
}

/** What a device's memory holds for us. Managed memory is left out: it may be on the host. */
function ownBytes(state: MemoryState, ordinal: number): number {
  const contexts = new Set(state.contexts.filter(({ device }) => device === ordinal).map(({ id }) => id));
  const isOwn = ({ kind, context }: Allocation): boolean =>
    (kind === "device" || kind === "array") && contexts.has(context);
  return sumOf(state.allocations.filter(isOwn), ({ reserved }) => reserved);
}

/** A map of bounded size, however much is allocated. It takes one sort and a few passes. */
export function buildMap(state: MemoryState): MapModel {
  const spaces = gather(state);
  const all = state.contexts.map((context) => withLanes(context, spaces.get(context.id) as Spaces));
  const contexts = chooseContexts(all, state);
  const lanes: Lane[] = contexts.flatMap((context) => context.lanes);
  const addressable = lanes.filter((lane) => lane.space === "device").flatMap((lane) => lane.blocks);
  const reaches = state.overruns.slice(0, MAX_OVERRUNS).map((overrun) => reachOf(overrun, addressable));
  const limit = Math.floor(MAX_BLOCKS / lanes.length);
  for (const lane of lanes) lane.blocks = condense(lane.blocks, { limit, least: limit }, reaches);
  const omitted = all.filter((context) => !contexts.includes(context));
  return {
    version: 1,
    devices: state.devices.map((device) => ({ ...device, ownBytes: ownBytes(state, device.ordinal) })),
    contexts,
    omitted: { count: omitted.length, bytes: sumOf(omitted, bytesOf) },
    changedBy: state.changedBy,
    added: rollOf(state.allocations.filter((allocation) => isNew(allocation, state))),
    released: rollOf(state.released),
    reaches,
  };
}
