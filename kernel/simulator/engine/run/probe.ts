import { FAULT_BUDGET } from "../../../ptx/index.ts";
import { CONTROL, LOCAL_WINDOW, NOWHERE, SHARED_WINDOW, THREAD, WARP_SIZE } from "../layout.ts";
import { ADDRESS_BASE, addressOf, MEMORY_START } from "../memory.ts";
import type { ObservedLaunch, Observer } from "../observer.ts";
import type { DebugTracer, DeviceView, Step, TracedSpace } from "../tracer.ts";
import type { TracedStep } from "../translate/steps.ts";
import type { Translation } from "../translate/translation.ts";
import type { CodePosition } from "../types.ts";
import type { ThreadBlock } from "./block.ts";
import { forEachLane } from "./gates.ts";
import { type Machine, ThreadFault } from "./machine.ts";

const WINDOWS = {
  global: ADDRESS_BASE,
  shared: SHARED_WINDOW,
  local: LOCAL_WINDOW,
  const: ADDRESS_BASE,
  param: ADDRESS_BASE,
};

/** A guard does not know which instruction it serves. */
const NO_POSITION: CodePosition = { ptxLine: 0 };

/** Thrown through generated code, once the tracer wants no more. */
export class Exhausted {}

/** Takes the events of debug code to a tracer, and shows it the running block. Generated code names a thread by its storage. */
export class Probe implements Observer, DeviceView {
  readonly profile = false;
  shared: DeviceView["shared"] = [];
  readonly traces: (block: number) => boolean;
  /** How many traced blocks have ended. */
  ended = 0;
  private readonly steps: readonly Step[];
  private readonly machine: Machine;
  private readonly words: Int32Array;
  private readonly tracer: DebugTracer;
  private readonly threads: number;
  /** By slot. */
  private readonly resident: {
    linearIndex: number;
    isNew: boolean;
    written?: Uint8Array;
    misses?: Uint16Array;
  }[] = [];
  private block!: ThreadBlock;
  private firstThread = 0;

  constructor(translation: Translation, tracer: DebugTracer, threads: number, traces: Probe["traces"]) {
    this.steps = translation.steps;
    this.machine = translation.module.machine;
    this.words = this.machine.memory.words;
    this.tracer = tracer;
    this.threads = threads;
    this.traces = traces;
  }

  begin({ sharedVariables }: ObservedLaunch): void {
    this.shared = sharedVariables.map(({ name, offset, bytes }) => ({
      name,
      address: SHARED_WINDOW + BigInt(offset),
      bytes,
    }));
    this.tracer.begin?.(this);
  }

  blockStarted(slot: number, linearIndex: number): void {
    this.resident[slot] = { linearIndex, isNew: true };
  }

  /** Comes before each round of a block. */
  enter(block: ThreadBlock): void {
    const { tracer, words } = this;
    const resident = this.resident[block.slot];
    this.block = block;
    this.firstThread = block.linearIndex * this.threads;
    if (!resident.isNew) return;
    resident.isNew = false;
    const traced = this.traces(block.linearIndex);
    if (traced) tracer.blockStarted(block.linearIndex);
    for (const warp of block.warps) {
      forEachLane(warp.present, (lane) => {
        const number = warp.index * WARP_SIZE + lane;
        words[(warp.thread(lane) + THREAD.number) >> 2] = number;
        words[(warp.thread(lane) + THREAD.followed) >> 2] = Number(
          traced && (tracer.follows?.(number) ?? true),
        );
      });
    }
  }

  blockEnded(slot: number): void {
    const { linearIndex } = this.resident[slot];
    if (!this.traces(linearIndex)) return;
    this.ended++;
    this.tracer.blockEnded?.(linearIndex);
  }

  warpSync(_: number, warp: number, lanes: number): void {
    if (this.traces(this.block.linearIndex)) this.tracer.meet(this.firstThread + warp * WARP_SIZE, lanes);
  }

  // Checks report these.
  records(): void {}
  barrier(): void {}
  divergentBarrier(): void {}
  badMask(): void {}
  oddValue(): void {}
  blocksFinished(): void {}

  step(storage: number, index: number, frame: number): void {
    if (this.tracer.exhausted) throw new Exhausted();
    this.tracer.step(this.threadAt(storage), this.steps[index], frame);
  }

  result(storage: number, register: number, low: number, high: number): void {
    this.tracer.result(this.threadAt(storage), register, low, high);
  }

