import { CU, CudaError } from "../driver/index.ts";
import { critical, enterCritical, leaveCritical } from "../support/critical.ts";
import type { ContextResource } from "./context.ts";
import { describe } from "./describe.ts";
import { poll } from "./polling.ts";
import type { Place, WorkKind } from "./records.ts";
import { Resource, type ResourceSpec } from "./resource.ts";
import { SUCCESS } from "./trace.ts";

/** What is being queued. Make one per kernel and reuse it, so that a launch allocates nothing. */
export interface Work {
  kind: WorkKind;
  /** The kernel or the library call. A copy or a fill is named after its `target` instead. */
  label: string;
  target?: Resource;
  bytes?: number;
  /** Whether the kernel was launched with checks, which clears it of blame for a fault. */
  checked?: boolean;
  /** Warpbook's own: neither counted in the summary nor timed. */
  internal?: boolean;
}

/** Work that has not been seen to finish. */
export interface UnfinishedWork extends Place {
  work: Work;
}

/** A vector clock: a ticket for each of some streams. */
export type Clock = ReadonlyMap<Queue, number>;

const NO_CLOCK: Clock = new Map();

/** What a stream has taken since its capture began. */
export interface Capture {
  /** The graph will need these. */
  resources: Set<Resource>;
  work: Work[];
  /** Called at each launch of the graph, just before it is queued. */
  onReplay: ((queue: Queue) => void)[];
  /** The same, just after. */
  afterReplay: ((queue: Queue) => void)[];
}

/**
 * A launch blocks, beyond the reach of an interrupt, once about a thousand are waiting. So an event is
 * recorded after this many, once the one before last has passed.
 */
const MARK_EVERY = 256;
const REMEMBERED = 16;
const WAIT_LATER = "Its work is recorded, not run. Move the wait out of capture(), after graph.launch().";

/**
 * A stream, and how far its work has got. Each piece of work has a ticket, counted from 1.
 * To queue one, call `use` for every resource that it needs and then, with nothing else queued in
 * between, `launch` or `submit`.
 */
export class Queue extends Resource {
  /** The ticket of the latest work. */
  submitted = 0;
  /** Work up to this ticket is known to have finished. */
  completed = 0;
  /** The program is waiting, or has waited, for work up to this ticket. */
  awaited = 0;
  capture: Capture | undefined = undefined;
  /** When its timed work ends, in steps, on the simulator's time axis. */
  step = 0;
  /** For other streams, the ticket up to which its next work follows theirs. Events share these, so they never change. */
  follows: Clock = NO_CLOCK;
  /** Whether the driver makes it and the default stream wait for each other. */
  blocking = false;
  readonly #recent: UnfinishedWork[] = [];
  readonly #marks: { event: Resource; ticket: number }[] = [];
  readonly #callbacks: { ticket: number; run(): void }[] = [];
  #nextMark = MARK_EVERY;

  constructor(context: ContextResource, spec: ResourceSpec) {
    super(context.ledger, context, spec);
  }

  get busy(): boolean {
    return this.completed < this.submitted;
  }

  /** Refuses a released resource, and holds a live one until the next work on this stream ends. */
  use(resource: Resource): void {
    resource.touch();
    if (this.capture !== undefined) {
      this.capture.resources.add(resource);
      return;
    }
    if (resource.inherited) this.#awaitLastHolder(resource);
    if (resource.queue !== this || resource.ticket <= this.submitted) {
      resource.uses++;
      resource.contended = resource.inUse;
    }
    if (resource.queue !== this) this.#takeOver(resource);
    resource.ticket = this.submitted + 1;
    if (resource.kind === "texture" || resource.kind === "graph")
      for (const needed of resource.needs) this.use(needed);
  }

  /** `cuLaunchKernel` on this stream. It allocates nothing. */
  launch(
    work: Work,
    fn: bigint,
    gridX: number,
    gridY: number,
    gridZ: number,
    blockX: number,
    blockY: number,
    blockZ: number,
    sharedBytes: number,
    parameters: Uint8Array,
  ): void {
    const { ledger } = this;
    this.#makeRoom();
    enterCritical();
    try {
      const timed = this.#begin(work);
      try {
        ledger.driver.cuLaunchKernel(
          fn,
          gridX,
          gridY,
          gridZ,
          blockX,
          blockY,
          blockZ,
          sharedBytes,
          this.handle,
          parameters,
        );
      } catch (error) {
        if (!(error instanceof CudaError)) throw error;
        ledger.trace.addLaunch(
          error.code,
          this,
          work,
          gridX,
          gridY,
          gridZ,
          blockX,
          blockY,
          blockZ,
          sharedBytes,
        );
        throw ledger.explain(error, [], this);
      }
      ledger.trace.addLaunch(SUCCESS, this, work, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes);
      this.#end(work, timed);
    } finally {
      leaveCritical();
    }
  }

  /** Any other work: `enqueue` makes the driver calls, on the stream whose handle it is given. */
  submit<T>(work: Work, enqueue: (stream: bigint) => T): T {
    this.#makeRoom();
    return critical(() => {
      const timed = this.#begin(work);
      try {
        const result = enqueue(this.handle);
        this.#end(work, timed);
        return result;
      } catch (error) {
        // The calls before the one that failed may have queued something.
        if (!this.capture && !this.ledger.poison) this.#issueTicket({ ...work, internal: true });
        throw error;
      }
    });
  }

