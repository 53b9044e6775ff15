import { MAIN_FILE } from "../../compiler/index.ts";
import { blockIndexOf, NONE, type Origin, OriginTracer, type Step } from "../../simulator/index.ts";
import { append } from "../../support/lists.ts";
import type { Access, Index3, Value, Write } from "../model.ts";
import type { Located, PlacedArray } from "../rerun/arrays.ts";
import type { Rerun } from "../rerun/rerun.ts";

const MOST_WRITES = 2 ** 14;
/** For the last write, and for all the others together. */
const MOST_READS = 2 ** 20;

interface Pending {
  thread: number;
  step: Step;
  value: Value;
  origin: Origin;
}

/** Lists the writes to one element, each with the elements that it came from. */
export class ElementTracer extends OriginTracer {
  /** If there are too many: the first ones, and the last. */
  readonly writes: Write[] = [];
  count = 0;
  narrow = true;
  /** Whether no write lacks any of its reads. */
  complete = true;
  /** The loads behind the writes that were out of bounds, each with the array that it was near. */
  readonly misses = new Map<bigint, Located | undefined>();
  /** The first failed assertion or trap in the blocks that were traced. */
  failure: string | undefined;
  readonly #rerun: Rerun;
  readonly #array: PlacedArray;
  readonly #start: number;
  readonly #end: number;
  #pending: Pending[] = [];
  #readsLeft = MOST_READS;
  /** By a leaf's number: where it was read, and what it held then. A bad load has -1 and its address. */
  #offsets: number[] = [];
  #values: Value[] = [];

  constructor(rerun: Rerun, array: PlacedArray, index: number) {
    super(rerun.blockThreads);
    this.#rerun = rerun;
    this.#array = array;
    this.#start = array.start + array.offsetOf(index);
    this.#end = this.#start + array.element.bytes;
  }

  failed(_thread: number, _kind: string, message: string): void {
    this.failure ??= message;
  }

  /** Call after the last block. */
  finish(): void {
    const last = this.#pending.pop();
    const write = last && this.#describe(last, MOST_READS);
    this.settle();
    if (write) this.#list(write);
  }

  protected read(offset: number, count: number, into: Int32Array, at: number): void {
    const { arrays, view } = this.#rerun;
    into.fill(NONE, at, at + count);
    for (let done = 0; done < count; ) {
      const byte = offset + done;
      const array = arrays.at(byte);
      // Such as the tables of the math library, and the device heap.
      if (!array?.holds(byte - array.start)) return;
      const start = array.start + array.offsetOf(array.indexAt(byte - array.start));
      const end = Math.min(start + array.element.bytes - offset, count);
      const leaf = this.#leaf(start, array.read(view, start));
      for (; done < end; done++) into[at + done] = leaf;
    }
  }

  protected missed(address: bigint): Origin {
    return this.#leaf(-1, address);
  }

  protected wrote(
    thread: number,
    step: Step,
    offset: number,
    count: number,
    from: Int32Array,
    at: number,
  ): void {
    const [start, end] = [Math.max(offset, this.#start), Math.min(offset + count, this.#end)];
    if (start >= end) return;
    if (++this.count > MOST_WRITES) (this.#pending.length > 0 ? this.#pending : this.writes).pop();
    const origin = this.graph.unionOf(from, at + start - offset, end - start);
    this.#pending.push({ thread, step, origin, value: this.#array.read(this.#rerun.view, this.#start) });
  }

  protected settle(): void {
    for (const pending of this.#pending) this.#list(this.#describe(pending, this.#readsLeft));
    [this.#pending, this.#offsets, this.#values] = [[], [], []];
  }

  #list(write: Write): void {
    this.#readsLeft -= write.reads.length + (write.indexReads?.length ?? 0);
    this.writes.push(write);
  }

  #leaf(offset: number, value: Value): Origin {
    if (this.graph.full) return this.graph.leaf(0);
    this.#values.push(value);
    return this.graph.leaf(this.#offsets.push(offset) - 1);
  }

  #describe({ thread, step, value, origin }: Pending, mostReads: number): Write {
    const { grid, block } = this.#rerun.launch;
    const { data, indexes, complete } = this.graph.leavesOf(origin, mostReads);
    const { file = MAIN_FILE, line = 0 } = step.position.source ?? {};
    const indexReads = this.#accesses(indexes);
    this.complete &&= complete;
    return {
      block: blockIndexOf(Math.floor(thread / this.blockThreads), grid) as Index3,
      thread: blockIndexOf(thread % this.blockThreads, block) as Index3,
      line,
      ...(file !== MAIN_FILE && { file }),
      value,
      reads: this.#accesses(data),
      ...(indexReads.length > 0 && { indexReads }),
    };
  }

  /** Each element once, with the value that it had first, in the order of the arguments and then of the indexes. */
  #accesses(leaves: number[]): Access[] {
    const { arrays } = this.#rerun;
    const [offsets, values] = [this.#offsets, this.#values];
    const byArray = new Map<PlacedArray, Access[]>();
    let previous = -1;
    for (const leaf of leaves.sort((a, b) => offsets[a] - offsets[b] || a - b)) {
      const offset = offsets[leaf];
      if (offset < 0) this.#noteMiss(values[leaf] as bigint);
      if (offset === previous) continue;
      previous = offset;
      const array = arrays.at(offset) as PlacedArray;
      append(byArray, array, {
        array: array.name,
        index: array.indexAt(offset - array.start),
        value: values[leaf],
      });
    }
    return [...byArray]
      .sort(([a], [b]) => arrays.all.indexOf(a) - arrays.all.indexOf(b))
      .flatMap(([, reads]) => reads);
  }

  #noteMiss(address: bigint): void {
    if (this.misses.size < MOST_WRITES) this.misses.set(address, this.#rerun.arrays.locate(address));
  }
}
