/** One bit per byte of the engine's memory, set while a device allocation's byte has never been written. */
export class Unwritten {
  private readonly bits: Int32Array;

  constructor(bits: Int32Array) {
    this.bits = bits;
  }

  set(offset: number, bytes: number, unwritten: boolean): void {
    if (bytes === 0) return;
    const last = offset + bytes - 1;
    const firstWord = offset >>> 5;
    const lastWord = last >>> 5;
    const head = -1 << (offset & 31);
    const tail = -1 >>> (31 - (last & 31));
    if (firstWord === lastWord) {
      this.setBits(firstWord, head & tail, unwritten);
      return;
    }
    this.setBits(firstWord, head, unwritten);
    this.bits.fill(unwritten ? -1 : 0, firstWord + 1, lastWord);
    this.setBits(lastWord, tail, unwritten);
  }

  /** The unwritten parts of a range, counted from its start. */
  runs(offset: number, bytes: number): [start: number, bytes: number][] {
    const end = offset + bytes;
    const runs: [number, number][] = [];
    for (let start = this.next(offset, end, true); start < end; ) {
      const stop = this.next(start, end, false);
      runs.push([start - offset, stop - start]);
      start = this.next(stop, end, true);
    }
    return runs;
  }

  /** A copy of unwritten memory is as unwritten as its source. */
  copy(target: number, source: number, bytes: number): void {
    const runs = this.runs(source, bytes);
    this.set(target, bytes, false);
    for (const [start, length] of runs) this.set(target + start, length, true);
  }

  /** The first byte from `from` on that is in the given state, or `end`. */
  next(from: number, end: number, unwritten: boolean): number {
    for (let at = from; at < end; at += 32 - (at & 31)) {
      const word = this.bits[at >>> 5];
      const wanted = (unwritten ? word : ~word) >>> (at & 31);
      if (wanted !== 0) return Math.min(end, at + 31 - Math.clz32(wanted & -wanted));
    }
    return end;
  }

  private setBits(word: number, mask: number, on: boolean): void {
    this.bits[word] = on ? this.bits[word] | mask : this.bits[word] & ~mask;
  }
}
