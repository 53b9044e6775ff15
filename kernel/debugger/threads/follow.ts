import {
  type DeviceView,
  QuietTracer,
  type Step,
  type TracedFunction,
  type TracedSpace,
} from "../../simulator/index.ts";
import { sumOf } from "../../support/lists.ts";
import type { Rerun } from "../rerun/rerun.ts";
import { DebugInfo } from "../variables/debug-info.ts";
import { BlockMemory, elementsIn, MOST_ELEMENTS } from "../variables/memory.ts";
import { Follower, type LineListener } from "./follower.ts";
import { type Outline, outlineOf } from "./outline.ts";

/** What has been read of one module. */
interface Reading {
  info: DebugInfo;
  outlines: WeakMap<TracedFunction, Outline>;
}

const readings = new WeakMap<object, Reading>();

function readingOf(rerun: Rerun): Reading {
  const { ptx, module } = rerun.code;
  if (module.files.size === 0)
    throw new Error(
      `${rerun.launch.signature.name} cannot be stepped through, since its PTX has no line information`,
    );
  const reading = readings.get(module) ?? {
    info: new DebugInfo(ptx, module.files, rerun.launch.code.files),
    outlines: new WeakMap(),
  };
  readings.set(module, reading);
  return reading;
}

/** Runs a block again, and follows some of its threads through the source. */
export class BlockFollower extends QuietTracer {
  /** The most elements that the variables of one function have, in those that have run so far. */
  elements = 0;
  narrow = true;
  readonly #rerun: Rerun;
  readonly #reading: Reading;
  readonly #followers: (Follower | undefined)[] = [];
  readonly #measured = new Set<Outline>();
  #listeners = new Map<number, LineListener>();
  #memory: BlockMemory | undefined;
  #view: DeviceView | undefined;
  #first = 0;
  #running = 0;

  constructor(rerun: Rerun) {
    super();
    this.#rerun = rerun;
    this.#reading = readingOf(rerun);
  }

  /** `listeners` are by the threads' places in the block. Gives what ended the block early, if anything did. */
  run(block: number, listeners: Map<number, LineListener>): string | undefined {
    this.#listeners = listeners;
    this.#running = listeners.size;
    this.#first = block * this.#rerun.blockThreads;
    const fault = this.#rerun.trace(block, this);
    if (this.#memory) this.#memory.isReadable = false;
    if (!this.exhausted) for (const follower of this.#followers) follower?.end();
    return fault?.message;
  }

  begin(view: DeviceView): void {
    this.#view = view;
  }

  override blockStarted(): void {
    this.#memory = new BlockMemory(this.#reading.info, this.#view as DeviceView, this.#rerun.arrays);
    for (const [thread, listener] of this.#listeners) {
      const ended = (): void => {
        listener.ended?.();
        this.exhausted ||= --this.#running === 0;
      };
      this.#followers[thread] = new Follower(
        this.#memory,
        this.#first + thread,
        (step) => this.#outlineOf(step),
        { ...listener, ended },
      );
    }
  }

  follows(thread: number): boolean {
    return this.#listeners.has(thread);
  }

  override step(thread: number, step: Step, frame: number): void {
    this.#followers[thread - this.#first]?.step(step, frame);
  }

  override result(thread: number, register: number, low: number, high: number): void {
    this.#followers[thread - this.#first]?.result(register, low, high);
  }

  override access(thread: number, writes: boolean, space: TracedSpace, offset: number, bytes: number): void {
    this.#followers[thread - this.#first]?.access(writes, space, offset, bytes);
  }

  skipped(thread: number, writes: boolean, address: bigint): void {
    this.#followers[thread - this.#first]?.skipped(writes, address);
  }

  failed(thread: number, _kind: string, message: string): void {
    this.#followers[thread - this.#first]?.end(message);
  }

  #outlineOf({ function: fn }: Step): Outline {
    const { info, outlines } = this.#reading;
    const outline = outlines.get(fn) ?? outlineOf(info, fn);
    if (this.#measured.has(outline)) return outline;
    outlines.set(fn, outline);
    this.#measured.add(outline);
    const sizes = outline.stored.map(({ type }) => elementsIn(type) || this.#rerun.launch.sharedBytes / 4);
    this.elements = Math.max(
      this.elements,
      sumOf(sizes, (size) => (size > MOST_ELEMENTS ? 0 : size)),
    );
    return outline;
  }
}
