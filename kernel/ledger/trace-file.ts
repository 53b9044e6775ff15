import { openSync, writeSync } from "node:fs";
import { messageOf } from "../support/format.ts";

export const TRACE_FORMAT = 1;

/** `WARPBOOK_TRACE`: JSON lines, written as they happen so that a crash loses none. */
export class TraceFile {
  static #fromEnvironment: TraceFile | undefined;
  readonly #path: string;
  #descriptor: number | undefined;
  #broken = false;

  /** The file that `WARPBOOK_TRACE` names, if any. Any thread may have its own. */
  static fromEnvironment(): TraceFile | undefined {
    const path = process.env.WARPBOOK_TRACE;
    if (!path) return undefined;
    const known = TraceFile.#fromEnvironment;
    TraceFile.#fromEnvironment = known && known.#path === path ? known : new TraceFile(path);
    return TraceFile.#fromEnvironment;
  }

  constructor(path: string) {
    this.#path = path;
  }

  append(entry: { call: string; result: string }): void {
    if (this.#broken) return;
    try {
      this.#descriptor ??= openSync(this.#path, "a");
      const line = { ...entry, pid: process.pid, version: TRACE_FORMAT };
      writeSync(this.#descriptor, `${JSON.stringify(line)}\n`);
    } catch (error) {
      // The call has been made and must be recorded in the ledger, so this cannot throw.
      this.#broken = true;
      writeSync(2, `Warpbook cannot write to WARPBOOK_TRACE, and goes on without it: ${messageOf(error)}\n`);
    }
  }

  /** Records that the process is ending with work that would not stop, and so without releasing. */
  appendStuck(): void {
    this.append({ call: "shutdown", result: "WORK_DID_NOT_STOP" });
  }
}
