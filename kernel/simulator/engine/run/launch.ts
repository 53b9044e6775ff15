import { alignUp } from "../../../ptx/index.ts";
import { formatBytes } from "../../../support/format.ts";
import { Arena } from "../arena.ts";
import { CONTROL, PARAMETERS } from "../layout.ts";
import { addressOf, type DeviceMemory, PAGE_BYTES, WORKSPACE_ALIGNMENT } from "../memory.ts";
import { Pool } from "../parallel/pool.ts";
import { Spreader } from "../parallel/spreader.ts";
import type { Tracer } from "../tracer.ts";
import type { Translation } from "../translate/translation.ts";
import type { DeviceFault, Launch, LaunchOptions, LaunchState, Loan } from "../types.ts";
import { type BlockShape, ThreadBlock } from "./block.ts";
import { advanceClock, blockIndexOf, describeBlock, describeGrid, storageBytes } from "./control.ts";
import { deadlockIn } from "./faults.ts";
import { ThreadFault } from "./machine.ts";
import { Probe } from "./probe.ts";
import { hostForReplay, Irreversible, TraceReader } from "./replay.ts";
import { UndoLog } from "./undo-log.ts";

const DEFAULT_BUDGET = 4_000_000;
const SHARED_GRANULE = 128;
/** The offsets of threads' storage are kept as signed 32-bit numbers. */
const STORAGE_END = 2 ** 31;
/** What one multiprocessor holds at most, which bounds the blocks that can wait for each other. */
const RESIDENT = { blocks: 32, threads: 2048 };
const MOST_UNDO_BYTES = 64 * 2 ** 20;
/** A replay that takes this many times the work of the first run is waiting for something outside it. */
const REPLAY_PATIENCE = 16;

/**
 * Runs a grid. Blocks run one after the other in the same storage; more become resident, as they
 * would be on a GPU, only when all that are resident seem to be waiting for another. A long launch
 * lets workers try ranges of its blocks, with the same outcome: see `Spreader`.
 */
export class GridLaunch implements Launch {
  readonly blockCount: number;
  blocksDone = 0;
  fault: DeviceFault | undefined;
  /** The first block that seemed to wait for another. From there on, blocks may have run side by side. */
  firstStalled: number | undefined;
  private state: LaunchState = "running";
  private blocksStarted = 0;
  private readonly resident: ThreadBlock[] = [];
  private readonly vacant: ThreadBlock[] = [];
  private cursor = 0;
  private stallsInARow = 0;
  private gridWorkspace: number | undefined;
  private overflow: { loan: Loan; room: Arena } | undefined;
  private readonly translation: Translation;
  private readonly options: LaunchOptions;
  private readonly shape: BlockShape;
  private readonly memory: DeviceMemory;
  private readonly undoLog: UndoLog | undefined;
  /** Since no block was last resident: the first that started, and the work done. */
  private recent = { first: 0, work: 0 };
  private begun = false;
  private readonly spreader: Spreader | undefined;
  private readonly probe: Probe | undefined;
  /** Done on this thread. */
  private work = 0;

  constructor(translation: Translation, options: LaunchOptions) {
    const { grid, block, dynamicSharedBytes, parameters, range, observer } = options;
    const isReplay = translation.traced && !translation.debug;
    this.probe = observer instanceof Probe ? observer : undefined;
    this.translation = translation;
    this.options = { ...options, parameters: Uint8Array.from(parameters) };
    this.memory = translation.module.machine.memory;
    this.blockCount = options.blocks?.length ?? grid[0] * grid[1] * grid[2];
    if (range) [this.blocksStarted, this.blocksDone, this.blockCount] = [range.first, range.first, range.end];
    this.undoLog = observer && new UndoLog(this.memory, isReplay ? Infinity : MOST_UNDO_BYTES);
    const sharedEnd = alignUp(translation.dynamicSharedStart + dynamicSharedBytes, SHARED_GRANULE);
    this.shape = { size: block, threads: block[0] * block[1] * block[2], sharedEnd };
    this.spreader = Spreader.for(translation, this.options, this.shape, this.blockCount);
  }

