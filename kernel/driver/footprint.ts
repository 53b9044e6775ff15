import type { AccessKind, SourceLine } from "./findings.ts";

export const FOOTPRINT_PAGE = 4096;
const WORDS = FOOTPRINT_PAGE / 32;

/** A set of device addresses. */
export class ByteSet {
  /** One bit for each byte, by address ÷ `FOOTPRINT_PAGE`. */
  readonly pages = new Map<number, Int32Array>();

  page(index: number): Int32Array {
    const bits = this.pages.get(index) ?? new Int32Array(WORDS);
    this.pages.set(index, bits);
    return bits;
  }

  /** Its lowest address from `start` up to `end`. */
  firstIn(start: number, end: number): number | undefined {
    for (let at = start; at < end; ) {
      const within = at % FOOTPRINT_PAGE;
      const bits = this.pages.get(Math.floor(at / FOOTPRINT_PAGE));
      const word = bits ? bits[within >> 5] >>> (within & 31) : 0;
      if (word !== 0) return at + lowestBit(word) < end ? at + lowestBit(word) : undefined;
      at += bits ? 32 - (within & 31) : FOOTPRINT_PAGE - within;
    }
    return undefined;
  }

  get lowest(): number | undefined {
    let page = Number.POSITIVE_INFINITY;
    for (const index of this.pages.keys()) page = Math.min(page, index);
    return this.pages.size > 0 ? this.firstIn(page * FOOTPRINT_PAGE, (page + 1) * FOOTPRINT_PAGE) : undefined;
  }

  intersection(other: ByteSet): ByteSet {
    const common = new ByteSet();
    for (const [index, mine] of this.pages) {
      const theirs = other.pages.get(index);
      const both = theirs && mine.map((word, at) => word & theirs[at]);
      if (both?.some(Boolean)) common.pages.set(index, both);
    }
    return common;
  }
}

function lowestBit(word: number): number {
  return 31 - Math.clz32(word & -word);
}

/** The global memory that one instruction of a launch reached. */
export interface Reach extends SourceLine {
  access: AccessKind;
  /** Of each thread's access. */
  width: number;
  /** These are stores of the value that was there already. */
  unchanged: boolean;
  bytes: ByteSet;
}

/** The global memory that a launch read and wrote. */
export interface Footprint {
  /** By a number that says which instruction it is. */
  reaches: Map<number, Reach>;
  /** The kernel has fences, locks or volatile accesses, with which it can keep step with other work while it runs. */
  signals: boolean;
  /** A launch that ended later has a higher number. */
  ended: number;
}
