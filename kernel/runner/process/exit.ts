import { constants } from "node:os";
import { STUCK_AT_SHUTDOWN } from "../../support/runner-protocol.ts";
import { loadedNotebook } from "../device/load.ts";
import { listenForGood, reportUncaught } from "../errors/uncaught.ts";
import { announceExit, announceRelease, isOrphaned } from "../interrupts/main-thread.ts";
import { setForeground } from "../interrupts/ownership.ts";
import { writeAll } from "./pipes.ts";

/** A cell may replace `process.exit`, as test tools do. */
const exit = process.exit.bind(process);

export function leave(status: number = 0): never {
  return exit(status);
}

function releaseEverything(): void {
  setForeground();
  const { stuck, failures } = loadedNotebook()?.shutdown(announceRelease) ?? { stuck: false, failures: [] };
  for (const failure of failures) reportUncaught("While shutting down", failure);
  if (stuck) writeAll(2, Buffer.from(STUCK_AT_SHUTDOWN));
  // The signal goes to this process's group. With no supervisor, nobody else would end its children.
  process.kill(-process.pid, stuck || isOrphaned() ? "SIGKILL" : "SIGTERM");
}

/** Makes every way out that runs JavaScript pass through an ordered release. */
export function releaseOnExit(): void {
  // Not a listener, which a cell could remove, and which would run before the cell's own listeners.
  const emit = process.emit.bind(process) as (event: string, ...args: unknown[]) => boolean;
  process.emit = ((event: string, ...args: unknown[]) => {
    // An interrupt sends SIGINT to the whole group, for the sake of child processes. Libraries take it to mean "exit".
    if (event === "SIGINT") return true;
    if (event !== "exit") return emit(event, ...args);
    announceExit();
    try {
      return emit(event, ...args);
    } finally {
      releaseEverything();
    }
  }) as typeof process.emit;
  for (const signal of ["SIGTERM", "SIGHUP"] as const) {
    listenForGood(signal, () => leave(128 + constants.signals[signal]));
  }
  listenForGood("SIGINT", () => {});
}
