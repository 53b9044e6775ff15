import { CU } from "../driver/index.ts";
import type { DeviceFacts } from "./device.ts";
import { Queue } from "./queue.ts";
import { EventResource, Resource, type ResourceSpec } from "./resource.ts";
import { Stopwatch } from "./stopwatch.ts";

export class ContextResource extends Resource {
  readonly device: DeviceFacts;
  readonly primary: boolean;
  /** `CU_CTX_*` bits. */
  flags: number;
  /** For a primary context: how often user code has retained it, and whether Warpbook had it first. */
  retains: { count: number; ours: boolean } | undefined = undefined;
  /** The driver's NULL stream. It has no entry of its own, and ends with the context. */
  readonly defaultQueue: Queue;
  /** What Warpbook's own questions to the driver are about, so that the trace marks them as such. */
  readonly bookkeeping: Resource;
  /** Every live stream, the default one first. */
  /** What is to be done after its resources are released, and before it is. */
  readonly beforeDestroy: (() => void)[] = [];
  readonly queues = new Set<Queue>();
  /** The stream on which a capture began, while it lasts. */
  capturing: Queue | undefined = undefined;
  /** Released allocations that the driver has not got back, oldest first. */
  quarantined: Resource[] | undefined = undefined;
  readonly stopwatch: Stopwatch = new Stopwatch(this);

  constructor(device: DeviceFacts, primary: boolean, flags: number, name: string | undefined) {
    super(device.ledger, undefined, { kind: "context", name, destroy: () => this.#destroy() });
    this.device = device;
    this.primary = primary;
    this.flags = flags;
    this.defaultQueue = new Queue(this, { kind: "stream", internal: true, destroy: () => {} });
    this.bookkeeping = new Resource(this.ledger, this, {
      kind: "foreign",
      name: "Warpbook",
      internal: true,
      destroy: () => {},
    });
    this.queues.add(this.defaultQueue);
  }

  /**
   * Makes a resource in this context and records it, with no room for an interrupt in between.
   * `create` makes the driver calls, with `ledger.call(resource, …)`, and returns the handle.
   */
  acquire(spec: ResourceSpec, create: (resource: Resource) => bigint): Resource {
    return this.ledger.enter(new Resource(this.ledger, this, spec), create);
  }

  createQueue(options: { name?: string; internal?: boolean; flags?: number; priority?: number } = {}): Queue {
    const { ledger } = this;
    const { name, internal, flags = CU.CU_STREAM_NON_BLOCKING, priority } = options;
    const destroy = (): void => {
      this.queues.delete(queue);
      ledger.call(queue, "cuStreamDestroy", queue.handle);
    };
    const queue = new Queue(this, { kind: "stream", name, internal, destroy });
    queue.blocking = (flags & CU.CU_STREAM_NON_BLOCKING) === 0;
    return ledger.enter(queue, () => {
      const handle =
        priority && !ledger.driver.simulated
          ? ledger.call(queue, "cuStreamCreateWithPriority", flags, priority)
          : ledger.call(queue, "cuStreamCreate", flags);
      this.queues.add(queue);
      return handle;
    });
  }

  createEvent(options: { name?: string; internal?: boolean; flags?: number } = {}): EventResource {
    const { ledger } = this;
    const { name, internal, flags = CU.CU_EVENT_DEFAULT } = options;
    const destroy = (event: Resource): void => ledger.call(event, "cuEventDestroy", event.handle);
    return ledger.enter(
      new EventResource(ledger, this, { kind: "event", name, internal, destroy }),
      (event) => ledger.call(event, "cuEventCreate", flags),
    );
  }

  get busy(): boolean {
    for (const queue of this.queues) if (queue.busy) return true;
    return false;
  }

  /** Waits for all its streams, and leaves any fault for a later `wait`. */
  drain(): void {
    for (const queue of this.queues) if (!queue.capture) queue.drain();
  }

  /** Waits for all its streams, and reports faults. */
  wait(): void {
    this.drain();
    this.report();
  }

  /** Throws what finished work has left. */
  report(): void {
    const { unreported } = this.ledger;
    this.ledger.unreported = undefined;
    if (unreported !== undefined) throw unreported;
    this.ledger.session.afterWait(this);
  }

  #destroy(): void {
    const { ledger } = this;
    for (const step of this.beforeDestroy) step();
    ledger.contexts.forget(this);
    ledger.postponed.endContext(this, () => {
      if (this.primary) ledger.callAbout(this, "cuDevicePrimaryCtxRelease", this.device.ordinal);
      else ledger.callAbout(this, "cuCtxDestroy", this.handle);
    });
  }
}
