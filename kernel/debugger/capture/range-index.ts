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

  /** The first range that starts above an address, and `fits`. */
  after(address: number, fits: (item: Item) => boolean): Item | undefined {
    return this.#ranges.slice(this.#countUpTo(address)).find(({ item }) => fits(item))?.item;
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
