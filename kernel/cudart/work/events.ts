import type { EventResource } from "../../ledger/index.ts";
import { recordEvent, waitForEvent } from "../../runtime/index.ts";
import type { Call } from "../call.ts";
import type { Capture } from "./capture.ts";
import type { Node } from "./graph.ts";
import { NODE_TYPE, type Operation } from "./operation.ts";
import { resourceWith } from "./streams.ts";

/** An event, with what the CUDA runtime adds to it. */
export interface Event {
  resource: EventResource;
  flags: number;
  /** How many operations on it the scheduler holds back. */
  backlog: number;
  /** Set while its latest record is one in a capture. */
  captured?: { capture: Capture; frontier: Node[] };
}

const events = new WeakMap<EventResource, Event>();

export function eventFor(resource: EventResource, flags: number = 0): Event {
  const event = events.get(resource) ?? { resource, flags, backlog: 0 };
  events.set(resource, event);
  return event;
}

export function eventWith(call: Call, handle: number): Event {
  return eventFor(resourceWith<EventResource>(call, handle, "event"));
}

export function recording({ site }: Call, event: Event): Operation {
  return { type: NODE_TYPE.eventRecord, site, event, run: ({ queue }) => recordEvent(event.resource, queue) };
}

export function waitingFor({ site }: Call, event: Event): Operation {
  return { type: NODE_TYPE.waitEvent, site, event, run: ({ queue }) => waitForEvent(queue, event.resource) };
}
