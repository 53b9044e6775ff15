import { CONTROL, WARP_SIZE } from "../layout.ts";
import { MEMORY_START } from "../memory.ts";
import { LANE_MASK, type Observer, SITE_SHIFT } from "../observer.ts";
import type { Tracer } from "../tracer.ts";
import { KIND_SHIFT, TRACED } from "../translate/steps.ts";
import type { Translation } from "../translate/translation.ts";
import type { LaunchHost } from "../types.ts";

/** Thrown where a replay would do something that cannot be undone. */
export class Irreversible {}

/** The device as a replay sees it. */
export function hostForReplay(host: LaunchHost): LaunchHost {
  return {
    ...host,
    print() {},
    borrow: undefined,
    heap() {
      throw new Irreversible();
    },
  };
}

/** Reads the records of traced code to a tracer. */
export class TraceReader implements Observer {
  readonly profile = false;
  private readonly translation: Translation;
  private readonly tracer: Tracer;
  private readonly threads: number;
  private readonly firstThreads: number[] = [];

  constructor(translation: Translation, tracer: Tracer, threads: number) {
    this.translation = translation;
    this.tracer = tracer;
    this.threads = threads;
  }

  blockStarted(slot: number, linearIndex: number): void {
    this.firstThreads[slot] = linearIndex * this.threads;
    this.tracer.blockStarted(linearIndex);
  }

  records(slot: number, warp: number, words: Int32Array, length: number): void {
    const { tracer } = this;
    const { steps } = this.translation;
    const laneZero = this.firstThreads[slot] + warp * WARP_SIZE;
    let extra = 0;
    for (let at = 0; at < length; at += 2) {
      const head = words[at];
      const value = words[at + 1];
      const thread = laneZero + (head & LANE_MASK);
      const index = head >>> SITE_SHIFT;
      const kind = (head & 0xff) >>> KIND_SHIFT;
      if (kind === TRACED.step) tracer.step(thread, steps[index], value);
      else if (kind === TRACED.result) tracer.result(thread, index, value, extra);
      else if (kind === TRACED.copy) tracer.copy(value, extra, index);
      else if (kind === TRACED.shuffle) tracer.shuffle(thread, value);
      else if (kind !== TRACED.extra) this.access(thread, kind === TRACED.write, value >>> 0, index);
      extra = kind === TRACED.extra ? value : 0;
    }
  }

  warpSync(slot: number, warp: number, lanes: number): void {
    this.tracer.meet(this.firstThreads[slot] + warp * WARP_SIZE, lanes);
  }

  // The first run has told its observer of these.
  begin(): void {}
  blockEnded(): void {}
  barrier(): void {}
  divergentBarrier(): void {}
  badMask(): void {}
  oddValue(): void {}
  blocksFinished(): void {}

  private access(thread: number, writes: boolean, offset: number, bytes: number): void {
    const { words } = this.translation.module.machine.memory;
    const inShared = offset - words[CONTROL.sharedBase >> 2];
    if (inShared >= 0 && inShared < words[CONTROL.sharedEnd >> 2])
      this.tracer.access(thread, writes, "shared", inShared, bytes);
    else this.tracer.access(thread, writes, offset >= MEMORY_START ? "global" : "private", offset, bytes);
  }
}
