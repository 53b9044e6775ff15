/** The most recent items of an endless series. */
export class Ring<T> {
  readonly #items: T[] = [];
  readonly #capacity: number;
  #added = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** Gives the item that has to make room, if any. */
  add(item: T): T | undefined {
    const slot = this.#added++ % this.#capacity;
    const oldest = this.#items[slot];
    this.#items[slot] = item;
    return oldest;
  }

  get forgotten(): number {
    return this.#added - this.#items.length;
  }

  /** Oldest first. */
  toArray(): T[] {
    const oldest = this.forgotten % this.#capacity;
    return [...this.#items.slice(oldest), ...this.#items.slice(0, oldest)];
  }
}
