// Finds the memory that a launch can reach through pointers.

import type { ValueType } from "../../compiler/index.ts";
import type { Ledger, Resource } from "../../ledger/index.ts";
import { BYTE, Layout, type ParameterBlock, peek, Region } from "../../runtime/index.ts";
import { requireRoom } from "../../simulator/index.ts";
import { barePointers } from "./bare-pointers.ts";
import type { CapturedLaunch } from "./model.ts";
import { RangeIndex } from "./range-index.ts";
import { type LaunchTypes, typedAs } from "./types.ts";

/** A stale pointer in a member that the kernel never uses must not make its copies too large. */
const MOST_RELEASED = { count: 256, bytes: 2 ** 26 };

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

function indexOf(regions: readonly Region[]): RangeIndex<Region> {
  return new RangeIndex(regions, ({ address, layout }) => [address, layout.extent]);
}

/** What a stale pointer may lead to: the released arrays whose addresses nothing else has taken since. */
function releasedArrays(ledger: Ledger, live: readonly Region[]): Region[] {
  const taken = [...live];
  for (const region of ledger.history.toArray().toReversed().flatMap(wholeArray)) {
    const { address, layout } = region;
    const end = address + BigInt(layout.extent);
    const overlaps = (other: Region): boolean =>
      other.address < end && address < other.address + BigInt(other.layout.extent);
    if (taken.length === live.length + MOST_RELEASED.count) break;
    if (region.resource.fate && layout.extent <= MOST_RELEASED.bytes && !taken.some(overlaps))
      taken.push(region);
  }
  return taken.slice(live.length);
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
  /** The C++ type of its elements, where that is known, and is needed to follow their pointers. */
  element?: ValueType;
}

/** `elementOf` is asked only about memory that has no type of its own. */
function typed(region: Region, elementOf: () => ValueType | undefined): Reached {
  const element = region.layout.type === BYTE ? elementOf() : undefined;
  return { region: region.slice(typedAs(region.layout, element)), element };
}

/** The arrays that a launch can reach, with their bytes. */
export class Reach {
  readonly arrays: Reached[] = [];
  readonly pointers: CapturedLaunch["pointers"] = [];
  readonly #pointees: RangeIndex<Region>;
  readonly #seen = new Set<Region>();
  readonly #read = new Map<string, Uint8Array>();

  constructor(ledger: Ledger, types: LaunchTypes, variables: Reached[], args: ParameterBlock) {
    const addArgument = (offset: number, region: Region, writable: boolean): void => {
      const parameter = types.parameterAt(offset)?.path;
      const array =
        this.arrays.push({ ...typed(region, () => types.parameterPointee(offset)), parameter }) - 1;
      this.pointers.push({ offset, array, writable });
    };
    const live = [...[...ledger.live].flatMap(wholeArray), ...variables.map(({ region }) => region)];
    this.#pointees = indexOf([...live, ...releasedArrays(ledger, live)]);
    for (const { offset, region, writable } of args.references) {
      region?.touch();
      if (region?.layout.extent) addArgument(offset, region, writable);
    }
    for (const [offset, whole] of barePointers(args, this.#pointees)) {
      if (this.pointers.some((known) => known.offset === offset)) continue;
      addArgument(offset, whole, true);
      this.#seen.add(whole);
    }
    for (const variable of variables) {
      if (!this.#seen.has(variable.region)) this.arrays.push(variable);
      this.#seen.add(variable.region);
    }
    // The list grows as pointers lead to further arrays.
    for (const { region, element } of this.arrays) {
      if (!mayHoldPointers(region.layout)) continue;
      this.#pointees.forEachPointer(this.bytesOf(region), region.address, (offset, whole) =>
        this.add(whole, () => types.pointeeIn(element, offset)),
      );
    }
  }

  add(region: Region, elementOf: () => ValueType | undefined = () => undefined): void {
    if (!this.#seen.has(region)) this.arrays.push(typed(region, elementOf));
    this.#seen.add(region);
  }

  bytesOf(region: Region): Uint8Array {
    const key = `${region.address} ${region.layout.extent}`;
    requireRoom([region.layout.extent]);
    const bytes =
      this.#read.get(key) ??
      (region.resource.alive ? peek(asBytes(region)) : new Uint8Array(region.layout.extent));
    this.#read.set(key, bytes);
    return bytes;
  }
}