  run(budget = DEFAULT_BUDGET): LaunchState {
    if (this.ended) return this.state;
    const { spreader } = this;
    if (spreader?.running) return this.runInParallel(spreader);
    const { machine } = this.translation.module;
    Pool.preempt();
    if (!this.begun) this.begin();
    this.describeGrid();
    this.state = "running";
    try {
      for (const limit = this.work + budget; this.work < limit && !this.ended; this.work += this.advance()) {
        if (this.resident.length === 0 && spreader?.offer(this.blocksStarted, this.work)) break;
      }
      if (!this.ended) spreader?.anticipate(this.blocksStarted, this.work);
    } catch (error) {
      const block = this.resident[this.cursor];
      if (!(error instanceof ThreadFault)) throw error;
      this.fail({ ...block.locate(error.thread, error.position), kind: error.kind, message: error.message });
    } finally {
      machine.host = machine.probe = undefined;
      this.undoLog?.spill();
    }
    return this.state;
  }

  private runInParallel(spreader: Spreader): LaunchState {
    const success = spreader.advance();
    if (success) {
      this.blocksStarted = this.recent.first = success.end;
      advanceClock(this.memory, success.nanoseconds);
    }
    this.blocksDone = spreader.blocksDone ?? this.blocksStarted;
    if (this.blocksDone === this.blockCount) this.cancel();
    return this.state;
  }

  private get ended(): boolean {
    return this.state === "done" || this.state === "faulted";
  }

  cancel(): void {
    if (this.state !== "faulted") this.state = "done";
    this.spreader?.end();
    for (const { base } of [...this.resident.splice(0), ...this.vacant.splice(0)]) {
      // Which block was here last depends on the workers, and the next launch may read its stack unwritten.
      if (this.spreader?.isLong) this.zero(base);
      this.memory.workspace.free(base);
    }
    this.overflow?.loan.release();
    this.overflow = undefined;
    if (this.gridWorkspace === undefined) return;
    this.memory.setAccessible(alignUp(this.gridWorkspace, PAGE_BYTES), PAGE_BYTES, false);
    this.memory.workspace.free(this.gridWorkspace);
    this.gridWorkspace = undefined;
  }

  /** For debug code that has ended: puts back the global memory that it overwrote, unless that was too much. */
  undo(): boolean {
    if (!this.undoLog?.complete) return false;
    this.undoLog.open();
    this.undoLog.undo();
    return true;
  }

  private fail(fault: DeviceFault): void {
    this.fault = fault;
    this.state = "faulted";
    this.cancel();
  }

  private begin(): void {
    this.begun = true;
    const { sites, sharedVariables } = this.translation;
    const { observer, dynamicSharedBytes, cooperative } = this.options;
    observer?.begin({
      sites,
      sharedVariables: sharedVariables.map((each) => ({ ...each, bytes: each.bytes || dynamicSharedBytes })),
      sharedEnd: this.shape.sharedEnd,
    });
    this.gridWorkspace = cooperative ? this.memory.workspace.allocate(2 * PAGE_BYTES) : undefined;
    if (this.gridWorkspace === undefined) return;
    const page = alignUp(this.gridWorkspace, PAGE_BYTES);
    this.memory.bytes.fill(0, page, page + PAGE_BYTES);
    this.memory.setAccessible(page, PAGE_BYTES, true);
  }

  /** Other launches use the control area between this one's slices. */
  private describeGrid(): void {
    this.translation.module.machine.host = this.options.host;
    this.translation.module.machine.probe = this.probe;
    this.undoLog?.open();
    this.memory.bytes.set(this.options.parameters, PARAMETERS);
    const workspace =
      this.gridWorkspace === undefined ? 0n : addressOf(alignUp(this.gridWorkspace, PAGE_BYTES));
    describeGrid(this.translation, this.options, this.shape, workspace);
  }

  /** One round of one block. Returns the work done. */
  private advance(): number {
    if (this.resident.length === 0 && !this.admit()) return 0;
    const block = this.resident[this.cursor];
    describeBlock(this.memory, block, this.options.multiprocessors);
    this.probe?.enter(block);
    block.round();
    this.recent.work += block.work;
    advanceClock(this.memory, block.nanoseconds);
    if (block.liveWarps === 0) this.retire(block);
    else if (block.work === 0) this.fail(deadlockIn(block));
    else if (block.stalled) this.makeWay();
    return block.work;
  }

  private retire(block: ThreadBlock): void {
    this.options.observer?.blockEnded(block.slot);
    this.resident.splice(this.cursor, 1);
    this.vacant.push(block);
    if (this.cursor === this.resident.length) this.cursor = 0;
    this.stallsInARow = 0;
    this.state = "running";
    if (this.resident.length === 0 && this.translation.observed) this.offerReplay();
    if (++this.blocksDone === this.blockCount) this.cancel();
  }

