// Finds the blocks that write to a few bytes, at nearly the speed of a launch that nobody observes.
import {
  type Delegation,
  type ObservedLaunch,
  type Observer,
  RANGE,
  SHARED_FLAG,
  SITE_SHIFT,
} from "../engine/observer.ts";
import type { Screen } from "../engine/parallel/screen.ts";
import type { Step, TracedSpace } from "../engine/tracer.ts";
import { QuietTracer } from "./quiet-tracer.ts";

/** Offsets into the engine's memory. */
export interface Watched {
  watchedStart: number;
  watchedEnd: number;
}

export function isWatched(brief: unknown): brief is Watched {
  return Object.hasOwn(brief as object, "watchedStart");
}

const MOST_BLOCKS = 2 ** 17;

/** Who wrote to the watched bytes. */
export class Writers {
  /** Of stores and atomics. */
  count = 0;
  /** The first blocks, if there are very many. */
  readonly blocks = new Set<number>();
  last: number | undefined;

  add(block: number, writes = 1): void {
    this.count += writes;
    this.last = block;
    if (this.blocks.size < MOST_BLOCKS) this.blocks.add(block);
  }
}

abstract class Watcher implements Observer {
  readonly profile = false;
  protected readonly watched: Watched;
  /** By site: the bytes that it writes, or 0. */
  private written = new Uint8Array(0);
  private readonly blocks: number[] = [];

  constructor(watched: Watched) {
    this.watched = watched;
  }

  protected abstract note(block: number): void;

  begin({ sites }: ObservedLaunch): void {
    this.written = Uint8Array.from(sites, ({ kind, bytes }) =>
      kind === "store" || kind === "atomic" ? bytes : 0,
    );
  }

  blockStarted(slot: number, linearIndex: number): void {
    this.blocks[slot] = linearIndex;
  }

  records(slot: number, _: number, words: Int32Array, length: number): void {
    const { written } = this;
    for (let at = 0; at < length; at += 2) {
      const head = words[at];
      const bytes = written[head >>> SITE_SHIFT];
      if (bytes !== 0 && (head & SHARED_FLAG) === 0) this.test(slot, words[at + 1], bytes);
    }
  }

  ranges(slot: number, _: number, words: Int32Array, length: number, width: number): void {
    const { written } = this;
    for (let at = 0; at < length; at += RANGE.words) {
      const head = words[at + RANGE.head];
      const bytes = written[head >>> SITE_SHIFT];
      if (bytes === 0 || (head & SHARED_FLAG) !== 0) continue;
      for (let lane = 0; lane < width; lane++)
        this.test(slot, words[at + RANGE.offset] + Math.imul(lane, words[at + RANGE.stride]), bytes);
    }
  }

  private test(slot: number, word: number, bytes: number): void {
    const offset = word >>> 0;
    if (offset < this.watched.watchedEnd && offset + bytes > this.watched.watchedStart)
      this.note(this.blocks[slot]);
  }

  blockEnded(): void {}
  barrier(): void {}
  warpSync(): void {}
  divergentBarrier(): void {}
  badMask(): void {}
  oddValue(): void {}
  blocksFinished(): void {}
}

export class Watch extends Watcher {
  readonly writers = new Writers();

  protected note(block: number): void {
    this.writers.add(block);
  }

  delegate(): Delegation {
    return {
      brief: this.watched,
      // Its screens fill nothing.
      unwritten: new Int32Array(0),
      succeeded: (end, _, summaries) => {
        const counts = (summaries as Map<number, number>[]).flatMap((summary) => [...summary]);
        for (const [block, writes] of counts.sort(([a], [b]) => a - b))
          if (block < end) this.writers.add(block, writes);
      },
    };
  }
}

/** A watch's part in a worker. */
export class WatchScreen extends Watcher implements Screen {
  readonly needsValues = false;
  readonly bytes = 0;
  private counts = new Map<number, number>();

  protected note(block: number): void {
    this.counts.set(block, (this.counts.get(block) ?? 0) + 1);
  }

  summarise(): Map<number, number> {
    const { counts } = this;
    this.counts = new Map();
    return counts;
  }

  takeEvent(): boolean {
    return false;
  }

  ignore(): boolean {
    return true;
  }

  earlier(): undefined {}
  filled(): undefined {}
  open(): void {}
  forget(): void {}
  end(): void {}
}

const mayWrite = ({ instruction }: Step): boolean => /^(st|atom|red|wmma|cp)$/.test(instruction.opcode);

/** A watch over debug code, for a launch with accesses that have to be skipped. */
export class WatchTracer extends QuietTracer {
  readonly writers = new Writers();
  private readonly watched: Watched;
  private readonly threads: number;

  constructor(watched: Watched, threads: number) {
    super(mayWrite);
    this.watched = watched;
    this.threads = threads;
  }

  override access(thread: number, writes: boolean, space: TracedSpace, offset: number, bytes: number): void {
    const { watchedStart, watchedEnd } = this.watched;
    if (writes && space === "global" && offset < watchedEnd && offset + bytes > watchedStart)
      this.writers.add(Math.floor(thread / this.threads));
  }
}
