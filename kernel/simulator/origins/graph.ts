/** What a value was computed from: a node of an `OriginGraph`, or `NONE`. */
export type Origin = number;

export const NONE: Origin = 0;
/** Stands for whatever came after the graph was full. */
const LOST: Origin = 1;
/** About 100 MB. */
const MOST_NODES = 2 ** 23;

// A node's kind. That of a pair is its width in bytes: it keeps apart the halves of a value that has only been moved.
const [LEAF, UNION, INDEX] = [1, 3, 5];
const isPair = (kind: number): boolean => kind > 0 && kind % 2 === 0;

function grown<Kind extends Int32Array | Uint8Array>(array: Kind, larger: Kind): Kind {
  larger.set(array);
  return larger;
}

export interface Leaves {
  /** The numbers of those that the value was computed from. */
  data: number[];
  /** And of those that chose where it, or one of them, was read or written. */
  indexes: number[];
  complete: boolean;
}

/** Origins share their parts, so one takes a node or two whatever its number of leaves. */
export class OriginGraph {
  private kinds = new Uint8Array(1024);
  private parts = new Int32Array(2048);
  private visits = new Int32Array(0);
  private visit = 0;
  private size = 2;

  get full(): boolean {
    return this.size === MOST_NODES;
  }

  clear(): void {
    this.size = 2;
  }

  leaf(number: number): Origin {
    return this.add(LEAF, number, NONE);
  }

  /** The origin of a value that is computed from both. */
  union(a: Origin, b: Origin): Origin {
    if (a !== NONE && b !== NONE && a !== b) return this.add(UNION, a, b);
    const only = a | b;
    return isPair(this.kinds[only]) ? this.add(UNION, only, NONE) : only;
  }

  /** The origin of a value that only chose a place. */
  index(origin: Origin): Origin {
    return origin === NONE ? NONE : this.add(INDEX, origin, NONE);
  }

  /** The origin of a value whose bytes have these. */
  gather(bytes: Int32Array, at: number, count: number): Origin {
    const first = bytes[at];
    let same = 1;
    while (same < count && bytes[at + same] === first) same++;
    if (same === count) return first;
    const half = count >> 1;
    return this.add(count, this.gather(bytes, at, half), this.gather(bytes, at + half, half));
  }

  /** Gives the origins of a value's lowest `count` bytes. */
  spread(origin: Origin, bytes: Int32Array, at: number, count: number): void {
    const kind = this.kinds[origin];
    if (!isPair(kind)) {
      for (let byte = 0; byte < count; byte++) bytes[at + byte] = origin;
      return;
    }
    const half = kind >> 1;
    this.spread(this.parts[2 * origin], bytes, at, Math.min(half, count));
    if (count > half) this.spread(this.parts[2 * origin + 1], bytes, at + half, count - half);
  }

  /** The origin of anything that is computed from these bytes. */
  unionOf(bytes: Int32Array, at: number, count: number): Origin {
    let origin = NONE;
    for (let byte = at; byte < at + count; byte++)
      if (byte === at || bytes[byte] !== bytes[byte - 1]) origin = this.union(origin, bytes[byte]);
    return origin;
  }

  /** Adds `more` to the origin of each of these bytes. */
  addTo(bytes: Int32Array, at: number, count: number, more: Origin): void {
    if (more === NONE) return;
    for (let byte = at, old = -1, added = NONE; byte < at + count; byte++) {
      if (bytes[byte] !== old) [old, added] = [bytes[byte], this.union(bytes[byte], more)];
      bytes[byte] = added;
    }
  }

  /** It stops at `most` of either kind. */
  leavesOf(origin: Origin, most: number): Leaves {
    const leaves: Leaves = { data: [], indexes: [], complete: true };
    const choosers: Origin[] = [];
    if (this.visits.length < this.size) this.visits = new Int32Array(this.kinds.length);
    leaves.complete = this.walk([origin], leaves.data, choosers, most);
    leaves.complete = this.walk(choosers, leaves.indexes, choosers, most) && leaves.complete;
    return leaves;
  }

  private walk(open: Origin[], found: number[], choosers: Origin[], most: number): boolean {
    const { kinds, parts, visits } = this;
    const visit = ++this.visit;
    let complete = true;
    for (let next = open.pop(); next !== undefined; next = open.pop()) {
      if (next === NONE || visits[next] === visit) continue;
      if (found.length >= most) return false;
      visits[next] = visit;
      if (next === LOST) complete = false;
      else if (kinds[next] === LEAF) found.push(parts[2 * next]);
      else if (kinds[next] === INDEX) choosers.push(parts[2 * next]);
      else open.push(parts[2 * next], parts[2 * next + 1]);
    }
    return complete;
  }

  private add(kind: number, first: number, second: number): Origin {
    if (this.size === this.kinds.length) {
      if (this.full) return LOST;
      this.kinds = grown(this.kinds, new Uint8Array(2 * this.size));
      this.parts = grown(this.parts, new Int32Array(4 * this.size));
    }
    this.kinds[this.size] = kind;
    this.parts[2 * this.size] = first;
    this.parts[2 * this.size + 1] = second;
    return this.size++;
  }
}

const PAGE_BITS = 10;
const PAGE_MASK = 2 ** PAGE_BITS - 1;

/** The origin of each byte of a memory. An access is aligned to its size, so it lies in one page. */
export class ShadowBytes {
  private readonly pages = new Map<number, Int32Array>();

  read(offset: number, count: number, into: Int32Array, at: number): void {
    const page = this.pages.get(offset >>> PAGE_BITS);
    for (let byte = 0; byte < count; byte++)
      into[at + byte] = page ? page[(offset & PAGE_MASK) + byte] : NONE;
  }

  write(offset: number, count: number, from: Int32Array, at: number): void {
    let page = this.pages.get(offset >>> PAGE_BITS);
    if (!page) {
      page = new Int32Array(PAGE_MASK + 1);
      this.pages.set(offset >>> PAGE_BITS, page);
    }
    for (let byte = 0; byte < count; byte++) page[(offset & PAGE_MASK) + byte] = from[at + byte];
  }

  clear(): void {
    for (const page of this.pages.values()) page.fill(NONE);
  }
}
