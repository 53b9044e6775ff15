import type { Place, Queue, Resource } from "../../ledger/index.ts";
import type { CheckedKernel } from "../checks/kernel.ts";
import { Geometry } from "../launch/geometry.ts";
import type { Reference } from "../launch/parameters.ts";
import type { Region } from "../memory/region.ts";

/** Rows of bytes that are read or written. `start` counts from the allocation's; in a module it is an address. */
export interface Span {
  resource: Resource;
  start: number;
  rowBytes: number;
  rows: number;
  pitch: number;
  writes: boolean;
}

/** Where C++ code made a call. */
export interface CallSite {
  /** ` at line 41`. */
  readonly at: string;
  readonly quote: string[];
}

/** What a launch was given for one of its pointers. */
export interface Argument {
  resource: Resource;
  /** The pointer's place in the parameters. */
  offset: number;
  writable: boolean;
  /** As a span's. */
  start: number;
  /** How far the array goes on from there. A bare pointer does not say. */
  bytes: number | undefined;
}

const NONE: readonly never[] = [];

/** A checked launch, a copy, a fill, or an access by the host. They are reused, so that a launch allocates nothing. */
export class Operation implements Place {
  kind: "kernel" | "copy" | "fill" | "host" = "host";
  /** The host has none. */
  queue: Queue | undefined = undefined;
  ticket = 0;
  /** Rises with each operation of a session. */
  sequence = 0;
  cell = 0;
  line = 0;
  site: CallSite | undefined = undefined;
  /** Something refers to it, so it is not reused. */
  kept = false;

  /** What all but a launch reach. */
  spans: readonly Span[] = NONE;

  kernel: CheckedKernel | undefined = undefined;
  /** The number that its faults carry. */
  launch = 0;
  readonly geometry = new Geometry();
  /** The arguments, and perhaps more after them. */
  words = new Int32Array(0);
  references: readonly Reference[] = NONE;
  /** What each of `references` held at the time. */
  readonly resources: (Resource | undefined)[] = [];
  readonly regions: (Region | undefined)[] = [];

  get finished(): boolean {
    return this.queue === undefined || this.ticket <= this.queue.completed;
  }

  setSpans(kind: "copy" | "fill" | "host", spans: readonly Span[]): this {
    this.kind = kind;
    this.spans = spans;
    this.kernel = undefined;
    this.references = NONE;
    return this;
  }

  setLaunch(
    kernel: CheckedKernel,
    launch: number,
    geometry: Geometry,
    words: Int32Array,
    references: readonly Reference[],
  ): this {
    this.kind = "kernel";
    this.spans = NONE;
    this.kernel = kernel;
    this.launch = launch;
    this.geometry.copy(geometry);
    const count = (kernel.entry.signature.parameterBytes + 3) >> 2;
    if (this.words.length < count) this.words = new Int32Array(count);
    for (let index = 0; index < count; index++) this.words[index] = words[index];
    this.references = references;
    for (let index = 0; index < references.length; index++) {
      const { region, resource } = references[index];
      this.resources[index] = region === undefined ? resource : region.resource;
      this.regions[index] = region;
    }
    return this;
  }

  /** Becomes a replay of one that a graph recorded. */
  setReplay(recorded: Operation): this {
    const { kind, kernel, launch, geometry, words, references, resources, regions, spans } = recorded;
    if (kind !== "kernel") return this.setSpans(kind, spans);
    this.setLaunch(kernel as CheckedKernel, launch, geometry, words, references);
    for (let index = 0; index < references.length; index++) {
      this.resources[index] = resources[index];
      this.regions[index] = regions[index];
    }
    return this;
  }

  /** 0 if it is not given the resource, 1 if it can only read it, and 2 if it may write it. */
  useOf(resource: Resource): number {
    let use = 0;
    for (const span of this.spans) if (span.resource === resource) use = Math.max(use, span.writes ? 2 : 1);
    for (let index = 0; index < this.references.length; index++)
      if (this.resources[index] === resource) use = Math.max(use, this.references[index].writable ? 2 : 1);
    return use;
  }

  /** Whether they are given one allocation, and either may write it. */
  sharesWith(other: Operation): boolean {
    for (const { resource, writes } of this.spans) if (other.useOf(resource) > (writes ? 0 : 1)) return true;
    for (let index = 0; index < this.references.length; index++) {
      const resource = this.resources[index];
      if (resource !== undefined && other.useOf(resource) > (this.references[index].writable ? 0 : 1))
        return true;
    }
    return false;
  }

  /** A launch's pointers into memory. */
  get arguments(): Argument[] {
    return this.references.flatMap(({ offset, writable }, index) => {
      const [resource, region] = [this.resources[index], this.regions[index]];
      if (!resource || (resource.address === 0n && resource.kind !== "module")) return [];
      const address = (this.words[offset / 4 + 1] >>> 0) * 2 ** 32 + (this.words[offset / 4] >>> 0);
      const bytes = region && Number(region.address) + region.layout.extent - address;
      return { resource, offset, writable, start: address - Number(resource.address), bytes };
    });
  }
}

export function run(resource: Resource, start: number, bytes: number, writes: boolean): Span {
  return { resource, start, rowBytes: bytes, rows: 1, pitch: bytes, writes };
}

export function spanOf({ resource, layout, offset, symbol, address }: Region, writes: boolean): Span {
  const start = symbol === undefined ? offset : Number(address);
  const { padded, rowBytes, rows, pitch, byteLength } = layout;
  return padded
    ? { resource, start, rowBytes, rows, pitch, writes }
    : run(resource, start, byteLength, writes);
}

export function endOf({ start, rowBytes, rows, pitch }: Span): number {
  return start + (rows - 1) * pitch + rowBytes;
}

/** The first byte that two spans both have. */
export function firstCommon(one: Span, other: Span): number | undefined {
  if (one.resource !== other.resource || one.start >= endOf(other) || other.start >= endOf(one))
    return undefined;
  for (let row = 0; row < one.rows; row++) {
    const from = one.start + row * one.pitch;
    const next = Math.max(0, Math.floor((from - other.start - other.rowBytes) / other.pitch) + 1);
    const at = Math.max(from, other.start + next * other.pitch);
    if (next < other.rows && at < from + one.rowBytes) return at;
  }
  return undefined;
}
