import { bundleSize, type Json, OutputRecorder } from "../protocol/index.ts";
import type { RanCell } from "../runner/index.ts";
import { INTERRUPTED } from "../support/runner-protocol.ts";

/** Past this, the outputs of the oldest cells are forgotten. */
const KEPT_BYTES = 64 * 2 ** 20;

interface Entry {
  cell: RanCell;
  bytes: number;
}

/** The cells as they really ran, with their outputs as a front end would now show them. */
export class RunRecord {
  readonly #entries: Entry[] = [];
  readonly #recorder = new OutputRecorder();
  #bytes = 0;
  /** Entries before this one have lost their outputs. */
  #firstKept = 0;

  /** All but the cell that is running. */
  earlier(): RanCell[] {
    return this.#entries.slice(0, -1).map(({ cell }) => cell);
  }

  /** Returns what to call with each of the cell's IOPub messages. */
  begin(count: number, id: string | undefined, source: string): (type: string, content: Json) => void {
    const entry: Entry = { cell: { count, id, source, status: "ok", outputs: [] }, bytes: 0 };
    const index = this.#entries.push(entry) - 1;
    return (type, content) => {
      if (type === "error") entry.cell.status = "error";
      if (type === "error" && content.ename === INTERRUPTED.ename) entry.cell.interrupted = true;
      if (index < this.#firstKept) return;
      const added = this.#recorder.record(entry.cell.outputs, type, content);
      if (!added) return;
      // An output that stands first has followed a clear, if it has followed anything.
      const earlier = entry.cell.outputs[0] === added ? 0 : entry.bytes;
      this.#resize(entry, earlier + bundleSize((content.data as Json | undefined) ?? content));
      while (this.#bytes > KEPT_BYTES) this.#forget(this.#entries[this.#firstKept++]);
    };
  }

  #forget(entry: Entry): void {
    if (entry.cell.outputs.splice(0).length > 0) entry.cell.outputsDropped = true;
    this.#resize(entry, 0);
  }

  #resize(entry: Entry, bytes: number): void {
    this.#bytes += bytes - entry.bytes;
    entry.bytes = bytes;
  }
}
