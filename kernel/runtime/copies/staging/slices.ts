// One host-to-host copy that several threads share. Each takes slices until none is left, so a thread that
// has not started, or is not scheduled, holds nobody up.
import { koffi } from "../../../support/koffi.ts";

const SLICE_BYTES = 256 * 2 ** 10;

/** About a millisecond of polling: the next job comes sooner than a sleeping thread wakes. */
const SPINS = 100_000;

// Words of the control array, a cache line apart.
const UNCLAIMED = 0;
const UNFINISHED = 16;

const JOB_OFFSET = 128;
const JOB_BYTES = 24;

export class SharedCopy {
  readonly memory: SharedArrayBuffer;
  readonly #control: Int32Array;
  /** Target, source and size. They do not change while a slice is unfinished. */
  readonly #job: BigUint64Array;
  readonly #memcpy: (target: bigint, source: bigint, bytes: number) => void;

  constructor(memory: SharedArrayBuffer = new SharedArrayBuffer(JOB_OFFSET + JOB_BYTES)) {
    this.memory = memory;
    this.#control = new Int32Array(memory, 0, JOB_OFFSET / 4);
    this.#job = new BigUint64Array(memory, JOB_OFFSET);
    this.#memcpy = koffi().load("libc.so.6").func("void memcpy(uint64_t, uint64_t, size_t)");
  }

  /** Copies between real addresses, and returns when every thread has let go of them. */
  copy(target: bigint, source: bigint, bytes: number): void {
    const control = this.#control;
    const slices = Math.ceil(bytes / SLICE_BYTES);
    this.#job.set([target, source, BigInt(bytes)]);
    Atomics.store(control, UNFINISHED, slices);
    Atomics.store(control, UNCLAIMED, slices);
    Atomics.notify(control, UNCLAIMED);
    this.#copySlices();
    for (let left = slices; left > 0; left = Atomics.load(control, UNFINISHED))
      this.#awaitChange(UNFINISHED, left);
  }

  /** A worker's whole life. */
  serve(): never {
    for (;;) {
      this.#awaitChange(UNCLAIMED, 0);
      this.#copySlices();
    }
  }

  #copySlices(): void {
    const control = this.#control;
    for (let left = Atomics.load(control, UNCLAIMED); left > 0; left = Atomics.load(control, UNCLAIMED)) {
      if (Atomics.compareExchange(control, UNCLAIMED, left, left - 1) !== left) continue;
      const [target, source, bytes] = this.#job;
      const offset = (Math.ceil(Number(bytes) / SLICE_BYTES) - left) * SLICE_BYTES;
      this.#memcpy(
        target + BigInt(offset),
        source + BigInt(offset),
        Math.min(SLICE_BYTES, Number(bytes) - offset),
      );
      if (Atomics.sub(control, UNFINISHED, 1) === 1) Atomics.notify(control, UNFINISHED);
    }
  }

  #awaitChange(word: number, value: number): void {
    for (let spin = 0; spin < SPINS; spin++) if (Atomics.load(this.#control, word) !== value) return;
    Atomics.wait(this.#control, word, value);
  }
}