  access(storage: number, writes: boolean, offset: number, bytes: number): void {
    const { tracer, words } = this;
    const thread = this.threadAt(storage);
    const inShared = offset - words[CONTROL.sharedBase >> 2];
    if (inShared >= 0 && inShared < words[CONTROL.sharedEnd >> 2]) {
      if (writes && !tracer.select) this.written.fill(1, inShared, inShared + bytes);
      if (words[(storage + THREAD.followed) >> 2]) tracer.access(thread, writes, "shared", inShared, bytes);
    } else if (offset >= MEMORY_START) tracer.access(thread, writes, "global", offset, bytes);
    else if (offset !== NOWHERE) tracer.access(thread, writes, "private", offset, bytes);
    else
      tracer.skipped?.(
        thread,
        writes,
        this.machine.memory.view.getBigUint64(CONTROL.faultAddress, true),
        bytes,
      );
  }

  /** Any thread's access is about to be skipped. As under checks, too many stop it, or a runaway loop would never end. */
  missed(storage: number): void {
    const resident = this.resident[this.block.slot];
    const number = this.words[(storage + THREAD.number) >> 2];
    resident.misses ??= new Uint16Array(this.threads);
    if (++resident.misses[number] <= FAULT_BUDGET) return;
    const message = `a thread made ${FAULT_BUDGET} bad accesses, and was stopped as a checked launch would be`;
    throw new ThreadFault("illegal-address", message, NO_POSITION, storage);
  }

  /** For an instruction that reads in JavaScript. */
  readsOf(storage: number): ((offset: number, bytes: number) => void) | undefined {
    if (!this.words[(storage + THREAD.followed) >> 2]) return undefined;
    return (offset, bytes) => this.access(storage, false, offset, bytes);
  }

  copy(to: number, from: number, bytes: number): void {
    this.tracer.copy(to, from, bytes);
  }

  shuffle(storage: number, source: number): void {
    this.tracer.shuffle(this.threadAt(storage), source);
  }

  fail(storage: number, kind: "assert" | "trap", message: string): void {
    if (this.traces(this.block.linearIndex)) this.tracer.failed?.(this.threadAt(storage), kind, message);
  }

  read(thread: number, address: bigint, bytes: number): Uint8Array | undefined {
    const storage = this.storageOf(thread);
    const [first, last] = [0, Math.max(bytes - 1, 0)].map((at) =>
      this.machine.resolve(address + BigInt(at), storage),
    );
    if (first === undefined || last === undefined) return undefined;
    return this.machine.memory.bytes.slice(first, first + bytes);
  }

  isWritten(address: bigint, bytes: number): Uint8Array {
    const offset = Number(address - SHARED_WINDOW);
    return this.written.slice(offset, offset + bytes);
  }

  generic(space: keyof typeof WINDOWS, address: bigint): bigint {
    return space === "global" ? address : WINDOWS[space] + BigInt.asUintN(32, address);
  }

  spaceOf(address: bigint): ReturnType<DeviceView["spaceOf"]> {
    return (["global", "shared", "local"] as const).find((space) => WINDOWS[space] >> 32n === address >> 32n);
  }

  variable(thread: number, step: Step, frame: number, name: string): bigint | undefined {
    const placement = (step as TracedStep).function.placement(name);
    if (!placement) return undefined;
    const { space, offset } = placement;
    if (space === "frame") return this.accessed(thread, "private", frame + offset);
    return WINDOWS[space] + BigInt(offset);
  }

  accessed(thread: number, space: TracedSpace, offset: number): bigint {
    if (space === "shared") return SHARED_WINDOW + BigInt(offset);
    const inStack = offset - this.storageOf(thread) - THREAD.stack;
    const isLocal = inStack >= 0 && inStack < this.words[CONTROL.stackBytes >> 2];
    return isLocal ? LOCAL_WINDOW + BigInt(inStack) : addressOf(offset);
  }

  private get written(): Uint8Array {
    const resident = this.resident[this.block.slot];
    resident.written ??= new Uint8Array(this.words[CONTROL.sharedEnd >> 2]);
    return resident.written;
  }

  private threadAt(storage: number): number {
    return this.firstThread + this.words[(storage + THREAD.number) >> 2];
  }

  private storageOf(thread: number): number {
    const number = thread % this.threads;
    return this.block.warps[number >> 5].thread(number % WARP_SIZE);
  }
}
