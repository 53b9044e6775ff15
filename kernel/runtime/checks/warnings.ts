import type { Execution } from "../../ledger/index.ts";
import type { Session } from "../session/session.ts";
import { type Explanation, textOf } from "./explanation.ts";
import type { Fault } from "./fault.ts";

const MOST_SHOWN = 20;
const MOST_KEPT = 200;

function keyOf({ kind, kernel, file, line, array, other }: Fault): string {
  return [kind, kernel, file, line, array, other?.kernel, other?.line].join();
}

/**
 * Mistakes that harm neither memory nor the process. Each is shown once in a cell. With strict checks it is kept
 * instead, for the next wait to throw.
 */
export class Warnings {
  /** They hear of every warning, also of one that has been shown before. */
  readonly listeners = new Set<(fault: Fault, text: string) => void>();
  /** Hears only of those that are new in their cell. */
  onNew: ((fault: Fault, text: string) => void) | undefined = undefined;
  readonly #session: Session;
  readonly #latest = new Map<string, { fault: Fault; text: string }>();
  readonly #pending = new Map<string, Explanation>();
  #execution: Execution | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Those of the running cell, or else of the latest that had any. */
  list(): Fault[] {
    return [...this.#latest.values()].map(({ fault }) => fault);
  }

  /** The text of the latest warning about an array, or else of the running cell's latest. */
  latestAbout(array: string | undefined): string | undefined {
    const { execution } = this.#session;
    const all = [...this.#latest.values()];
    const own = all.findLast(({ fault }) => array !== undefined && fault.array === array);
    return (own ?? (this.#execution === execution ? all.at(-1) : undefined))?.text;
  }

  /** Where no wait may follow, as when a value is shown, `mayThrow` is false. */
  add(explanation: Explanation, mayThrow: boolean = true): void {
    const { fault } = explanation;
    const { settings, hooks } = this.#session;
    const text = textOf(explanation);
    const isNew = this.record(fault, text);
    if (settings.strict && mayThrow) {
      if (!this.#pending.has(keyOf(fault)) && this.#pending.size < MOST_KEPT)
        this.#pending.set(keyOf(fault), explanation);
    } else if (isNew && this.#latest.size <= MOST_SHOWN) hooks.notice(`Warning: ${text}`);
    else if (isNew && this.#latest.size === MOST_SHOWN + 1)
      hooks.notice("There were more warnings, which cuda.warnings() lists.");
  }

  /** Lists a warning without showing it, and tells whether it is new in this cell. */
  record(fault: Fault, text: string): boolean {
    const { execution } = this.#session;
    if (execution !== this.#execution) this.#latest.clear();
    this.#execution = execution;
    for (const listener of this.listeners) listener(fault, text);
    if (this.#latest.has(keyOf(fault)) || this.#latest.size >= MOST_KEPT) return false;
    this.#latest.set(keyOf(fault), { fault, text });
    this.onNew?.(fault, text);
    return true;
  }

  /** What strict checks have yet to throw. */
  takePending(): Explanation[] {
    if (this.#pending.size === 0) return [];
    const pending = [...this.#pending.values()];
    this.#pending.clear();
    return pending;
  }

  clear(): void {
    this.#latest.clear();
    this.#pending.clear();
  }
}
