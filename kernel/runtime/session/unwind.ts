import type { Execution } from "../../ledger/index.ts";

/** `idle` is false if work on the device would not stop, so that a release would block. */
type Undo = (idle: boolean) => void;

/** What `finally` would have done, had an interrupt not skipped it. */
export class UnwindStack {
  readonly #entries = new Map<Undo, Execution | undefined>();

  /** With an `execution`, only an interrupt of that one undoes it. */
  push(undo: Undo, execution?: Execution): void {
    this.#entries.set(undo, execution);
  }

  /** For work that has ended by itself. Async work may end in any order. */
  remove(undo: Undo): void {
    this.#entries.delete(undo);
  }

  /** Runs `step`, and then `undo`, however it ends. */
  protect<Result>(step: () => Result, undo: () => void): Result {
    this.push(undo);
    try {
      return step();
    } finally {
      undo();
      this.remove(undo);
    }
  }

  /** Undoes, latest first, what `interrupted` left open. */
  run(interrupted: Execution, idle: boolean, failures: unknown[]): void {
    for (const [undo, execution = interrupted] of [...this.#entries].reverse()) {
      if (execution !== interrupted) continue;
      this.remove(undo);
      try {
        undo(idle);
      } catch (error) {
        failures.push(error);
      }
    }
  }
}
