// Blocks run on several cores speculatively. The one order that counts is that of a single core, block after block.
// Workers run groups of consecutive blocks straight on device memory, and mark the bytes that they read and write. If
// no byte that one worker writes is touched by another, no worker can have seen another, and the result is that of one
// core. In every other case, and whenever there is something to print or report, memory is put back from copies of
// its pages and the main thread runs those blocks itself. So nothing that a user sees ever comes from a worker.
//
// An observer's memory of who touched which byte cannot be merged cheaply, so an observed run never hands it over.
// Instead it reaches to the launch's end, where nothing is left that could race with it.
import { HOMES_END, homeOf } from "../home.ts";
import { PAGE_BYTES } from "../memory.ts";
import type { BlockShape } from "../run/block.ts";
import { storageBytes } from "../run/control.ts";
import type { Translation } from "../translate/translation.ts";
import type { LaunchOptions } from "../types.ts";
import { MOST_STORAGE_BYTES } from "./groups.ts";
import type { Extent, Reason } from "./messages.ts";
import { Pool } from "./pool.ts";
import { ParallelRun, type Rollback, type Success } from "./run.ts";
import { simulatorThreads } from "./threads.ts";

/** Amounts of work, in instructions. Tests lower them, so that small launches count as long. */
export const TUNING = {
  /** A launch does this much before anything here costs it time. */
  serialWork: 12_000_000,
  groupWork: 2_000_000,
  /** Less than this is not worth a run. */
  leastRunWork: 16_000_000,
  /** A new worker spends about this long on starting and compiling. A kernel gets none until that would be made up. */
  startWork: 800_000_000,
  /** Then it gets one for each such amount that its launches have been given. */
  workPerWorker: 100_000_000,
  /** A worker's bookkeeping may cost this much before it has to be worth it. */
  freeCost: 8_000_000,
  /** Whether a launch waits for its workers to start. */
  waits: false,
};

/** Counted over the process. */
export const STATISTICS = { blocks: 0, failures: {} as Partial<Record<Reason, number>> };

/** How many times as long observed work takes. */
const OBSERVED_COST = 3;
/** Large groups would leave cores idle at the end. */
const LEAST_GROUPS = 128;
const MOST_GROUPS = 2 ** 30;
/** Of an unobserved run. They double, as long as the copies of pages stay small. */
const GROUPS_PER_WORKER = { first: 8, most: 128 };
const USUAL_SAVED_BYTES = 32 * 2 ** 20;
/** A block may take this much, or so many times the average, before a worker gives it up. */
const BLOCK_WORK = { least: 1e9, factor: 8 };
/** After so many, all memory is taken to be updated. */
const MOST_UPDATED = 8;

/** The work of each kernel's long launches so far. */
const workGiven = new WeakMap<Translation, number>();

/** Decides which blocks of one launch go to the workers. */
export class Spreader {
  private readonly translation: Translation;
  private readonly options: LaunchOptions;
  private readonly shape: BlockShape;
  private readonly blockCount: number;
  private groups: { first: number; blocks: number } | undefined;
  private blockWork = 0;
  private earlierWork: number | undefined;
  private threads: number | undefined;
  private run: ParallelRun | undefined;
  private hasRun = false;
  private notBefore = 0;
  private failures = 0;
  private groupsPerWorker: number = GROUPS_PER_WORKER.first;
  private updated: Extent[] = [];

  /** Undefined for a launch that always runs on one core. */
  static for(
    translation: Translation,
    options: LaunchOptions,
    shape: BlockShape,
    blockCount: number,
  ): Spreader | undefined {
    const { cooperative, blocks, serial, observer } = options;
    const watched = translation.signalsHost || translation.lockstep || (observer && !observer.delegate);
    const suits = blockCount > 2 && !cooperative && !blocks && !serial && !watched;
    const fits = storageBytes(translation, shape) <= MOST_STORAGE_BYTES;
    return suits && fits ? new Spreader(translation, options, shape, blockCount) : undefined;
  }

  private constructor(
    translation: Translation,
    options: LaunchOptions,
    shape: BlockShape,
    blockCount: number,
  ) {
    this.translation = translation;
    this.options = options;
    this.shape = shape;
    this.blockCount = blockCount;
  }

  private get firstBlock(): number {
    return this.options.range?.first ?? 0;
  }

  get running(): boolean {
    return this.run !== undefined;
  }

  /** Whether the launch has been divided into groups. That does not depend on the number of threads. */
  get isLong(): boolean {
    return this.groups !== undefined;
  }

  get blocksDone(): number | undefined {
    return this.run?.blocksDone;
  }

  /**
   * A group's first block gets zeroed storage, on any number of threads. So what a kernel reads from shared or local
   * memory without having written it does not depend on which worker ran what.
   */
  startsGroup(block: number): boolean {
    return this.groups !== undefined && (block - this.groups.first) % this.groups.blocks === 0;
  }

