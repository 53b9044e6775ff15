// The memory that launches are run again in. Arrays lie far apart there, so that an address tells which array it was
// meant for, even when it is out of bounds.
import { alignUp } from "../../ptx/index.ts";
import { formatBytes } from "../../support/format.ts";
import { once } from "../../support/once.ts";
import { CONTROL } from "../engine/layout.ts";
import {
  addressOf,
  DeviceMemory,
  EDGE_PAGE,
  MEMORY_END,
  MEMORY_START,
  offsetOf,
  PAGE_BYTES,
  PAGE_TABLE,
} from "../engine/memory.ts";
import { Machine } from "../engine/run/machine.ts";
import { returnToSystem } from "../memory/pages.ts";
import { CAPACITY_BYTES } from "../memory/space.ts";

/** Arrays keep their place within this many bytes, which is the most that a kernel can rely on. */
const ALIGNMENT = 512n;
/** What the simulator adds lies from here on: the device heap, and the variables that nobody has values for. */
const OWN_START = MEMORY_END - 256 * 2 ** 20;
/** The largest that Linux has. */
const SYSTEM_PAGE_BYTES = 65536;
const NO_BYTES = new Uint8Array(PAGE_BYTES);

/** Part of memory, and what it holds when the launch starts. */
export interface Contents {
  address: bigint;
  bytes: Uint8Array;
}

export interface Part {
  start: number;
  end: number;
  /** Zeros if absent. */
  bytes?: Uint8Array;
}

/** Refuses more than a launch can be run again with. */
export function requireRoom(sizes: readonly number[]): number {
  const needed = sizes.reduce((sum, bytes) => sum + alignUp(bytes, PAGE_BYTES) + 2 * PAGE_BYTES, 0);
  if (needed <= CAPACITY_BYTES) return needed;
  throw new RangeError(
    `The launch's arrays take ${formatBytes(needed)}, and the simulator has ${formatBytes(CAPACITY_BYTES)}\n  Debug a smaller case.`,
  );
}

/** A new address for each of these. */
export function placeApart(all: readonly Contents[]): bigint[] {
  const spare = OWN_START - MEMORY_START - requireRoom(all.map(({ bytes }) => bytes.length));
  const gap = Math.floor(spare / (all.length + 1) / PAGE_BYTES) * PAGE_BYTES;
  let end = MEMORY_START;
  return all.map(({ address, bytes }) => {
    const start = end + gap;
    end = start + alignUp(bytes.length, PAGE_BYTES) + 2 * PAGE_BYTES;
    return addressOf(start) + (address % ALIGNMENT);
  });
}

/** One for the process, which holds one launch's arrays at a time. */
const machine = once(() => new Machine(new DeviceMemory()));
let occupant: object | undefined;

/** The pages of `kept`, which are in address order, stay with the process: getting them again takes longer than a short launch. */
function evict(ticket: object | undefined, kept: readonly Part[] = []): void {
  if (!ticket || ticket !== occupant) return;
  const { memory } = machine();
  memory.clear(PAGE_TABLE + MEMORY_START / PAGE_BYTES, (MEMORY_END - MEMORY_START) / PAGE_BYTES);
  let from = MEMORY_START;
  for (const { start, end } of [...kept, { start: MEMORY_END, end: MEMORY_END }]) {
    const to = start - (start % SYSTEM_PAGE_BYTES);
    if (from < to) returnToSystem(memory.bytes.subarray(from, to));
    from = alignUp(end, SYSTEM_PAGE_BYTES);
  }
  occupant = undefined;
}

const collected = new FinalizationRegistry<object>((ticket) => evict(ticket));

/** One launch's use of that memory. */
export class Workbench {
  readonly machine: Machine = machine();
  /** In address order. */
  private readonly parts: Part[];
  private readonly ticket = {};
  /** Where its next allocation will start. */
  ownEnd: number = OWN_START;

  constructor(contents: readonly Contents[]) {
    this.parts = contents.map(({ address, bytes }) => {
      const start = offsetOf(address);
      return { start, end: start + bytes.length, bytes };
    });
    collected.register(this, this.ticket);
  }

  /** False if memory has been another launch's since `occupy` or `reset`. */
  get occupied(): boolean {
    return occupant === this.ticket;
  }

  occupy(): void {
    if (!this.occupied) evict(occupant, this.parts);
    occupant = this.ticket;
  }

  /** Gives memory the values that the launch starts with. */
  reset(): void {
    const { memory } = this.machine;
    this.occupy();
    for (const part of this.parts) {
      const { start, end, bytes } = part;
      this.open(part);
      for (const margin of this.marginsOf(part)) margin.fill(0);
      if (bytes) memory.bytes.set(bytes, start);
      else memory.clear(start, end - start);
    }
  }

  /** So that a kernel that reads the clock does the same each time. */
  resetClock(): void {
    this.machine.memory.view.setBigUint64(CONTROL.clock, 0n, true);
  }

  /** More memory, which holds zeros after each `reset`. */
  allocate(bytes: number): Part {
    const part = { start: this.ownEnd, end: this.ownEnd + bytes };
    if (part.end > MEMORY_END) throw new RangeError("The kernel's variables do not fit the simulator");
    this.adopt(part);
    this.open(part);
    for (const margin of this.marginsOf(part)) margin.fill(0);
    return part;
  }

  /** Takes on what `allocate` gave on another workbench, when that had the same `ownEnd`. */
  adopt(part: Part): void {
    this.ownEnd = alignUp(part.end, PAGE_BYTES) + PAGE_BYTES;
    this.parts.push(part);
  }

  partAt(offset: number): Part | undefined {
    const { parts } = this;
    let [low, high] = [0, parts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (parts[middle].start <= offset) low = middle + 1;
      else high = middle;
    }
    return low > 0 && offset < parts[low - 1].end ? parts[low - 1] : undefined;
  }

  /** Whether code without guards has written just outside an array, where no missing page stops it. */
  get overrun(): boolean {
    return this.parts.some((part) =>
      this.marginsOf(part).some(
        (margin) => Buffer.compare(margin, NO_BYTES.subarray(0, margin.length)) !== 0,
      ),
    );
  }

  release(): void {
    evict(this.ticket);
  }

  private open({ start, end }: Part): void {
    const { memory } = this.machine;
    memory.setAccessible(start, end - start, true);
    for (const edge of [start, end])
      if (edge % PAGE_BYTES !== 0) memory.bytes[PAGE_TABLE + Math.floor(edge / PAGE_BYTES)] = EDGE_PAGE;
  }

  private marginsOf({ start, end }: Part): Uint8Array[] {
    const { bytes } = this.machine.memory;
    return [
      bytes.subarray(start - (start % PAGE_BYTES), start),
      bytes.subarray(end, alignUp(end, PAGE_BYTES)),
    ];
  }
}
