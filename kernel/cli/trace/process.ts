import { SUCCESS } from "../../ledger/index.ts";
import type { TraceLine } from "./read.ts";

/** Of a long trace, this many rows are kept from each end, and as many failures from between them. */
const KEPT_ROWS = 500;

const MAKES =
  /^cu(MemAlloc\w*|MemHostAlloc|MemHostRegister|\w+Create\w*|ModuleLoadData|GraphInstantiate|DevicePrimaryCtxRetain)$/;
const RELEASES =
  /^cu(MemFree\w*|MemHostUnregister|(Ctx|Stream|Event|TexObject|SurfObject|GraphExec|Array)Destroy|ModuleUnload|DevicePrimaryCtxRelease)$/;
/** Calls that come between releases. */
const ACCOMPANIES = /^cu(Ctx\w+Current|GraphDestroy)$/;

/** Calls in a row that differ only in their arguments and their resource. It has the first one's. */
export interface CallRun extends TraceLine {
  count: number;
  /** How many calls were left out just before it. */
  gap: number;
}

export interface TracedResource {
  line: TraceLine;
  /** Known for memory whose allocation is in the file. */
  bytes: number;
}

export function hasFailed({ result }: TraceLine): boolean {
  return result !== SUCCESS && result !== "CUDA_ERROR_NOT_READY";
}

function bytesOf({ call, args = "", returned = "" }: TraceLine): number {
  const [first, second] = args.split(", ").map(Number);
  if (call === "cuMemAllocPitch") return second * Number.parseInt(returned.split(", ")[1], 10) || 0;
  return /^cuMem(Host)?Alloc/.test(call) ? first || 0 : 0;
}

/** What one process did on one driver. */
export class TracedProcess {
  readonly pid: number | undefined;
  calls = 0;
  failures = 0;
  simulated = false;
  start: number | undefined;
  end = 0;
  /** The result of a shutdown that gave up. */
  gaveUp: string | undefined;
  /** What was made and not released, by id. */
  readonly live = new Map<number, TracedResource>();
  /** The releases after which the process did nothing else. */
  finalReleases: TracedResource[] = [];
  readonly #listsInternal: boolean;
  readonly #head: CallRun[] = [];
  readonly #tail: CallRun[] = [];
  #gap = 0;

  constructor(pid: number | undefined, listsInternal: boolean) {
    this.pid = pid;
    this.#listsInternal = listsInternal;
  }

  get runs(): CallRun[] {
    return [
      ...this.#head,
      ...this.#tail.map((run, index) => (index === 0 ? { ...run, gap: this.#gap } : run)),
    ];
  }

  add(line: TraceLine): void {
    if (line.call === "shutdown") {
      this.gaveUp = line.result;
      return;
    }
    this.calls++;
    if (line.call === "cuDeviceGetName") this.simulated = line.returned?.endsWith("(simulated)") === true;
    if (hasFailed(line)) this.failures++;
    if (!line.internal) this.#follow(line);
    if (!line.internal || this.#listsInternal || hasFailed(line)) this.#list(line);
    this.start ??= line.time;
    this.end = line.time ?? this.end;
  }

  #follow(line: TraceLine): void {
    const { call, resource } = line;
    if (resource !== undefined && RELEASES.test(call)) {
      // A texture with its own copy takes two calls.
      if (this.finalReleases.at(-1)?.line.resource === resource && !hasFailed(line)) return;
      this.finalReleases.push({ line, bytes: this.live.get(resource)?.bytes ?? 0 });
      this.live.delete(resource);
      // A context takes along what was left in it.
      if (line.kind === "context" && !hasFailed(line))
        for (const [id, left] of this.live) if (left.line.context === resource) this.live.delete(id);
    } else if (!ACCOMPANIES.test(call)) {
      if (this.finalReleases.length > 0) this.finalReleases = [];
      if (resource !== undefined && MAKES.test(call) && !hasFailed(line))
        this.live.set(resource, { line, bytes: bytesOf(line) });
    }
  }

  #list(line: TraceLine): void {
    const last = this.#tail.at(-1) ?? this.#head.at(-1);
    const alike = (["call", "result", "cell", "line"] as const).every((key) => last?.[key] === line[key]);
    if (last && alike && likeness(last) === likeness(line)) {
      last.count++;
      return;
    }
    (this.#head.length < KEPT_ROWS ? this.#head : this.#tail).push({ ...line, count: 1, gap: 0 });
    if (this.#tail.length <= KEPT_ROWS) return;
    const oldest = this.#tail.shift() as CallRun;
    if (hasFailed(oldest) && this.#head.length < 2 * KEPT_ROWS) {
      this.#head.push({ ...oldest, gap: this.#gap });
      this.#gap = 0;
    } else this.#gap += oldest.count;
  }
}

/** `device array #7` is like `device array #8`, and `tiles[1]` like `tiles[2]`. */
function likeness({ subject = "" }: TraceLine): string {
  return subject.replace(/#\d+$|\[\d+\]/, "");
}
