import { critical } from "../../support/critical.ts";
import { createHeap } from "../engine/engine.ts";
import { addressOf, offsetOf } from "../engine/memory.ts";
import { GridLaunch } from "../engine/run/launch.ts";
import { Exhausted, Probe } from "../engine/run/probe.ts";
import type { DebugTracer } from "../engine/tracer.ts";
import type { Translation } from "../engine/translate/translation.ts";
import type { DeviceFault, Heap, Image, LaunchHost, LaunchOptions, Texture } from "../engine/types.ts";
import { volume } from "../occupancy.ts";
import { QuietTracer } from "./quiet-tracer.ts";
import { Watch, WatchTracer, type Writers } from "./watch.ts";
import { type Contents, Workbench } from "./workbench.ts";
import { type KernelCode, WorkbenchKernel } from "./workbench-kernel.ts";

/** A launch whose pointers lead to addresses from `placeApart`. */
export interface PlacedLaunch {
  options: Pick<
    LaunchOptions,
    "grid" | "block" | "dynamicSharedBytes" | "cooperative" | "multiprocessors" | "parameters"
  >;
  /** What reaches a block quickly, and what tracers see. They may be the same. */
  optimized: KernelCode;
  traced: KernelCode;
  /** In address order. */
  memory: Contents[];
  textures: ReadonlyMap<bigint, Texture>;
  surfaces: ReadonlyMap<bigint, Image>;
  heapBytes: number;
  /** Whether it is known that nothing that a block reads is written by any. */
  independent: boolean;
}

/** Runs `step`, and then `undo`, even after an interrupt. */
export type Protect = (step: () => void, undo: () => void) => void;

const SILENT = new QuietTracer(() => false);
const SPOILT = Infinity;
/** Of debug code, between chances for an interrupt. */
const TRACED_SLICE = 200_000;

/** Runs chosen blocks of one launch under a tracer, again and again, each time with memory as they found it. */
export class BlockRunner {
  private readonly launch: PlacedLaunch;
  private readonly protect: Protect;
  private readonly bench: Workbench;
  private readonly optimized: WorkbenchKernel;
  private readonly traced: WorkbenchKernel;
  private readonly host: LaunchHost;
  private readonly blockCount: number;
  private readonly threads: number;
  /** Memory is as this block finds it. */
  private next = SPOILT;
  /** Whether the launch has bad accesses or failed asserts, which only debug code gets past. */
  private needsGuards = false;
  /** The same, or a write just outside an array that nothing reads. */
  metTrouble = false;
  private heapAddress: bigint | undefined;
  private heap: Heap | undefined;
  /** From this block on, as far as is known, blocks run side by side. So none of them can be run alone. */
  sideBySideFrom: number;

  constructor(launch: PlacedLaunch, protect: Protect) {
    const { options, optimized, traced, memory, textures, surfaces } = launch;
    this.launch = launch;
    this.protect = protect;
    this.blockCount = volume(options.grid);
    this.threads = volume(options.block);
    this.sideBySideFrom = options.cooperative ? 0 : this.blockCount;
    this.bench = new Workbench(memory);
    this.optimized = WorkbenchKernel.on(this.bench, optimized);
    this.traced = traced === optimized ? this.optimized : WorkbenchKernel.on(this.bench, traced);
    this.host = {
      print() {},
      texture: (handle) => textures.get(handle),
      textures: () => textures,
      surface: (handle) => surfaces.get(handle),
      heap: () => {
        this.heapAddress ??= addressOf(this.bench.allocate(launch.heapBytes).start);
        this.heap ??= createHeap(this.heapAddress, launch.heapBytes);
        return this.heap;
      },
      extentAt: (offset) => {
        const part = this.bench.partAt(offset);
        return part && [part.start, part.end];
      },
    };
  }

  /** The engine's memory. It is this launch's during a trace, and just after `writersOf`. */
  get view(): DataView {
    return this.bench.machine.memory.view;
  }

