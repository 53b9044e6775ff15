import type { Site } from "../code/sites.ts";
import type { Event } from "./events.ts";
import type { Stream } from "./streams.ts";

/** `cudaGraphNodeType`. */
export const NODE_TYPE = {
  kernel: 0,
  memcpy: 1,
  memset: 2,
  host: 3,
  graph: 4,
  empty: 5,
  waitEvent: 6,
  eventRecord: 7,
  memAlloc: 10,
  memFree: 11,
} as const;

/** Work for a stream. It may go to the driver at once, later, or again and again as a node of a graph. */
export interface Operation {
  readonly type: number;
  /** Where the program asked for it. */
  readonly site: Site;
  /** The event that it records or waits for. */
  readonly event?: Event;
  /** Call if it is not run at once. */
  keep?(): void;
  /** Gives it to the driver. */
  run?(stream: Stream): void;
  /** For what the driver cannot do: the stream stands still until the function that this gives says true. */
  gate?(stream: Stream): () => boolean;
}
