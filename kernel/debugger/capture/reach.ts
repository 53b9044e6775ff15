// Finds the memory that a launch can reach through pointers.
import type { Ledger, Resource } from "../../ledger/index.ts";
import { BYTE, Layout, Region } from "../../runtime/index.ts";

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

/** Finds which of some ranges of addresses a pointer leads into. */
export class RangeIndex<Item> {
  readonly #ranges: { start: number; end: number; item: Item }[];

  constructor(items: Iterable<Item>, rangeOf: (item: Item) => [address: bigint, bytes: number]) {
    this.#ranges = Array.from(items, (item) => {
      const [address, bytes] = rangeOf(item);
      return { start: Number(address), end: Number(address) + bytes, item };
    }).sort((a, b) => a.start - b.start);
  }

  /** A pointer just past an end counts as inside, unless the next range starts there. */
  find(address: number): Item | undefined {
    const range = this.#ranges[this.#countUpTo(address) - 1];
    return range && address <= range.end ? range.item : undefined;
  }

  /** The range that holds an address or is closest to it, and how far away that is. */
  nearest(address: number): { item: Item; distance: number } | undefined {
    const count = this.#countUpTo(address);
    return this.#ranges
      .slice(Math.max(count - 1, 0), count + 1)
      .map(({ start, end, item }) => ({ item, distance: Math.max(start - address, address - end, 0) }))
      .sort((a, b) => a.distance - b.distance)[0];
  }

  /** Visits the aligned words of `bytes`, which lie at `address`, that point into a range. */
  forEachPointer(bytes: Uint8Array, address: bigint, visit: (offset: number, item: Item) => void): void {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const [lowest, highest] = [this.#ranges[0]?.start, this.#ranges.at(-1)?.end];
    if (highest === undefined) return;
    for (let offset = Number(-address & 7n); offset + 8 <= bytes.length; offset += 8) {
      const word = view.getUint32(offset + 4, true) * 2 ** 32 + view.getUint32(offset, true);
      const item = word >= lowest && word <= highest ? this.find(word) : undefined;
      if (item !== undefined) visit(offset, item);
    }
  }

  #countUpTo(address: number): number {
    let [low, high] = [0, this.#ranges.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#ranges[middle].start <= address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export function rangeOfRegion({ address, layout }: Region): [bigint, number] {
  return [address, layout.extent];
}

/** The ledger's arrays, and these variables. */
export function pointeesIn(ledger: Ledger, variables: readonly Region[]): RangeIndex<Region> {
  return new RangeIndex([...[...ledger.live].flatMap(wholeArray), ...variables], rangeOfRegion);
}

/** All the bytes that a region covers, padding included. */
export function asBytes(region: Region, extent: number = region.layout.extent): Region {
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
