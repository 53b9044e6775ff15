/** Which bytes of a thread's stack have no value yet. */
export class Unwritten {
  #marks = new Uint8Array(0);

  mark(offset: number, bytes: number): void {
    if (offset + bytes > this.#marks.length) {
      const grown = new Uint8Array(2 * (offset + bytes));
      grown.set(this.#marks);
      this.#marks = grown;
    }
    this.#marks.fill(1, offset, offset + bytes);
  }

  clear(offset: number, bytes: number): void {
    this.#marks.fill(0, offset, offset + bytes);
  }

  /** Undefined if all have a value. */
  among(offset: number, bytes: number): Uint8Array | undefined {
    const marks = this.#marks.subarray(offset, offset + bytes);
    if (!marks.includes(1)) return undefined;
    const copy = new Uint8Array(bytes);
    copy.set(marks);
    return copy;
  }
}
