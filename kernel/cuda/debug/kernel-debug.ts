import {
  type CapturedLaunch,
  explain,
  Rerun,
  type ThreadOptions,
  type ThreadTrace,
  traceThread,
  traceWarp,
  type WarpOptions,
  type WarpTrace,
} from "../../debugger/index.ts";
import { LifetimeError } from "../../ledger/index.ts";
import type { Fault, KernelFault } from "../../runtime/index.ts";
import { refuseCloning } from "../../support/threads.ts";
import { show } from "../../support/validate.ts";
import { type CudaArray, regionOf } from "../memory/array.ts";
import { ElementOrigins } from "./element-origins.ts";

/**
 * One launch, on copies of its arguments, which the simulator runs again for each question. The copies are in host
 * memory, and go when this is disposed of or unreachable.
 */
export class KernelDebug {
  readonly #name: string;
  #held: Rerun | undefined;

  /** @internal */
  constructor(launch: CapturedLaunch) {
    refuseCloning(this);
    this.#name = launch.signature.name;
    this.#held = new Rerun(launch);
  }

  /** @internal */
  static rerunOf(debug: KernelDebug): Rerun {
    return debug.#rerun;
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
  thread(options?: ThreadOptions): ThreadTrace {
    return traceThread(this.#rerun, options);
  }

  /** Which lanes of one warp run which line, with a variable's value in each: `warp({ block: 2, warp: 1, variable: "sum" })`. */
  warp(options?: WarpOptions): WarpTrace {
    return traceWarp(this.#rerun, options);
  }

  /**
   * Which threads wrote an element, at which lines, and from which elements of global memory. `array` is an array that
   * the launch was given, a view of one, or a name. `index` is flat, or a list such as `[row, column]`.
   */
  explain(array: CudaArray | string, index: number | readonly number[]): ElementOrigins {
    const target = typeof array === "string" ? array : regionOf(array as unknown);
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

  get #rerun(): Rerun {
    if (this.#held) return this.#held;
    const message = `The result of ${this.#name}.debug() was used after it was disposed of\n  Call debug() again.`;
    throw new LifetimeError(message, 0);
  }
}
