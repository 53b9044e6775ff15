import type { ContextResource } from "./context.ts";
import { labelOf } from "./describe.ts";
import type { Queue, Work } from "./queue.ts";
import type { Place, WorkSpan } from "./records.ts";
import type { Resource } from "./resource.ts";

/** Timing takes two events per operation, which a hot loop must not pay for. */
const TIMED_PER_CELL = 64;

/** Work on the time axis. The names are looked up when it is shown. */
export interface Lap {
  work: Work;
  queue: Queue;
  place: Place;
  axis: number;
  start: number;
  end: number;
  /** It was found to race with other work, or with the host. */
  races?: boolean;
}

/** Times the first operations of each cell in one context, for the picture of what overlaps. */
export class Stopwatch {
  readonly #context: ContextResource;
  /** A pair for each lap, reused from cell to cell. */
  readonly #events: Resource[] = [];
  #laps: (Lap & { ticket: number })[] = [];
  /** A wait that is over puts all later work after it. */
  #floor = 0;
  #axis: number;

  constructor(context: ContextResource) {
    this.#context = context;
    this.#axis = ++context.ledger.axes;
  }

  /** Laps that `collect` has not taken yet. */
  get pending(): number {
    return this.#laps.length;
  }

  /** Whether the work about to be queued is timed; if so, call `stop` after queuing it. */
  start(queue: Queue): boolean {
    const { ledger } = this.#context;
    if (this.#laps.length >= TIMED_PER_CELL || !ledger.timing) {
      ledger.untimed++;
      return false;
    }
    if (!ledger.driver.simulated) this.#record(2 * this.#laps.length, queue);
    return true;
  }

  stop(queue: Queue, work: Work): void {
    if (!this.#context.ledger.driver.simulated) this.#record(2 * this.#laps.length + 1, queue);
    for (const lap of this.#laps)
      if (lap.ticket <= lap.queue.completed) this.#floor = Math.max(this.#floor, lap.end);
    const start = Math.max(queue.step, this.#floor);
    queue.step = start + 1;
    this.#laps.push({
      work,
      queue,
      place: queue.ledger.here(),
      axis: this.#axis,
      ticket: queue.submitted,
      start,
      end: queue.step,
    });
  }

  markRace(queue: Queue, ticket: number): void {
    const lap = this.#laps.find((each) => each.queue === queue && each.ticket === ticket);
    if (lap) lap.races = true;
  }

  /** If all timed work has finished, moves it to the ledger and starts a new axis. */
  collect(): void {
    const { ledger, queues } = this.#context;
    const laps = this.#laps;
    if (laps.length === 0 || laps.some((lap) => lap.ticket > lap.queue.completed)) return;
    this.#laps = [];
    this.#floor = 0;
    this.#axis = ++ledger.axes;
    for (const queue of queues) queue.step = 0;
    if (ledger.poison) return;
    if (!ledger.driver.simulated) this.#measure(laps);
    for (const lap of laps) ledger.laps.add(lap);
  }

  #measure(laps: Lap[]): void {
    const { ledger } = this.#context;
    const [origin] = this.#events;
    const times = this.#events
      .slice(0, 2 * laps.length)
      .map((event) => ledger.call(event, "cuEventElapsedTime", origin.handle, event.handle));
    // Another stream may have begun before the one that was given work first.
    const earliest = Math.min(...times);
    laps.forEach((lap, i) => {
      lap.start = times[2 * i] - earliest;
      lap.end = times[2 * i + 1] - earliest;
    });
  }

  #record(index: number, queue: Queue): void {
    this.#events[index] ??= this.#context.createEvent({ internal: true });
    const event = this.#events[index];
    event.ledger.call(event, "cuEventRecord", event.handle, queue.handle);
  }
}

export function spanOf({ work, queue, place, axis, start, end, races }: Lap): WorkSpan {
  const plain = (resource: Resource): string => resource.name ?? labelOf(resource);
  return {
    ...place,
    kind: work.kind,
    label: work.target ? plain(work.target) : work.label,
    bytes: work.bytes ?? 0,
    context: queue.context.id,
    stream: queue.id,
    streamLabel: plain(queue),
    axis,
    start,
    end,
    ...(races && { races }),
  };
}
