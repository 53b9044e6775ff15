import { constants } from "node:os";
import { SIGNALS } from "../support/signal-actions.ts";

/** A signal stops the cell and ends the kernel in order. The abort's reason is the exit status. */
export function abortOnSignals(announce: () => void): AbortSignal {
  const controller = new AbortController();
  for (const name of SIGNALS) {
    process.on(name, () => {
      // Under npm one Ctrl-C arrives twice: from the terminal, and passed on.
      if (controller.signal.aborted) return;
      announce();
      controller.abort(128 + constants.signals[name]);
    });
  }
  return controller.signal;
}
