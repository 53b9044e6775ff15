import { setTimeout } from "node:timers";
import { CudaError } from "../driver/index.ts";
import { critical } from "../support/critical.ts";
import type { ContextResource } from "./context.ts";
import type { Ledger } from "./ledger.ts";

const LOOK_EVERY_MS = 20;

interface PostponedCall {
  context: ContextResource;
  isDue(): boolean;
  call(): void;
}

/** Driver calls that finish a release, and have to wait although the ledger has the resource as released. */
export class Postponed {
  readonly #ledger: Ledger;
  readonly #calls = new Set<PostponedCall>();
  #isLooking = false;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  add(context: ContextResource, isDue: () => boolean, call: () => void): void {
    this.#calls.add({ context, isDue, call });
    this.#lookLater();
  }

  /** Makes the call that ends a context: now, or else after those that still need it. */
  endContext(context: ContextResource, call: () => void): void {
    const earlier = [...this.#calls].filter((each) => each.context === context);
    if (earlier.length === 0) call();
    else this.add(context, () => !earlier.some((each) => this.#calls.has(each)), call);
  }

  /** Makes the calls that are due, or `all`. */
  run(all: boolean = false): void {
    for (const postponed of this.#calls) {
      if (!all && !postponed.isDue()) continue;
      critical(() => {
        this.#calls.delete(postponed);
        // Nobody is there to hear of a failure. The trace has it.
        this.#ledger.quietly(postponed.call, (error) => {
          if (!(error instanceof CudaError)) throw error;
        });
      });
    }
  }

  #lookLater(): void {
    if (this.#isLooking || this.#calls.size === 0) return;
    this.#isLooking = true;
    const look = (): void => {
      this.#isLooking = false;
      // A free would block behind running kernels, and spoil a capture.
      if (![...this.#ledger.contexts.all].some(({ busy, capturing }) => busy || capturing)) this.run();
      this.#lookLater();
    };
    setTimeout(() => critical(look), LOOK_EVERY_MS).unref();
  }
}
