import { fstatSync } from "node:fs";
import { basename } from "node:path";
import { addAbortSignal } from "node:stream";
import { checkWritable, InputError, writeAtomically } from "../client/index.ts";
import type { RanProgram } from "../runner/index.ts";
import { formatBytes } from "../support/format.ts";
import { mayHoldReport } from "../support/report-file.ts";

const MOST_INPUT_BYTES = 16 * 2 ** 20;
const SILENT_WAIT_MS = 1000;

/** The notebook of `exec --report`. A file that it could not go to is refused before anything runs. */
export class ExecReport {
  readonly #path: string;

  constructor(path: string) {
    if (!/\.ipynb$/i.test(path))
      throw new InputError(`--report takes a notebook's name, such as bug.ipynb, but was given "${path}".`);
    checkWritable(path);
    if (!mayHoldReport(path))
      throw new InputError(`${path} exists, and is not a report. It is left as it is: choose another name.`);
    this.#path = path;
  }

  /** A replay needs the program's input, so a file or a pipe is read ahead. A terminal is left to the program. */
  async readInput(signal: AbortSignal): Promise<Buffer | undefined> {
    const input = fstatSync(0);
    if (!input.isFile() && !input.isFIFO()) return undefined;
    const reminder = setTimeout(
      console.error,
      SILENT_WAIT_MS,
      "Reading standard input to its end, for the report…",
    );
    const chunks: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const chunk of addAbortSignal(signal, process.stdin)) {
        chunks.push(chunk);
        bytes += chunk.length;
        if (bytes > MOST_INPUT_BYTES)
          throw new InputError(`A report holds at most ${formatBytes(MOST_INPUT_BYTES)} of standard input.`);
      }
    } finally {
      clearTimeout(reminder);
    }
    return Buffer.concat(chunks);
  }

  async write(ran: RanProgram): Promise<void> {
    const { programReport } = await import("../runner/magics/report/program.ts");
    const { text, redacted } = programReport(basename(this.#path), ran);
    writeAtomically(this.#path, text);
    const changed =
      redacted.length > 0
        ? " A private path, name or value was taken out of its sources, so it may not replay."
        : "";
    console.error(`Wrote ${this.#path}. Read it before you share it.${changed}`);
  }
}
