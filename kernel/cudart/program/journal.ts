import { isUsers, type Resource } from "../../ledger/index.ts";
import type { History, Life, MemoryState } from "../../pictures/index.ts";
import { memoryKindOf, memoryOf } from "../../runtime/index.ts";
import { formatBytes, formatCount, plural } from "../../support/format.ts";
import type { Call } from "../call.ts";
import type { Observer, Runtime } from "../runtime.ts";
import { CallLog } from "./calls.ts";

const MOST_STEPS = 256;
const MOST_LIVES = 2048;
const MOST_NAMES = 4;
/** A map takes a while to make. After this many, a peak must be a tenth higher than the last to get one. */
const EXACT_PEAKS = 64;

type Step = History["executions"][number];

/** Follows a program, for its summary, its timeline and the map at its peak. */
export class Journal implements Observer {
  peak: MemoryState | undefined = undefined;
  readonly log: CallLog = new CallLog();
  readonly #runtime: Runtime;
  readonly #steps: Step[] = [];
  /** The steps since memory last came or went, by line. A loop of launches adds to them. */
  readonly #recent = new Map<number, Step>();
  readonly #lives = new Map<Resource, Life>();
  readonly #names = new Set<string>();
  readonly #allocated = { count: 0, bytes: 0, unnamed: 0 };
  #forgotten = 0;
  #peakBytes = -1;
  #peaks = 0;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  called(call: Call): void {
    this.log.add(call);
  }

  made(resource: Resource): void {
    const kind = memoryKindOf(resource);
    if (!kind) return;
    const { name, bytes, context } = resource;
    const born = this.#stepOfChange();
    this.#allocated.count++;
    this.#allocated.bytes += bytes;
    if (name && (this.#names.size < MOST_NAMES || this.#names.has(name))) this.#names.add(name);
    else this.#allocated.unnamed++;
    if (!this.#lives.has(context))
      this.#lives.set(context, {
        name: "primary context",
        kind: "context",
        context: context.id,
        bytes: 0,
        born,
      });
    if (this.#lives.size < MOST_LIVES)
      this.#lives.set(resource, { name: name ?? "", kind, context: context.id, bytes, born });
    else this.#forgotten++;
    this.#noteUsage();
  }

  releasing(resources: Resource[]): void {
    if (!resources.some((resource) => isUsers(resource) && memoryKindOf(resource))) return;
    this.notePeak();
    const died = this.#stepOfChange();
    for (const resource of resources) {
      const life = this.#lives.get(resource);
      if (life) life.died = died;
    }
  }

  released(): void {
    this.#noteUsage();
  }

  launched(): void {
    this.#stepOfLine().launches++;
  }

  faulted(): void {
    this.#stepOfLine().faults++;
  }

  /** Call before memory is released. */
  notePeak(): void {
    const { ledger } = this.#runtime;
    const held = ledger.usage.device + ledger.usage.pinned;
    if (held <= this.#peakBytes * (this.#peaks < EXACT_PEAKS ? 1 : 1.1)) return;
    this.#peakBytes = held;
    this.#peaks++;
    this.peak = memoryOf(ledger);
  }

  get history(): History {
    const { simulated } = this.#runtime.ledger.driver;
    return {
      simulated,
      unit: "line",
      executions: this.#steps,
      lives: [...this.#lives.values()],
      forgotten: this.#forgotten,
    };
  }

  /** `program allocated d_x, d_y (7.6 MiB) · 1 launch`. */
  get summary(): string | undefined {
    const { count, bytes, unnamed } = this.#allocated;
    const { launches } = this.#runtime.ledger.tally.record;
    const rest = this.#names.size > 0 ? ` and ${formatCount(unnamed)} more` : plural(count, "block");
    const what = `${[...this.#names].join(", ")}${unnamed > 0 ? rest : ""} (${formatBytes(bytes)})`;
    const parts = [
      count > 0 && `allocated ${what}`,
      launches > 0 && `made ${plural(launches, "launch", "launches")}`,
    ].filter(Boolean);
    return parts.length > 0 ? `the program ${parts.join(" and ")}` : undefined;
  }

  #stepOfLine(): Step {
    const { line } = this.#runtime.cursor;
    const known =
      this.#recent.get(line) ?? (this.#steps.length >= MOST_STEPS ? this.#steps.at(-1) : undefined);
    if (known) return known;
    const { deviceBytes = 0, pinnedBytes = 0 } = this.#steps.at(-1) ?? {};
    const step = {
      cell: line,
      launches: 0,
      faults: 0,
      deviceBytes,
      pinnedBytes,
      peakDeviceBytes: deviceBytes,
    };
    this.#steps.push(step);
    this.#recent.set(line, step);
    return step;
  }

  /** The index of the latest step, which is a new one unless it is of this line already. */
  #stepOfChange(): number {
    const last = this.#steps.at(-1);
    this.#recent.clear();
    if (last?.cell !== this.#runtime.cursor.line) this.#stepOfLine();
    return this.#steps.length - 1;
  }

  #noteUsage(): void {
    const [step, { device, pinned }] = [this.#steps.at(-1), this.#runtime.ledger.usage];
    if (step)
      Object.assign(step, {
        deviceBytes: device,
        pinnedBytes: pinned,
        peakDeviceBytes: Math.max(step.peakDeviceBytes, device),
      });
  }
}
