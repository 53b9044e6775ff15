import { groupBy, sumOf } from "../../support/lists.ts";
import type { Allocation, ContextSummary, MemoryKind, MemoryState, Overrun } from "../models.ts";
import { shorten } from "../text.ts";
import { MAX_NAME } from "./bound.ts";
import {
  type Block,
  isSource,
  isVictim,
  lanesOf,
  type MapContext,
  type MapModel,
  type Reach,
  type Space,
  totalOf,
} from "./model.ts";
import { rollOf } from "./roll.ts";

const MAX_OVERRUNS = 3;

const SPACE_OF: Record<MemoryKind, Space> = {
  device: "device",
  managed: "device",
  array: "arrays",
  pinned: "host",
  registered: "host",
};

type Spaces = Record<Space, Block[]>;

function toBlock(allocation: Allocation, state: Block["state"], start: number, added = false): Block {
  const { name, kind, bytes, reserved, cell, line, type, pool, leaving } = allocation;
  return {
    name,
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
    type,
    pool,
    link: undefined,
    leaving,
  };
}

function isNew(allocation: Allocation, state: MemoryState): boolean {
  return state.changedBy !== undefined && allocation.cell === state.changedBy;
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

/** Lines of a kernel that overrun one array in the same way are one overrun, as far as the farthest. */
function distinct(overruns: Overrun[]): Overrun[] {
  const alike = groupBy(overruns, (each) =>
    [each.kernel, each.access, each.arrayStart, each.arrayEnd].join(),
  );
  return [...alike.values()].map((group) => ({
    ...group[0],
    from: Math.min(...group.map(({ from }) => from)),
    to: Math.max(...group.map(({ to }) => to)),
  }));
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

function withLanes(context: ContextSummary, spaces: Spaces): MapContext {
  const lanes = Object.entries(spaces)
    .filter(([, blocks]) => blocks.length > 0)
    .map(([space, blocks]) => ({ space: space as Space, ...totalOf(blocks), blocks: arrange(blocks) }));
  return { ...context, lanes };
}

/** What a device's memory holds for us. Managed memory is left out: it may be on the host. */
function ownBytes(state: MemoryState, ordinal: number): number {
  const contexts = new Set(state.contexts.filter(({ device }) => device === ordinal).map(({ id }) => id));
  const isOwn = ({ kind, context }: Allocation): boolean =>
    (kind === "device" || kind === "array") && contexts.has(context);
  return sumOf(state.allocations.filter(isOwn), ({ reserved }) => reserved);
}

/** A pool's idle block has no name of its own. */
function named({ name, idle, pool, bytes }: Allocation): { name: string; bytes: number } {
  return { name: idle ? `block of ${pool}` : name, bytes };
}

/** A map with a block for every allocation. It takes one sort and a few passes. */
export function wholeMap(state: MemoryState): MapModel {
  const spaces = gather(state);
  const contexts = state.contexts.map((context) => withLanes(context, spaces.get(context.id) as Spaces));
  const addressable = lanesOf({ contexts }).flatMap((lane) => (lane.space === "device" ? lane.blocks : []));
  const leaving = state.allocations.filter((allocation) => allocation.leaving);
  return {
    version: 1,
    devices: state.devices.map((device) => ({ ...device, ownBytes: ownBytes(state, device.ordinal) })),
    contexts,
    omitted: { count: 0, bytes: 0 },
    changedBy: state.changedBy,
    added: rollOf(state.allocations.filter((allocation) => isNew(allocation, state)).map(named)),
    released: rollOf(state.released.map(named)),
    leaving: leaving.length > 0 ? rollOf(leaving) : undefined,
    reaches: distinct(state.overruns)
      .slice(0, MAX_OVERRUNS)
      .map((overrun) => reachOf(overrun, addressable)),
    moment: state.moment,
    cellIds: state.cellIds,
  };
}
