import { type CapturedLaunch, Rerun } from "../../debugger/index.ts";
import { LifetimeError } from "../../ledger/index.ts";
import type { Fault, KernelFault } from "../../runtime/index.ts";
import { refuseCloning } from "../../support/threads.ts";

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

  /** What a checked launch would throw, if anything. Races and uninitialised reads count. */
  get fault(): KernelFault | undefined {
    return this.#rerun.fault();
  }

  /** As in a `KernelFault`. Empty if there are none. */
  get faults(): readonly Fault[] {
    return this.fault?.faults ?? [];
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
