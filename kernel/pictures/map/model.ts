// The map as data. Its bounded form is stored in notebooks for the extension to draw, hence the version.
import { sumOf } from "../../support/lists.ts";
import type { ContextSummary, DeviceUsage, MemoryKind, Moment, Overrun, Roll } from "../models.ts";

export const MAP_MEDIA_TYPE = "application/vnd.warpbook.map+json";

/** One allocation, or several neighbours merged. */
export interface Block {
  /** What merged allocations' names share, such as `tiles[…]`; empty if nothing. */
  name: string;
  kind: MemoryKind;
  /** A `window` is where kernels see mapped host memory. */
  state: "live" | "idle" | "released" | "window";
  start: number;
  end: number;
  bytes: number;
  count: number;
  /** How many of them the highlighted cell made. */
  added: number;
  firstCell?: number;
  lastCell?: number;
  line?: number;
  type?: string;
  pool?: string;
  /** Shared by mapped host memory and its window. */
  link?: number;
  /** It goes when the running cell ends. */
  leaving?: boolean;
}

export interface Total {
  count: number;
  bytes: number;
}

/** An address space. CUDA arrays have none, and are laid end to end. */
export type Space = "device" | "host" | "arrays";

export interface Lane extends Total {
  space: Space;
  blocks: Block[];
}

export interface MapContext extends ContextSummary {
  lanes: Lane[];
}

export interface MapDevice extends DeviceUsage {
  /** All that the allocations take. Maps without `accounts` have only this. */
  ownBytes: number;
}

export interface Reach extends Overrun {
  victims: Roll;
}

export interface MapModel {
  version: 1;
  devices: MapDevice[];
  contexts: MapContext[];
  /** Contexts that there was no room for. */
  omitted: Total;
  changedBy?: number;
  added: Roll;
  released: Roll;
  reaches: Reach[];
  leaving?: Roll;
  moment?: Moment;
  cellIds?: Record<number, string>;
  /** If a filter or a zoom has left allocations out: how many it `found`, and `of` how many. */
  narrowed?: { filter: string; zoomed: boolean; found: number; of: number };
  /** It was narrowed from merged blocks, which may hide matches. */
  unsure?: boolean;
}

export function lanesOf(model: Pick<MapModel, "contexts">): Lane[] {
  return model.contexts.flatMap((context) => context.lanes);
}

export function countAllocations(model: Pick<MapModel, "contexts">): number {
  return sumOf(lanesOf(model), ({ count }) => count);
}

/** Whether a block is memory held in this lane, rather than a trace or a view of memory. */
export function isHeld(block: Block): boolean {
  return block.state === "live" || block.state === "idle";
}

export function totalOf(blocks: Block[]): Total {
  const held = blocks.filter(isHeld);
  return { count: sumOf(held, ({ count }) => count), bytes: sumOf(held, ({ bytes }) => bytes) };
}

/** The parts of an overrun that lie before its array and after it. */
export function strays({ from, to, arrayStart, arrayEnd }: Overrun): [start: number, end: number][] {
  const sides: [number, number][] = [
    [from, Math.min(to, arrayStart)],
    [Math.max(from, arrayEnd), to],
  ];
  return sides.filter(([start, end]) => start < end);
}

export function isSource(block: Block, overrun: Overrun): boolean {
  return block.state !== "released" && block.start <= overrun.arrayStart && overrun.arrayStart < block.end;
}

export function endOfData(block: Block): number {
  return block.count > 1 ? block.end : block.start + block.bytes;
}

/** Whether the overrun reaches a block's elements; its padding does not count. */
export function isVictim(block: Block, overrun: Overrun): boolean {
  if (block.state === "released" || block.state === "idle") return false;
  return strays(overrun).some(([from, to]) => from < endOfData(block) && block.start < to);
}