  /** Waits for its work, and leaves any fault for a later `wait`. */
  drain(): void {
    if (!this.busy) return;
    this.refuseWhileCapturing("waited for", WAIT_LATER);
    const ticket = this.submitted;
    this.awaited = ticket;
    poll(this.ledger, this);
    // This returns at once. Unlike a query, it flushes what kernels have printed.
    this.ledger.call(this, "cuStreamSynchronize", this.handle);
    this.reach(ticket);
  }

  /**
   * Lets its work finish, for Warpbook's own sake. The program cannot count on that, so the work is not noted as
   * finished, and later work can still be found to race with it.
   */
  idle(): void {
    if (this.busy && !this.capture) poll(this.ledger, this);
  }

  /** Notes that its later work follows another stream's up to `ticket`, and all that that followed. */
  follow(other: Queue, ticket: number, theirs: Clock): void {
    if (other === this || ticket <= other.completed || ticket <= (this.follows.get(other) ?? 0)) return;
    const merged = new Map<Queue, number>();
    for (const [queue, reached] of [...this.follows, ...theirs, [other, ticket] as const])
      if (reached > Math.max(queue.completed, merged.get(queue) ?? 0)) merged.set(queue, reached);
    this.follows = merged;
  }

  /** Waits for its work, and reports faults. */
  wait(): void {
    this.touch();
    this.refuseWhileCapturing("waited for", WAIT_LATER);
    this.drain();
    this.context.report();
  }

  /** Notes that work up to `ticket` has finished. */
  reach(ticket: number): void {
    if (ticket <= this.completed) return;
    this.completed = ticket;
    while (this.#callbacks.length > 0 && this.#callbacks[0].ticket <= ticket) this.#callbacks.shift()?.run();
  }

  /** Calls `run` as soon as the work queued so far is seen to have finished. It must not throw. */
  afterwards(run: () => void): void {
    this.#callbacks.push({ ticket: this.submitted, run });
  }

  /** The latest of its work that has not been seen to finish, oldest first. */
  unfinished(): UnfinishedWork[] {
    const count = Math.min(this.submitted - this.completed, REMEMBERED);
    const first = this.submitted - count;
    return Array.from({ length: count }, (_, i) => ({ ...this.#recent[(first + i) % REMEMBERED] }));
  }

  refuseWhileCapturing(action: string, remedy: string): void {
    if (this.capture === undefined) return;
    const message = `${describe(this)} cannot be ${action} while it is being captured\n  ${remedy}`;
    throw new CudaError("CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "cuStreamBeginCapture", message);
  }

  #issueTicket(work: Work): void {
    if (this.submitted < REMEMBERED) this.#recent.push({ work, cell: 0, line: 0 });
    const slot = this.#recent[this.submitted++ % REMEMBERED];
    slot.work = work;
    const { execution } = this.ledger.session;
    slot.cell = execution.count;
    slot.line = execution.cursor.line;
  }

  #begin(work: Work): boolean {
    const { context, ledger } = this;
    if (ledger.contexts.active !== context) ledger.contexts.activate(context);
    return this.capture === undefined && work.internal !== true && context.stopwatch.start(this);
  }

  #end(work: Work, timed: boolean): void {
    if (this.capture !== undefined) {
      this.capture.work.push(work);
      return;
    }
    this.#issueTicket(work);
    if (work.internal === true) return;
    const { record } = this.ledger.tally;
    if (work.kind === "kernel" || work.kind === "graph") record.launches++;
    else if (work.kind !== "fill" && work.kind !== "foreign") record.copies++;
    if (timed) this.context.stopwatch.stop(this, work);
  }

  #awaitLastHolder(resource: Resource): void {
    if (resource.queue !== this || resource.otherUses !== undefined) {
      for (const queue of resource.busyQueues()) if (queue !== this) queue.drain();
      resource.otherUses = undefined;
    }
    resource.inherited = false;
  }

  #takeOver(resource: Resource): void {
    const { queue, ticket } = resource;
    if (queue !== undefined && ticket > queue.completed) {
      resource.otherUses = (resource.otherUses ?? new Map()).set(queue, ticket);
    }
    resource.queue = this;
  }

  #makeRoom(): void {
    this.touch();
    if (this.submitted >= this.#nextMark && this.capture === undefined) this.#mark();
  }

  #mark(): void {
    const { ledger } = this;
    if (this.#marks.length < 2) {
      critical(() => {
        const event = this.context.createEvent({ internal: true, flags: CU.CU_EVENT_DISABLE_TIMING });
        ledger.link(event, this);
        this.#marks.push({ event, ticket: 0 });
      });
    }
    const [, older = this.#marks[0]] = this.#marks;
    if (older.ticket > this.completed) {
      poll(ledger, older.event);
      this.reach(older.ticket);
    }
    critical(() => {
      ledger.call(older.event, "cuEventRecord", older.event.handle, this.handle);
      older.ticket = this.submitted;
      this.#marks.reverse();
      this.#nextMark = this.submitted + MARK_EVERY;
    });
  }
}
