import type { EventResource, Resource } from "../../ledger/index.ts";
import { awaitEvent, elapsedMs } from "../../runtime/index.ts";
import { show } from "../../support/validate.ts";
import { Handle, resourceOf } from "../lifetimes/handle.ts";

/** A point in a stream's work, to wait for or to time. `stream.record()` sets it. */
export class Event extends Handle {
  /** Not for users: an event comes from `cuda.createEvent` or `stream.record`. */
  constructor(resource: Resource) {
    super(resource, true);
  }

  /** Waits until its stream has got this far. */
  synchronize(): void {
    awaitEvent(eventOf(this, "event"));
  }

  /** Milliseconds from `start` to this event, which it waits for. `NaN` on the simulator. */
  elapsedMs(start: Event): number {
    return elapsedMs(eventOf(start, "start"), eventOf(this, "event"));
  }
}

export function eventOf(value: unknown, name: string): EventResource {
  if (value instanceof Event) return resourceOf(value) as EventResource;
  throw new TypeError(
    `${name} must be an event, from stream.record() or cuda.createEvent(), but is ${show(value)}`,
  );
}
