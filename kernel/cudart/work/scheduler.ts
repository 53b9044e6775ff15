import type { ContextResource, Queue } from "../../ledger/index.ts";
import { NOT_YET, refusalOf } from "../refusal.ts";
import type { Runtime } from "../runtime.ts";
import type { Operation } from "./operation.ts";
import type { Stream } from "./streams.ts";

interface Entry {
  stream: Stream;
  operation: Operation;
  /** Set once it is a gate with nothing before it. */
  passed?: () => boolean;
}

/**
 * Gives operations to the driver in their streams' order. The driver cannot call back into JavaScript, so a
 * host function is a gate: what must follow it stays in a backlog here until it has run.
 */
export class Scheduler {
  readonly #runtime: Runtime;
  #backlog: Entry[] = [];
  #gates: Entry[] = [];

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  get hasBacklog(): boolean {
    return this.#backlog.length > 0;
  }

  get backlogLength(): number {
    return this.#backlog.length;
  }

  submit(stream: Stream, operation: Operation): void {
    if (stream.capture) stream.capture.add(stream, operation);
    else if (this.#backlog.length === 0 && !operation.gate) this.#run(stream, operation);
    else this.#place({ stream, operation });
  }

  /** Lets through what can go now. */
  advance(): void {
    for (;;) {
      const passed = new Set(this.#gates.filter((gate) => gate.passed?.()));
      if (passed.size === 0) return;
      const { cursor } = this.#runtime;
      const { line } = cursor;
      for (const entry of this.#takeBacklog()) {
        if (passed.has(entry) || !entry.stream.queue.alive) continue;
        cursor.line = entry.operation.site.line;
        try {
          this.#place(entry);
        } catch (error) {
          this.#runtime.warnings.failedLater(entry.operation.site, refusalOf(error));
        }
      }
      cursor.line = line;
    }
  }

  /** Drops what has not reached the driver. */
  abandon(): void {
    this.#takeBacklog();
  }

  /** Whether the driver has finished a queue's work. Unlike a wait, it never blocks. */
  hasFinished(queue: Queue): boolean {
    const { ledger } = queue;
    if (!queue.busy && !this.#runtime.sharesDevice) return true;
    if (!ledger.query(queue)) return false;
    // This returns at once. Unlike a query, it flushes what kernels have printed.
    ledger.call(queue, "cuStreamSynchronize", queue.handle);
    queue.reach(queue.submitted);
    return true;
  }

  /** Whether all of these streams' work is over. The host is taken to have waited for it. */
  areIdle(streams: Stream[]): boolean {
    this.flush();
    const { poison } = this.#runtime.ledger;
    if (poison) throw poison.error;
    return streams.every(
      ({ backlog, queue, capture }) => backlog === 0 && (capture || this.hasFinished(queue)),
    );
  }

  /** The host is about to ask how far the device has got. */
  flush(): void {
    this.#runtime.watch.endHolds();
    if (this.hasBacklog) this.advance();
  }

  /** Puts the call off until these streams are idle. Their kernels' faults are then kept for the end. */
  wait(streams: Stream[]): void {
    this.flush();
    for (const { queue } of streams) queue.awaited = queue.submitted;
    if (!this.areIdle(streams)) throw NOT_YET;
    for (const context of new Set(streams.map(({ queue }) => queue.context)))
      this.#runtime.faults.collect(context);
  }

  /** As `wait`, for all that a stream's next work would follow. */
  waitForTurn(stream: Stream): void {
    this.wait([stream, ...stream.peers]);
  }

  /** As `wait`, for every stream of these contexts. */
  waitForAll(contexts: Iterable<ContextResource>): void {
    this.wait([...contexts].flatMap((context) => this.#runtime.streams.in(context)));
  }

  #takeBacklog(): Entry[] {
    const entries = this.#backlog;
    this.#backlog = [];
    this.#gates = [];
    for (const { stream, operation } of entries) {
      stream.backlog = 0;
      if (operation.event) operation.event.backlog = 0;
    }
    return entries;
  }

  #place(entry: Entry): void {
    const { stream, operation } = entry;
    const mustWait = stream.heldUp || (operation.event?.backlog ?? 0) > 0;
    if (!mustWait && !operation.gate) {
      this.#run(stream, operation);
      return;
    }
    if (!mustWait) {
      entry.passed ??= operation.gate?.(stream);
      this.#gates.push(entry);
    }
    operation.keep?.();
    this.#backlog.push(entry);
    stream.backlog++;
    if (operation.event) operation.event.backlog++;
  }

  #run(stream: Stream, operation: Operation): void {
    const { submitted } = stream.queue;
    stream.lineUp();
    const { order } = this.#runtime.session;
    if (this.#runtime.sharesDevice) order.forget();
    order.site = operation.site;
    try {
      operation.run?.(stream);
    } finally {
      order.site = undefined;
    }
    if (stream.queue.submitted > submitted) stream.follow();
  }
}
