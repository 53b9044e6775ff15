import { CU } from "../../driver/index.ts";
import type { ContextResource } from "../../ledger/index.ts";
import type { Call, HostThread } from "../call.ts";
import type { ErrorName } from "../error-codes.ts";
import { refuse } from "../refusal.ts";
import { Graph, type Node } from "./graph.ts";
import type { Operation } from "./operation.ts";
import type { Stream } from "./streams.ts";

/** A graph that streams are recording. The driver knows nothing of it. */
export class Capture {
  readonly graph = new Graph();
  readonly id: number;
  readonly origin: Stream;
  readonly thread: HostThread;
  readonly mode: number;
  readonly streams = new Set<Stream>();
  /** The failed call that has made it worthless. */
  spoiledBy: string | undefined = undefined;

  constructor(id: number, origin: Stream, thread: HostThread, mode: number) {
    this.id = id;
    this.origin = origin;
    this.thread = thread;
    this.mode = mode;
    this.join(origin, []);
  }

  /** The stream's next node will depend on `frontier` too. */
  join(stream: Stream, frontier: Node[]): void {
    stream.frontier = [...new Set([...(stream.capture ? stream.frontier : []), ...frontier])];
    stream.capture = this;
    this.streams.add(stream);
  }

  add(stream: Stream, operation: Operation): void {
    stream.frontier = [this.graph.add(operation, stream.frontier)];
  }

  spoil(call: Call): void {
    this.spoiledBy ??= call.kernel ? `the launch${call.site.at}` : call.origin;
  }

  requireUnspoiled(): void {
    if (this.spoiledBy)
      refuse("StreamCaptureInvalidated", `the capture was spoiled when ${this.spoiledBy} failed`);
  }

  /** Whether the origin's latest work follows all that other streams have added. */
  get joined(): boolean {
    const reached = new Set(this.origin.frontier);
    for (const node of reached) for (const dependency of node.dependencies) reached.add(dependency);
    return [...this.streams].every(({ frontier }) => frontier.every((node) => reached.has(node)));
  }
}

/** The captures under way, and the calls that they forbid. */
export class Captures extends Set<Capture> {
  #lastId = 0;

  begin(origin: Stream, thread: HostThread, mode: number): void {
    this.add(new Capture(++this.#lastId, origin, thread, mode));
  }

  end(capture: Capture): void {
    for (const stream of capture.streams) stream.capture = undefined;
    this.delete(capture);
  }

  /** Refuses work for a stream that could not take it now. */
  admit(call: Call, stream: Stream): void {
    stream.capture?.requireUnspoiled();
    if (!stream.legacy) return;
    this.#forbid(
      call,
      [...stream.peers].flatMap(({ capture }) => capture ?? []),
      "StreamCaptureImplicit",
      "it uses the default stream, which would have to wait for a stream that is being captured",
      "Give it the stream that is being captured, or move it out of the capture.",
    );
  }

  /** Refuses a call that may wait for the device, as allocations and frees do, unless the mode allows those. */
  admitUnsafe(call: Call): void {
    const { thread } = call;
    if (this.size === 0 || thread.captureMode === CU.CU_STREAM_CAPTURE_MODE_RELAXED) return;
    const forbids = ({ mode, thread: owner }: Capture): boolean =>
      owner === thread
        ? mode !== CU.CU_STREAM_CAPTURE_MODE_RELAXED
        : mode === CU.CU_STREAM_CAPTURE_MODE_GLOBAL &&
          thread.captureMode === CU.CU_STREAM_CAPTURE_MODE_GLOBAL;
    this.#forbid(
      call,
      [...this].filter(forbids),
      "StreamCaptureUnsupported",
      "a stream is being captured",
      "Move it out of the capture.",
    );
  }

  /** Refuses a wait for these captures' streams. */
  admitWait(call: Call, captures: (Capture | undefined)[]): void {
    this.#forbid(
      call,
      captures.filter((capture) => capture !== undefined),
      "StreamCaptureUnsupported",
      "it waits for a stream that is being captured, whose work is recorded and not run",
      "Wait after cudaGraphLaunch.",
    );
  }

  in(context: ContextResource): Capture[] {
    return [...this].filter(({ origin }) => origin.queue.context === context);
  }

  #forbid(call: Call, captures: Capture[], code: ErrorName, problem: string, advice: string): void {
    for (const capture of captures) capture.spoil(call);
    if (captures.length > 0) refuse(code, problem, advice);
  }
}
