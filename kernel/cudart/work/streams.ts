import { CU } from "../../driver/index.ts";
import {
  type ContextResource,
  describe,
  type Queue,
  type Resource,
  type ResourceKind,
} from "../../ledger/index.ts";
import type { Call } from "../call.ts";
import { refuse } from "../refusal.ts";
import type { Capture } from "./capture.ts";
import type { Node } from "./graph.ts";

const LEGACY = 1;
const PER_THREAD = 2;

/** The live resource behind a handle of the driver's. The driver itself might crash on any other. */
export function resourceWith<R extends Resource>(
  call: Call,
  handle: number,
  kind: ResourceKind,
  noun: string = kind,
  matches: (resource: Resource) => boolean = () => true,
): R {
  const found = call.ledger.handles.find(BigInt(handle), (each) => each.kind === kind && matches(each));
  if (found?.alive) return found as R;
  const problem = found
    ? `${describe(found)} was destroyed${found.fate?.by ? ` by ${found.fate.by}` : ""}`
    : `its ${noun} ${handle === 0 ? "is null" : "was never created"}`;
  return refuse("InvalidResourceHandle", problem);
}

/** A queue, with what the CUDA runtime adds to it. */
export class Stream {
  readonly queue: Queue;
  readonly flags: number;
  priority = 0;
  /** The values of `cudaStreamSetAttribute`. They are hints, so they are only kept. */
  readonly attributes = new Map<number, Buffer>();
  /** The streams that its work waits for, and whose work waits for it: the legacy stream and the blocking ones. */
  readonly peers = new Set<Stream>();
  /** How many of its operations the scheduler holds back. */
  backlog = 0;
  capture: Capture | undefined = undefined;
  /** During a capture, the nodes that the next will depend on. */
  frontier: Node[] = [];
  /** For each peer, the ticket up to which this stream is known to follow it. */
  readonly #follows = new WeakMap<Stream, number>();

  constructor(queue: Queue, flags: number) {
    this.queue = queue;
    this.flags = flags;
  }

  get legacy(): boolean {
    return this.queue === this.queue.context.defaultQueue;
  }

  /** Whether new work would have to go behind some that is held back. */
  get heldUp(): boolean {
    for (const peer of this.peers) if (peer.backlog > 0) return true;
    return this.backlog > 0;
  }

  /** Call before queuing work, which the driver will order after the peers'. */
  lineUp(): void {
    for (const { queue } of this.peers) {
      this.queue.step = Math.max(this.queue.step, queue.step);
      this.queue.follow(queue, queue.submitted, queue.follows);
    }
  }

  /** Call after queuing work. A wait for it is then known to be a wait for what the peers had. */
  follow(): void {
    for (const peer of this.peers) {
      const { queue } = peer;
      const ticket = queue.submitted;
      if (!queue.busy || this.#follows.get(peer) === ticket) continue;
      this.#follows.set(peer, ticket);
      this.queue.afterwards(() => queue.reach(ticket));
    }
  }
}

/** The streams that native code has used. Their handles are the driver's. */
export class Streams {
  readonly #ofQueue = new WeakMap<Queue, Stream>();
  readonly #ofHandle = new Map<number, Stream>();

  of(queue: Queue, flags?: number): Stream {
    const known = this.#ofQueue.get(queue);
    if (known) return known;
    const { defaultQueue } = queue.context;
    const isLegacy = queue === defaultQueue;
    const stream = new Stream(
      queue,
      isLegacy ? 0 : (flags ?? queue.ledger.call(queue, "cuStreamGetFlags", queue.handle)),
    );
    this.#ofQueue.set(queue, stream);
    if (isLegacy || stream.flags & CU.CU_STREAM_NON_BLOCKING) return stream;
    const legacy = this.of(defaultQueue);
    stream.peers.add(legacy);
    legacy.peers.add(stream);
    const { destroy } = queue;
    queue.destroy = () => {
      legacy.peers.delete(stream);
      destroy(queue);
    };
    return stream;
  }

  /** All of a context's, but for Warpbook's own. */
  in(context: ContextResource): Stream[] {
    const queues = [...context.queues].filter((queue) => !queue.internal || queue === context.defaultQueue);
    return queues.map((queue) => this.of(queue));
  }

  /** With `perThread`, the handle 0 means the thread's own stream. */
  find(call: Call, handle: number, perThread: boolean): Stream {
    if (handle > PER_THREAD) {
      let stream = this.#ofHandle.get(handle);
      if (stream?.queue.alive) return stream;
      stream = this.of(resourceWith<Queue>(call, handle, "stream"));
      this.#ofHandle.set(handle, stream);
      return stream;
    }
    const { context, thread } = call;
    if (handle === LEGACY || (handle === 0 && !perThread)) return this.of(context.defaultQueue);
    const known = thread.streams.get(context);
    if (known?.queue.alive) return known;
    const stream = this.of(call.own(context.createQueue({ name: "per-thread stream", flags: 0 })), 0);
    thread.streams.set(context, stream);
    return stream;
  }
}
