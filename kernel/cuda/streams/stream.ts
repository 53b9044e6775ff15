import { performance } from "node:perf_hooks";
import { setImmediate, setTimeout } from "node:timers/promises";
import { type ContextResource, pauseAfter, type Queue } from "../../ledger/index.ts";
import { recordEvent, waitForEvent } from "../../runtime/index.ts";
import type { Context } from "../contexts/context.ts";
import { contextOf, Handle } from "../lifetimes/handle.ts";
import { Event, eventOf } from "./event.ts";
import { captureGraph, type Graph } from "./graph.ts";

/**
 * A queue of work that runs in order. It follows earlier synchronous calls, but not the launches on
 * other streams, the default one included: order those with `record` and `wait`.
 */
export class Stream extends Handle {
  readonly #queue: Queue;

  /** Not for users: a stream comes from `cuda.createStream` or `cuda.defaultStream`. */
  constructor(queue: Queue) {
    super(queue, !queue.internal);
    this.#queue = queue;
  }

  /** The context that it belongs to. */
  get context(): Context {
    return contextOf(this.#queue.context);
  }

  /** Waits for its work and releases it. The default stream only ends with its context. */
  override dispose(): void {
    if (!this.#queue.internal) super.dispose();
  }

  /** Marks the point that the stream's work has been queued to, with `event` or a new one, and returns it. */
  record(event?: Event): Event {
    this.#queue.touch();
    const recorded = event === undefined ? new Event(this.#queue.context.createEvent()) : event;
    recordEvent(eventOf(recorded, "event"), this.#queue);
    return recorded;
  }

  /** Makes its later work wait for `event`. The host does not wait. */
  wait(event: Event): void {
    waitForEvent(this.#queue, eventOf(event, "event"));
  }

  /** Records the work that `fn` queues, without running it. Launches that name no stream are recorded too. */
  capture(fn: (stream: Stream) => unknown): Graph {
    return captureGraph(this, fn);
  }

  /** Waits for its work, and throws any fault that it left. */
  synchronize(): void {
    this.#queue.wait();
  }

  /** As `synchronize`, but timers and other promises go on meanwhile. */
  async finished(): Promise<void> {
    const queue = this.#queue;
    const { ledger, submitted } = queue;
    queue.touch();
    const start = performance.now();
    while (!queue.capture && queue.completed < submitted && !ledger.query(queue)) {
      const pause = ledger.driver.simulated ? 0 : pauseAfter(performance.now() - start);
      await (pause > 0 ? setTimeout(pause) : setImmediate());
    }
    if (queue.capture || queue.completed < submitted) queue.wait();
    else if (queue.context.alive) queue.context.report();
  }

  override toString(): string {
    return this.#queue.internal ? `The default stream of ${this.context}` : super.toString();
  }
}

export function defaultStreamOf(context: ContextResource): Stream {
  context.touch();
  context.defaultQueue.owner ??= new Stream(context.defaultQueue);
  return context.defaultQueue.owner as Stream;
}