  private offerReplay(): void {
    const last = this.blocksStarted === this.blockCount;
    this.options.observer?.blocksFinished({
      work: this.recent.work,
      last,
      run: (tracer) => this.replay(tracer),
    });
    this.recent = { first: this.blocksStarted, work: 0 };
    this.undoLog?.clear();
  }

  private replay(tracer: Tracer): boolean {
    const { undoLog, options, recent, memory } = this;
    undoLog?.spill();
    if (!undoLog?.complete || this.translation.signalsHost) return false;
    const traced = this.translation.forReplay();
    const observer = new TraceReader(traced, tracer, this.shape.threads);
    const range = { first: recent.first, end: this.blocksStarted };
    const again = new GridLaunch(traced, { ...options, host: hostForReplay(options.host), observer, range });
    const clock = memory.view.getBigUint64(CONTROL.clock, true);
    undoLog.undo();
    try {
      while (!again.ended && !tracer.exhausted && again.recent.work < REPLAY_PATIENCE * recent.work)
        again.run(1);
      return again.state === "done";
    } catch (error) {
      if (error instanceof Irreversible) return false;
      throw error;
    } finally {
      again.cancel();
      again.undoLog?.undo();
      undoLog.redo();
      memory.view.setBigUint64(CONTROL.clock, clock, true);
      this.describeGrid();
    }
  }

  private makeWay(): void {
    const waiting = this.resident.length;
    if (this.options.oneAtATime) return;
    this.firstStalled ??= this.resident[0].linearIndex;
    if (++this.stallsInARow >= waiting) {
      this.stallsInARow = 0;
      // Doubling keeps the cost of a grid-wide wait linear in the number of blocks.
      while (this.resident.length < 2 * waiting && this.hasRoom() && this.admit());
      if (this.resident.length === waiting && !this.ended) this.state = "stalled";
    }
    this.cursor = (this.cursor + 1) % Math.max(this.resident.length, 1);
  }

  private hasRoom(): boolean {
    const each = Math.min(RESIDENT.blocks, Math.floor(RESIDENT.threads / this.shape.threads));
    const fits = this.options.cooperative || this.resident.length < each * this.options.multiprocessors;
    return fits && this.blocksStarted < this.blockCount;
  }

  private admit(): boolean {
    let block = this.vacant.pop() ?? this.newBlock();
    if (!block) return false;
    const linear = this.options.blocks?.[this.blocksStarted] ?? this.blocksStarted;
    if (this.spreader?.startsGroup(linear)) block = this.cleared(block);
    this.blocksStarted++;
    if (this.probe?.traces(linear)) block = this.cleared(block);
    block.start(linear, blockIndexOf(linear, this.options.grid));
    this.resident.push(block);
    return true;
  }

  private zero(base: number): void {
    this.memory.clear(base, storageBytes(this.translation, this.shape));
  }

  private cleared({ base, slot }: ThreadBlock): ThreadBlock {
    this.zero(base);
    return new ThreadBlock(this.translation, this.shape, base, slot, this.options.observer, this.undoLog);
  }

  /** All blocks of a cooperative grid have to be resident, and checked ones can be too large for the workspace. */
  private allocateBorrowed(bytes: number): number | undefined {
    const { cooperative, host } = this.options;
    if (cooperative && !this.overflow) {
      const total = alignUp(bytes, WORKSPACE_ALIGNMENT) * (this.blockCount - this.blocksStarted);
      const loan = host.borrow?.(total);
      if (loan && loan.offset + total <= STORAGE_END)
        this.overflow = { loan, room: new Arena(loan.offset, total, WORKSPACE_ALIGNMENT) };
      else loan?.release();
    }
    return this.overflow?.room.allocate(bytes);
  }

  private newBlock(): ThreadBlock | undefined {
    const { translation, shape, resident, options } = this;
    const bytes = storageBytes(translation, shape);
    const base = this.memory.workspace.allocate(bytes) ?? this.allocateBorrowed(bytes);
    if (base !== undefined)
      return new ThreadBlock(translation, shape, base, resident.length, options.observer, this.undoLog);
    if (resident.length > 0 && !options.cooperative) return undefined;
    const needed = formatBytes(bytes * (options.cooperative ? this.blockCount : 1));
    const message = `its running threads need ${needed} for registers and stacks, more than the simulator has`;
    this.fail({ kind: "out-of-memory", message, ptxLine: 1, thread: [0, 0, 0], block: [0, 0, 0] });
    return undefined;
  }
}
