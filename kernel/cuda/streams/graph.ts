import { describe, type Queue } from "../../ledger/index.ts";
import {
  abortCapture,
  beginCapture,
  endCapture,
  type GraphResource,
  instantiate,
  launchGraph,
} from "../../runtime/index.ts";
import { critical } from "../../support/critical.ts";
import { isPromiseLike, notSynchronous, requireSynchronous } from "../../support/validate.ts";
import { Handle, resourceOf } from "../lifetimes/handle.ts";
import { optionalQueue, type StreamOptions } from "./options.ts";
import type { Stream } from "./stream.ts";

/** Work that `stream.capture` recorded, to be launched as one. It holds the arrays that the work uses. */
export class Graph extends Handle {
  readonly #stream: Stream;

  /** Not for users: a graph comes from `stream.capture`. */
  constructor(resource: GraphResource, stream: Stream) {
    super(resource, true);
    this.#stream = stream;
  }

  /** Queues the recorded work: on `stream`, or else on the stream that it was captured from. */
  launch(options?: StreamOptions): void {
    const graph = resourceOf(this) as GraphResource;
    const home = this.#stream.disposed ? graph.context.defaultQueue : (resourceOf(this.#stream) as Queue);
    launchGraph(graph, optionalQueue(options, "launch") ?? home);
  }
}

export function captureGraph(stream: Stream, fn: (stream: Stream) => unknown): Graph {
  const instead = "Only queue work inside it.";
  requireSynchronous(fn, "capture", instead);
  const queue = resourceOf(stream) as Queue;
  const capture = beginCapture(queue);
  try {
    if (isPromiseLike(fn(stream))) throw notSynchronous("capture", instead);
    queue.touch();
    if (queue.capture !== capture)
      throw new TypeError(`The capture of ${describe(queue)} was ended from inside it`);
  } catch (error) {
    abortCapture(queue.context);
    throw error;
  }
  return critical(() => {
    const template = endCapture(queue);
    try {
      return new Graph(instantiate(queue.context, capture, template), stream);
    } finally {
      queue.ledger.call(queue.context, "cuGraphDestroy", template);
    }
  });
}