  /** Called between slices, so that workers start while a long first block runs. */
  anticipate(blocksStarted: number, work: number): void {
    if (this.groups || this.notBefore > 0 || work < TUNING.serialWork) return;
    this.blockWork = work / (blocksStarted - this.firstBlock);
    this.enlist(blocksStarted);
  }

  /** Called when no block is resident, with the main thread's work so far. True if a run has begun at `next`. */
  offer(next: number, work: number): boolean {
    if (work < TUNING.serialWork) return false;
    const left = this.blockCount - next;
    if (!this.groups) {
      this.blockWork = work / (next - this.firstBlock);
      const blocks = Math.floor(Math.min(TUNING.groupWork / this.blockWork, left / LEAST_GROUPS));
      this.groups = { first: next, blocks: Math.max(blocks, Math.ceil(left / MOST_GROUPS)) };
    }
    const { blocks } = this.groups;
    if (next < this.notBefore || left <= blocks || !this.startsGroup(next)) return false;
    const { workers, loaded } = this.enlist(next);
    const { workspace } = this.translation.module.machine.memory;
    if (loaded < 2 || !workspace.isFree(homeOf(workers - 1), HOMES_END)) return false;
    this.start(next, blocks, workers);
    return true;
  }

  /** One slice of the run. Returns what it has done, once it has ended well. */
  advance(): Success | undefined {
    const run = this.run as ParallelRun;
    if (!run.outcome) run.advance();
    const { outcome } = run;
    if (!outcome) return undefined;
    this.run = undefined;
    if ("failure" in outcome) return this.learnFrom(outcome);
    STATISTICS.blocks += outcome.end - run.plan.first;
    const factor =
      outcome.savedBytes > USUAL_SAVED_BYTES ? 0.5 : outcome.savedBytes > USUAL_SAVED_BYTES / 2 ? 1 : 2;
    this.groupsPerWorker = Math.min(Math.max(this.groupsPerWorker * factor, 2), GROUPS_PER_WORKER.most);
    if (outcome.end < run.plan.end) this.notBefore = run.plan.end;
    return outcome;
  }

  /** The launch has ended, perhaps early. */
  end(): void {
    if (this.run && !this.run.outcome) this.run.preempt();
    this.run = undefined;
    if (this.hasRun) Pool.shrink();
    this.hasRun = false;
  }

  /** Starts as many workers as the work is worth. */
  private enlist(next: number): { workers: number; loaded: number } {
    const { translation, blockWork, blockCount } = this;
    this.earlierWork ??= workGiven.get(translation) ?? 0;
    this.threads ??= simulatorThreads(Pool.size);
    const cost = translation.observed ? OBSERVED_COST * blockWork : blockWork;
    const work = this.earlierWork + cost * blockCount;
    workGiven.set(translation, work);
    const workers = Math.min(this.threads, Math.floor(work / TUNING.workPerWorker), blockCount - next);
    const pays =
      work * (1 - 1 / workers) >= TUNING.startWork && (blockCount - next) * cost >= TUNING.leastRunWork;
    if (workers < 2 || !pays) return { workers, loaded: 0 };
    let loaded: Int32Array;
    try {
      loaded = Pool.get().load(translation, workers);
    } catch {
      // The system allows no more threads or address space, and one core needs neither.
      this.notBefore = Infinity;
      return { workers, loaded: 0 };
    }
    for (let count = loaded[0]; TUNING.waits && count < workers; count = loaded[0])
      Atomics.wait(loaded, 0, count);
    return { workers, loaded: Atomics.load(loaded, 0) };
  }

  private start(first: number, groupBlocks: number, workers: number): void {
    const { translation, shape, blockCount, updated } = this;
    const { grid, block, dynamicSharedBytes, multiprocessors, observer, host } = this.options;
    const end = observer
      ? blockCount
      : Math.min(blockCount, first + workers * this.groupsPerWorker * groupBlocks);
    const plan = {
      geometry: { grid, block, dynamicSharedBytes, multiprocessors },
      shape,
      first,
      end,
      groupBlocks,
      mostBlockWork: Math.max(BLOCK_WORK.least, BLOCK_WORK.factor * this.blockWork),
      freeCost: TUNING.freeCost,
      updated,
      textures: host.textures?.(),
      workers,
    };
    this.run = new ParallelRun(Pool.get(), translation, plan, observer?.delegate?.());
    this.hasRun = true;
  }

  private learnFrom({ failure: { reason, offset }, block }: Rollback): undefined {
    STATISTICS.failures[reason] = (STATISTICS.failures[reason] ?? 0) + 1;
    const isNew = !this.updated.some(([start, end]) => offset >= start && offset < end);
    if (reason === "update" && isNew) {
      const extent = this.options.host.extentAt?.(offset) ?? [offset, offset + PAGE_BYTES];
      this.updated = this.updated.length < MOST_UPDATED ? [...this.updated, extent] : [[0, Infinity]];
      return;
    }
    if (reason === "cost") this.failures = Infinity;
    // Where every group fails, the tries that it takes to find that out stay few.
    this.notBefore = block + (this.groups?.blocks ?? 1) * 4 ** this.failures++;
  }
}
