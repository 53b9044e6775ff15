import { CU } from "../../driver/index.ts";
import { describe } from "../../ledger/index.ts";
import { queryEvent } from "../../runtime/index.ts";
import type { Call } from "../call.ts";
import { ERROR_CODES } from "../error-codes.ts";
import { Struct, writeWord } from "../glue/memory.ts";
import { noteTiming } from "../mistakes/timing.ts";
import { invalid, NOT_YET, refuse, requireFlags } from "../refusal.ts";
import { type Event, eventFor, eventWith, recording, waitingFor } from "../work/events.ts";
import { type Calls, serve } from "./served.ts";

/** During a capture, this flag makes a record or a wait a node of the graph. */
const EXTERNAL = 1;

function create(call: Call, pointer: number, flags: number = 0): void {
  requireFlags(flags, CU.CU_EVENT_BLOCKING_SYNC | CU.CU_EVENT_DISABLE_TIMING | CU.CU_EVENT_INTERPROCESS);
  if (flags & CU.CU_EVENT_INTERPROCESS && !(flags & CU.CU_EVENT_DISABLE_TIMING))
    invalid("cudaEventInterprocess needs cudaEventDisableTiming");
  const resource = call.own(call.context.createEvent({ name: call.resultName(), flags }));
  eventFor(resource, flags);
  writeWord(pointer, resource.handle);
}

function record(call: Call, handle: number, streamHandle: number, flags: number = 0): void {
  const stream = call.stream(streamHandle);
  const event = eventWith(call, handle);
  requireFlags(flags, EXTERNAL);
  if (event.resource.context !== stream.queue.context)
    refuse(
      "InvalidResourceHandle",
      `${describe(event.resource)} was created for another device than its stream`,
    );
  const { capture, frontier } = stream;
  event.captured = capture && flags !== EXTERNAL ? { capture, frontier } : undefined;
  if (!event.captured) call.runtime.scheduler.submit(stream, recording(call, event));
}

function waitEvent(call: Call, streamHandle: number, handle: number, flags: number): void {
  const stream = call.stream(streamHandle);
  const event = eventWith(call, handle);
  requireFlags(flags, EXTERNAL);
  const { captures, scheduler } = call.runtime;
  const captured = event.captured && captures.has(event.captured.capture) ? event.captured : undefined;
  if (captured) {
    if (stream.legacy) refuse("StreamCaptureImplicit", "the default stream cannot join a capture");
    if (stream.capture && stream.capture !== captured.capture)
      refuse("StreamCaptureMerge", "its stream and its event are in different captures");
    captured.capture.join(stream, captured.frontier);
  } else if (!stream.capture || flags === EXTERNAL) scheduler.submit(stream, waitingFor(call, event));
  else if (event.resource.mark || event.backlog > 0)
    refuse(
      "StreamCaptureIsolation",
      `${describe(event.resource)} was recorded outside the capture`,
      "A graph can depend only on its own work.",
    );
}

/** Whether it has happened. The host is then taken to have waited for it. */
function hasHappened(call: Call, { resource, captured }: Event): boolean {
  const { runtime, ledger } = call;
  if (captured) {
    call.capture = captured.capture;
    refuse(
      "CapturedEvent",
      `${describe(resource)} was recorded during a capture, so it never happens`,
      "Record one after cudaGraphLaunch.",
    );
  }
  runtime.scheduler.flush();
  if (eventFor(resource).backlog > 0 || !queryEvent(resource)) return false;
  // This returns at once. Unlike a query, it flushes what kernels have printed.
  ledger.call(resource, "cuEventSynchronize", resource.handle);
  runtime.faults.collect(resource.context);
  return true;
}

function elapsedTime(call: Call, milliseconds: number, ...handles: number[]): number {
  const events = handles.map((handle) => eventWith(call, handle));
  for (const { resource, flags, backlog, captured } of events) {
    if (flags & CU.CU_EVENT_DISABLE_TIMING)
      refuse("InvalidResourceHandle", `${describe(resource)} was created with cudaEventDisableTiming`);
    if (!resource.mark && backlog === 0 && !captured)
      refuse("InvalidResourceHandle", `${describe(resource)} has not been recorded`);
  }
  if (!events.every((event) => hasHappened(call, event))) return ERROR_CODES.NotReady;
  const [start, end] = events.map(({ resource }) => resource);
  const result = new Struct(4);
  result.bytes.writeFloatLE(call.ledger.call(end, "cuEventElapsedTime", start.handle, end.handle));
  result.storeAt(milliseconds);
  noteTiming(call.runtime, "events");
  return ERROR_CODES.Success;
}

export const EVENT_CALLS: Calls = {
  cudaEventCreate: serve("out", create),
  cudaEventCreateWithFlags: serve("out uint", create),
  cudaEventDestroy: serve("pointer", (call, handle) => {
    const event = eventWith(call, handle);
    if (event.backlog > 0) call.runtime.scheduler.flush();
    if (event.backlog > 0) throw NOT_YET;
    call.release([event.resource]);
  }),
  cudaEventRecord: serve("pointer pointer", record),
  cudaEventRecordWithFlags: serve("pointer pointer uint", record),
  cudaStreamWaitEvent: serve("pointer pointer uint", waitEvent),
  cudaEventQuery: serve(
    "pointer",
    (call, handle) => ERROR_CODES[hasHappened(call, eventWith(call, handle)) ? "Success" : "NotReady"],
  ),
  cudaEventSynchronize: serve("pointer", (call, handle) => {
    if (!hasHappened(call, eventWith(call, handle))) throw NOT_YET;
  }),
  cudaEventElapsedTime: serve("out pointer pointer", elapsedTime),
};
