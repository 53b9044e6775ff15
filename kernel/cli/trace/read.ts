import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { InputError } from "../../client/index.ts";
import { type CallRecord, TRACE_FORMAT } from "../../ledger/index.ts";
import { TracedProcess } from "./process.ts";

/** Only `call` and `result` are certain: the line for a shutdown that gave up has no more. */
export interface TraceLine extends Partial<CallRecord> {
  call: string;
  result: string;
  pid?: number;
}

const TEXTS = ["call", "result", "args", "returned", "subject", "kind"];
const NUMBERS = ["version", "pid", "sequence", "time", "cell", "line", "resource", "context"];

function parse(text: string): (TraceLine & { version: number }) | undefined {
  try {
    const line = JSON.parse(text);
    const are = (keys: string[], type: string): boolean =>
      keys.every((key) => [type, "undefined"].includes(typeof line[key]));
    return line.call && line.result && line.version && are(TEXTS, "string") && are(NUMBERS, "number")
      ? line
      : undefined;
  } catch {
    return undefined;
  }
}

export interface TraceContents {
  processes: TracedProcess[];
  /** The number of lines that are not records, as a crash or a full disk can leave. */
  unreadable: number;
}

/** Reads a file of any length in bounded memory, but for the resources that are alive at once. */
export async function readTrace(path: string, internal: boolean): Promise<TraceContents> {
  const contents: TraceContents = { processes: [], unreadable: 0 };
  const latest = new Map<number | undefined, TracedProcess>();
  for await (const text of createInterface({
    input: createReadStream(path),
    crlfDelay: Number.POSITIVE_INFINITY,
  })) {
    if (text.trim() === "") continue;
    const line = parse(text);
    if (!line) {
      contents.unreadable++;
      continue;
    }
    if (line.version > TRACE_FORMAT)
      throw new InputError(
        `${path} has version ${line.version} of the format, and this Warpbook reads version ${TRACE_FORMAT}.`,
      );
    let traced = latest.get(line.pid);
    // Ids start again in a later process with the same pid, and on another device.
    if (!traced || line.sequence === 1) {
      traced = new TracedProcess(line.pid, internal);
      latest.set(line.pid, traced);
      contents.processes.push(traced);
    }
    traced.add(line);
  }
  if (contents.processes.length > 0) return contents;
  throw new InputError(
    contents.unreadable > 0
      ? `${path} is not a trace file. Set WARPBOOK_TRACE=FILE to have one written.`
      : `${path} is empty: nothing has used a device with WARPBOOK_TRACE set to it.`,
  );
}
