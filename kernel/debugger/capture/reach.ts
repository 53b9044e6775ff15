// Finds the memory that a launch can reach through pointers.

import type { Signature, ValueType } from "../../compiler/index.ts";
import type { Ledger, Resource } from "../../ledger/index.ts";
import { BYTE, Layout, type ParameterBlock, peek, Region } from "../../runtime/index.ts";
import { requireRoom } from "../../simulator/index.ts";
import type { CapturedLaunch } from "./model.ts";
import { RangeIndex } from "./range-index.ts";
import { leavesOf, typedBy } from "./types.ts";

/** Rules out nearly all ordinary data at once. */
export function couldBeAddress(word: bigint): boolean {
  return word >= 2n ** 32n && word < 2n ** 57n;
}

/** `BYTE` is what C++ code allocates, and may hold anything. */
export function mayHoldPointers({ type }: Layout): boolean {
  return type === BYTE || /^u?int64$/.test(type.name) || ("members" in type && type.bytes % 8 === 0);
}

/** All of an array that a kernel could be pointed to; nothing for other resources. */
export function wholeArray(resource: Resource): Region[] {
  const { kind, internal, address, contents, bytes } = resource;
  if (internal || address === 0n || (kind !== "device" && kind !== "pinned")) return [];
  return [new Region(resource, (contents as Layout | undefined) ?? new Layout(BYTE, [bytes]), address)];
}

/** All the bytes that a region covers, padding included. */
function asBytes(region: Region, extent: number = region.layout.extent): Region {
  return region.slice(new Layout(BYTE, [extent]));
}

/** Regions that overlap, or lie in a larger one, as one each. In address order. */
export function merged(regions: readonly Region[]): Region[] {
  const spans: Region[] = [];
  for (const region of regions.toSorted((a, b) => Number(a.address - b.address))) {
    const last = spans.at(-1);
    const start = last?.resource === region.resource ? Number(region.address - last.address) : Infinity;
    if (last && start < last.layout.extent)
      spans[spans.length - 1] = asBytes(last, Math.max(last.layout.extent, start + region.layout.extent));
    else spans.push(asBytes(region));
  }
  return spans;
}

export interface Reached {
  region: Region;
  /** The kernel's name for it, if it is an argument. */
  parameter?: string;
}

/** The arrays that a launch can reach, with their bytes. */
export class Reach {
  readonly arrays: Reached[] = [];
  readonly pointers: CapturedLaunch["pointers"] = [];
  readonly #pointees: RangeIndex<Region>;
  readonly #seen = new Set<Region>();
  readonly #read = new Map<string, Uint8Array>();

  constructor(
    ledger: Ledger,
    signature: Signature,
    variables: Region[],
    args: Pick<ParameterBlock, "bytes" | "references">,
  ) {
    const leaves = leavesOf(signature);
    const addArgument = (
      offset: number,
      region: Region,
      type: ValueType | undefined,
      writable: boolean,
    ): void => {
      const typed = region.slice(typedBy(region.layout, type));
      const array = this.arrays.push({ region: typed, parameter: leaves.get(offset)?.path }) - 1;
      this.pointers.push({ offset, array, writable });
    };
    this.#pointees = new RangeIndex(
      [...[...ledger.live].flatMap(wholeArray), ...variables],
      ({ address, layout }) => [address, layout.extent],
    );
    for (const { offset, region, writable } of args.references) {
      region?.touch();
      if (region?.layout.extent) addArgument(offset, region, leaves.get(offset)?.type, writable);
    }
    this.#pointees.forEachPointer(args.bytes, 0n, (offset, whole) => {
      if (this.pointers.some((known) => known.offset === offset)) return;
      addArgument(offset, whole, leaves.get(offset)?.type, true);
      this.#seen.add(whole);
    });
    for (const region of variables) this.add(region);
    // The list grows as pointers lead to further arrays.
    for (const { region } of this.arrays) {
      if (mayHoldPointers(region.layout))
        this.#pointees.forEachPointer(this.bytesOf(region), region.address, (_, whole) => this.add(whole));
    }
  }

  add(region: Region): void {
    if (!this.#seen.has(region)) this.arrays.push({ region });
    this.#seen.add(region);
  }

  bytesOf(region: Region): Uint8Array {
    const key = `${region.address} ${region.layout.extent}`;
    requireRoom([region.layout.extent]);
    const bytes = this.#read.get(key) ?? peek(asBytes(region));
    this.#read.set(key, bytes);
    return bytes;
  }
}
