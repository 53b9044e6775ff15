import { inspect } from "node:util";
import type { CudaArray } from "../index.ts";
import { LifetimeError } from "../ledger/index.ts";
import { type Fault, type KernelFault, type Region, session } from "../runtime/index.ts";
import { type Controllable, type ControlPanel, controlsSymbol } from "../support/controls.ts";
import { displaySymbol, type MimeBundle } from "../support/mime.ts";
import { refuseCloning } from "../support/threads.ts";
import { show } from "../support/validate.ts";
import type { CapturedLaunch } from "./capture/model.ts";
import { ElementOrigins } from "./explain/element-origins.ts";
import { explain } from "./explain/target.ts";
import { Rerun } from "./rerun/rerun.ts";
import { Stepper } from "./stepper/stepper.ts";
import { type Subject, subjectOf } from "./stepper/subject.ts";
import { Timeline } from "./stepper/timeline.ts";
import { WarpPicture } from "./stepper/warp-picture.ts";
import type { ThreadOptions } from "./threads/thread.ts";
import type { WarpOptions } from "./threads/warp.ts";

export let rerunOf: (debug: KernelDebug) => Rerun;

/**
 * One launch, on copies of its arguments, which the simulator runs again for each question. The copies are in host
 * memory, and go when this is disposed of or unreachable. It shows as a stepper, in the first thread that has a fault, or
 * else in the first thread.
 */
export class KernelDebug implements Controllable {
  readonly #subject: Subject;
  readonly #regionOf: ((array: unknown) => Region | undefined) | undefined;
  #held: Rerun | undefined;
  #first: Stepper | undefined;

  static {
    rerunOf = (debug) => debug.#rerun;
  }

  /** @internal `regionOf` finds the memory of the typed API's arrays. */
  constructor(launch: CapturedLaunch, regionOf?: (array: unknown) => Region | undefined) {
    refuseCloning(this);
    this.#held = new Rerun(launch);
    this.#subject = subjectOf(() => this.#rerun);
    this.#regionOf = regionOf;
    if (launch.reachesHeap)
      session.hooks.notice(
        `Warning: ${launch.signature.name} can reach blocks that earlier launches took with malloc. The debugger has no copies of those, so it takes any use of them for a fault.`,
      );
  }

  /** What a checked launch would throw, if anything. Races and uninitialised reads count. */
  get fault(): KernelFault | undefined {
    return this.#rerun.fault();
  }

  /** As in a `KernelFault`. Empty if there are none. */
  get faults(): readonly Fault[] {
    return this.fault?.faults ?? [];
  }

  /**
   * The lines that one thread runs, in order, each with its variables afterwards and its reads and writes:
   * `thread({ block: 2, thread: [5, 1] }).steps`. Long loops keep their first and last iterations; `from` and `count`
   * give any steps in between.
   */
  thread(options?: ThreadOptions): Stepper {
    return new Stepper(this.#subject, new Timeline(this.#subject, this.#subject.thread(options)));
  }

  /** Which lanes of one warp run which line, with a variable's value in each: `warp({ block: 2, warp: 1, variable: "sum" })`. */
  warp(options?: WarpOptions): WarpPicture {
    return new WarpPicture(this.#subject, this.#subject.warp(options));
  }

  /**
   * Which threads wrote an element, at which lines, and from which elements of global memory. `array` is an array that
   * the launch was given, a view of one, or a name. `index` is flat, or a list such as `[row, column]`.
   */
  explain(array: CudaArray | string, index: number | readonly number[]): ElementOrigins {
    const target = typeof array === "string" ? array : this.#regionOf?.(array);
    if (target === undefined)
      throw new TypeError(`explain takes an array or its name, and an index, but got ${show(array)}`);
    return new ElementOrigins(explain(this.#rerun, target, index));
  }

  /** Whether `dispose()` was called. */
  get disposed(): boolean {
    return this.#held === undefined;
  }

  /** Frees the copies. Steps and explanations that it has given stay as they are. */
  dispose(): void {
    this.#held?.dispose();
    this.#held = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** The bytes of a PNG file of its stepper. */
  png(): Uint8Array {
    return this.#stepper.png();
  }

  /** Its stepper as text. */
  toString(): string {
    return String(this.#stepper);
  }

  [displaySymbol](): MimeBundle {
    return this.#stepper[displaySymbol]();
  }

  [controlsSymbol](): ControlPanel {
    return this.#stepper[controlsSymbol]();
  }

  /** Being looked at, in a list of variables for one, must not run the launch. */
  [inspect.custom](): string {
    return `KernelDebug of ${this.#subject.kernel}${this.disposed ? " (disposed of)" : ""}`;
  }

  get #stepper(): Stepper {
    if (this.#first) return this.#first;
    const { block, thread, line, file } = this.faults[0] ?? {};
    const fault = this.fault && { headline: this.fault.message.split("\n")[0], line, file };
    const timeline = new Timeline(this.#subject, this.#subject.thread({ block, thread }), fault);
    this.#first = new Stepper(this.#subject, timeline);
    return this.#first;
  }

  get #rerun(): Rerun {
    if (this.#held) return this.#held;
    const message = `The result of ${this.#subject.kernel}.debug() was used after it was disposed of\n  Call debug() again.`;
    throw new LifetimeError(message, 0);
  }
}
