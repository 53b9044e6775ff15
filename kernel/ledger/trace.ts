import { performance } from "node:perf_hooks";
import { labelOf } from "./describe.ts";
import type { Queue, Work } from "./queue.ts";
import type { CallRecord, Place } from "./records.ts";
import type { Resource } from "./resource.ts";
import type { LedgerSession } from "./session.ts";
import type { TraceFile } from "./trace-file.ts";

export const SUCCESS = "CUDA_SUCCESS";
const NOT_READY = "CUDA_ERROR_NOT_READY";
const CAPACITY = 4096;

/** A slot of the ring. Slots are reused, so that tracing a launch allocates nothing. */
class Entry {
  call = "";
  result = SUCCESS;
  time = 0.5;
  cell = 0;
  line = 0;
  repeats = 1;
  /** How many calls it stands for: the same launch, again and again, costs a loop one addition. */
  calls = 1;
  resource: Resource | undefined = undefined;
  work: Work | undefined = undefined;
  args: readonly unknown[] | undefined = undefined;
  returned: unknown = undefined;
  /** Grid, block and shared bytes, for a launch. */
  readonly geometry: number[] = [0, 0, 0, 0, 0, 0, 0];
}

/** The most recent driver calls. */
export class CallTrace {
  readonly #entries: Entry[] = [];
  readonly #session: Pick<LedgerSession, "execution">;
  readonly #file: TraceFile | undefined;
  #last: Entry = new Entry();
  #slots = 0;
  #count = 0;

  constructor(session: Pick<LedgerSession, "execution">, file: TraceFile | undefined) {
    this.#session = session;
    this.#file = file;
  }

  /** Takes `args` over. */
  add(
    call: string,
    result: string,
    resource: Resource | undefined,
    args: unknown[],
    returned?: unknown,
  ): void {
    // Holding a typed array here would keep its memory alive.
    for (let i = 0; i < args.length; i++) {
      if (typeof args[i] === "object" || typeof args[i] === "string") args[i] = formatArgument(args[i]);
    }
    const entry = this.#next(call, result, resource);
    entry.args = args;
    entry.returned = returned;
    this.#write(entry);
  }

  /** A query that found work unfinished. A run of them is one entry. */
  addNotReady(call: string, resource: Resource): void {
    const last = this.#last;
    if (last.result === NOT_READY && last.resource === resource) last.repeats++;
    else this.add(call, NOT_READY, resource, [resource.handle]);
  }

  addLaunch(
    result: string,
    queue: Queue,
    work: Work,
    gridX: number,
    gridY: number,
    gridZ: number,
    blockX: number,
    blockY: number,
    blockZ: number,
    sharedBytes: number,
  ): void {
    const last = this.#last;
    const before = last.geometry;
    const isSameLaunch =
      last.work === work &&
      last.resource === queue &&
      last.result === result &&
      last.cell === this.#session.execution.count &&
      last.line === this.#session.execution.cursor.line &&
      before[0] === gridX &&
      before[1] === gridY &&
      before[2] === gridZ &&
      before[3] === blockX &&
      before[4] === blockY &&
      before[5] === blockZ &&
      before[6] === sharedBytes;
    if (isSameLaunch && this.#file === undefined) {
      last.calls++;
      this.#count++;
      return;
    }
    const entry = this.#next("cuLaunchKernel", result, queue);
    const { geometry } = entry;
    entry.work = work;
    geometry[0] = gridX;
    geometry[1] = gridY;
    geometry[2] = gridZ;
    geometry[3] = blockX;
    geometry[4] = blockY;
    geometry[5] = blockZ;
    geometry[6] = sharedBytes;
    this.#write(entry);
  }

  get forgotten(): number {
    return Math.max(0, this.#count - CAPACITY);
  }

  /** Oldest first. */
  records(): CallRecord[] {
    const records: CallRecord[] = [];
    const { forgotten } = this;
    for (let slot = this.#slots - 1, sequence = this.#count; sequence > forgotten; slot--) {
      const entry = this.#entries[slot % CAPACITY];
      for (let left = entry.calls; left > 0 && sequence > forgotten; left--)
        records.push(recordOf(entry, sequence--));
    }
    return records.reverse();
  }

  /** Whether no launch has gone unchecked since the latest of this kernel from this place. False if that is forgotten. */
  isCheckedSince(kernel: string, place: Place): boolean {
    for (let slot = this.#slots - 1; slot >= Math.max(0, this.#slots - CAPACITY); slot--) {
      const { work, cell, line } = this.#entries[slot % CAPACITY];
      if (work?.kind !== "kernel" || work.internal) continue;
      if (!work.checked) return false;
      if (work.label === kernel && cell === place.cell && line === place.line) return true;
    }
    return false;
  }

  #next(call: string, result: string, resource: Resource | undefined): Entry {
    if (this.#slots < CAPACITY) this.#entries.push(new Entry());
    const entry = this.#entries[this.#slots++ % CAPACITY];
    this.#last = entry;
    this.#count++;
    entry.call = call;
    entry.result = result;
    entry.time = performance.now();
    entry.cell = this.#session.execution.count;
    entry.line = this.#session.execution.cursor.line;
    entry.repeats = entry.calls = 1;
    entry.resource = resource;
    entry.work = entry.args = entry.returned = undefined;
    return entry;
  }

  #write(entry: Entry): void {
    this.#file?.append(recordOf(entry, this.#count));
  }
}

function recordOf(entry: Entry, sequence: number): CallRecord {
  const { call, result, cell, line, time, resource, work, args, returned, repeats } = entry;
  return {
    call,
    result,
    sequence,
    cell,
    line,
    time,
    args: args ? args.map(formatArgument).join(", ") : formatGeometry(entry.geometry),
    returned: returned === undefined ? undefined : formatArgument(returned),
    subject: work?.label ?? (resource && (resource.name ?? labelOf(resource))),
    resource: resource?.id,
    kind: resource?.kind,
    context: resource?.context.id,
    repeats: repeats > 1 ? repeats : undefined,
    internal: resource ? resource.internal && resource !== resource.context.defaultQueue : false,
  };
}

function formatGeometry(geometry: number[]): string {
  const [grid, block] = [geometry.slice(0, 3).join(" × "), geometry.slice(3, 6).join(" × ")];
  return `grid ${grid}, block ${block}, ${geometry[6]} shared bytes`;
}

export function formatAddress(address: bigint): string {
  return `0x${address.toString(16)}`;
}

const LONGEST_TEXT = 400;

export function formatArgument(value: unknown): string {
  if (typeof value === "bigint") return formatAddress(value);
  if (typeof value === "string") return value.length > LONGEST_TEXT ? `${value.length} characters` : value;
  if (typeof value !== "object" || value === null) return String(value);
  if (ArrayBuffer.isView(value)) return `${value.constructor.name} of ${value.byteLength} bytes`;
  if (Array.isArray(value)) return `[${value.map(formatArgument).join(", ")}]`;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([key, field]) => `${key}: ${formatArgument(field)}`).join(", ")}}`;
}