  /** Traces the blocks from `first` up to `end` that `chosen` accepts. Gives the fault that ended them, if one did. */
  trace(
    first: number,
    end: number,
    tracer: DebugTracer,
    chosen?: ReadonlySet<number>,
  ): DeviceFault | undefined {
    const alone = tracer.narrow && this.launch.independent && first < this.sideBySideFrom;
    const reached = this.reach(alone ? 0 : first);
    const start = alone ? first : reached;
    const translation = this.traced.debugTranslation(tracer.select);
    const traces = (block: number): boolean => block >= first && block < end && (chosen?.has(block) ?? true);
    const probe = new Probe(translation, tracer, this.threads, traces);
    const count = chosen ? [...chosen].filter(traces).length : end - first;
    // Debug code polls wherever it calls an atomic function, so only optimised code tells whether a block can wait.
    const oneAtATime = alone || !this.optimized.translation("plain").blocks.some(({ polls }) => polls);
    const range = { first: start, end: oneAtATime ? end : this.blockCount };
    const run = this.run(
      translation,
      { range, oneAtATime, observer: probe },
      () => tracer.exhausted || probe.ended === count,
    );
    if (!this.heap && run.undo()) this.next = reached;
    return run.fault;
  }

  /** Runs the whole launch, to find who writes to these bytes. */
  writersOf(address: bigint, bytes: number): Writers {
    const watched = { watchedStart: offsetOf(address), watchedEnd: offsetOf(address) + bytes };
    const watch = new Watch(watched);
    this.rewindTo(0);
    if (this.blockCount === 0 || this.runFast(this.blockCount, watch)) return watch.writers;
    const tracer = new WatchTracer(watched, this.threads);
    this.runGuarded(this.blockCount, tracer);
    return tracer.writers;
  }

  release(): void {
    this.bench.release();
  }

  /** Runs the blocks before this one. Gives the block that is next, which is an earlier one if they run side by side. */
  private reach(block: number): number {
    for (;;) {
      const end = Math.min(block, this.sideBySideFrom);
      this.rewindTo(end);
      if (this.next === end) return end;
      if (!this.runFast(end)) this.runGuarded(end, SILENT);
    }
  }

  private rewindTo(block: number): void {
    if (this.next <= block && this.bench.occupied) return;
    this.next = SPOILT;
    this.bench.reset();
    this.heap = undefined;
    this.next = 0;
  }

  /** False if it needs guards. */
  private runFast(end: number, watch?: Watch): boolean {
    if (this.needsGuards) return false;
    const translation = this.optimized.translation(watch ? "observed" : "plain");
    const fault = this.runOptimized(translation, end, watch);
    const { overrun } = this.bench;
    this.metTrouble ||= fault || overrun;
    if (!fault && (this.launch.independent || !overrun)) return true;
    this.next = SPOILT;
    this.needsGuards = true;
    this.rewindTo(0);
    return false;
  }

  /** A block that deadlocks, or overflows its stack, is left as far as it got. */
  private runGuarded(end: number, tracer: DebugTracer): void {
    const translation = this.optimized.debugTranslation(tracer.select);
    while (this.next < end)
      this.runOptimized(
        translation,
        end,
        new Probe(translation, tracer, this.threads, () => tracer !== SILENT),
      );
  }

  private runOptimized(translation: Translation, end: number, observer: LaunchOptions["observer"]): boolean {
    // A block that waits for one that is not to run would never end.
    const stuck = ({ firstStalled }: GridLaunch): boolean =>
      end < this.blockCount && firstStalled !== undefined;
    const { fault, blocksDone, firstStalled } = this.run(
      translation,
      { range: { first: this.next, end }, observer },
      stuck,
    );
    if (firstStalled === undefined) this.next = fault ? blocksDone + 1 : end;
    else this.sideBySideFrom = Math.min(this.sideBySideFrom, firstStalled);
    return fault !== undefined;
  }

  private run(
    translation: Translation,
    more: Partial<LaunchOptions>,
    stops: (run: GridLaunch) => boolean,
  ): GridLaunch {
    const run = new GridLaunch(translation, { ...this.launch.options, host: this.host, ...more });
    const slice = (): boolean => /running|stalled/.test(run.run(translation.debug && TRACED_SLICE));
    this.next = SPOILT;
    this.bench.resetClock();
    this.protect(
      () => {
        try {
          while (critical(slice) && !stops(run));
        } catch (error) {
          if (!(error instanceof Exhausted)) throw error;
        }
      },
      () => critical(() => run.cancel()),
    );
    return run;
  }
}
