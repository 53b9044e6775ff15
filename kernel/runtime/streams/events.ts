import { CudaError } from "../../driver/index.ts";
import {
  describe,
  type EventResource,
  poll,
  type Queue,
  type Resource,
  type Work,
} from "../../ledger/index.ts";

const ORDERING: Work = { kind: "foreign", label: "event", internal: true };

function requireSameContext(event: EventResource, other: Resource, call: string): void {
  if (event.context === other.context) return;
  throw new CudaError(
    "CUDA_ERROR_INVALID_HANDLE",
    call,
    `${describe(event)} belongs to ${describe(event.context)}, but ${describe(other)} to ${describe(other.context)}\n` +
      "  stream.record() with no argument makes an event in the stream's own context.",
  );
}

export function recordEvent(event: EventResource, queue: Queue): void {
  event.touch();
  queue.touch();
  requireSameContext(event, queue, "cuEventRecord");
  queue.submit(ORDERING, (stream) => {
    queue.ledger.call(event, "cuEventRecord", event.handle, stream);
    const { step, follows, capture } = queue;
    event.mark = { queue, ticket: queue.submitted + 1, step, follows, capture };
  });
}

function capturedRefusal(event: EventResource, call: string, problem: string): CudaError {
  return new CudaError("CUDA_ERROR_CAPTURED_EVENT", call, `${describe(event)} ${problem}`);
}

/** Makes the stream's later work follow the event. During a capture, the stream joins it. */
export function waitForEvent(queue: Queue, event: EventResource): void {
  event.touch();
  queue.touch();
  const { mark } = event;
  if (!mark) return;
  const joins = mark.capture !== queue.capture;
  if (joins && (queue.capture || !mark.queue.capture || queue === queue.context.defaultQueue)) {
    throw capturedRefusal(
      event,
      "cuStreamWaitEvent",
      `and ${describe(queue)} are not part of the same capture`,
    );
  }
  if (joins) queue.drain();
  queue.submit(ORDERING, (stream) => {
    queue.ledger.call(queue, "cuStreamWaitEvent", stream, event.handle, 0);
    queue.capture = mark.capture;
    queue.step = Math.max(queue.step, Math.min(mark.step, mark.queue.step));
  });
  if (queue.capture) return;
  queue.follow(mark.queue, mark.ticket, mark.follows);
  queue.afterwards(() => mark.queue.reach(mark.ticket));
}

function markToWaitFor(event: EventResource): EventResource["mark"] {
  event.touch();
  const { mark } = event;
  if (!mark?.capture) return mark;
  throw capturedRefusal(
    event,
    "cuEventSynchronize",
    "was recorded during a capture, so it never happens. Record one after graph.launch().",
  );
}

/** Whether it has happened, without waiting. */
export function queryEvent(event: EventResource): boolean {
  const mark = markToWaitFor(event);
  const done = event.ledger.query(event);
  if (done) mark?.queue.reach(mark.ticket);
  return done;
}

export function awaitEvent(event: EventResource): void {
  const mark = markToWaitFor(event);
  if (!mark) return;
  mark.queue.awaited = mark.ticket;
  poll(event.ledger, event);
  event.ledger.call(event, "cuEventSynchronize", event.handle);
  mark.queue.reach(mark.ticket);
  event.context.report();
}

export function elapsedMs(start: EventResource, end: EventResource): number {
  for (const event of [start, end]) {
    if (markToWaitFor(event)) continue;
    const message = `${describe(event)} has not been recorded, so it has no time. Call stream.record(event) first.`;
    throw new CudaError("CUDA_ERROR_INVALID_HANDLE", "cuEventElapsedTime", message);
  }
  requireSameContext(start, end, "cuEventElapsedTime");
  awaitEvent(end);
  awaitEvent(start);
  return end.ledger.call(end, "cuEventElapsedTime", start.handle, end.handle);
}
