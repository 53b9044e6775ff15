import { CudaError, type DriverCalls } from "../driver/index.ts";
import { describe, type EventResource, type Resource, releaseOne } from "../ledger/index.ts";
import {
  abortCapture,
  awaitEvent,
  beginCapture,
  elapsedMs,
  endCapture,
  GraphResource,
  instantiate,
  launchGraph,
  queryEvent,
  recordEvent,
  session,
  waitForEvent,
} from "../runtime/index.ts";
import { wholeNumber } from "../support/validate.ts";
import { expose, handleOf, streamAt, uint } from "./lookup.ts";

function graphAt(call: string, handle: unknown, executable: boolean): GraphResource {
  const matches = (graph: Resource): boolean => (graph as GraphResource).executable === executable;
  return handleOf(call, "graph", handle, matches) as GraphResource;
}

function eventAt(call: string, handle: unknown): EventResource {
  return handleOf(call, "event", handle) as EventResource;
}

export const streamCalls = {
  cuStreamCreate: (flags) => expose(session.context().createQueue({ flags: uint(flags, "flags") })),
  cuStreamDestroy: (stream) => releaseOne(handleOf("cuStreamDestroy", "stream", stream), "driver"),
  cuStreamSynchronize: (stream) => streamAt("cuStreamSynchronize", stream).wait(),
  cuStreamQuery(stream) {
    const queue = streamAt("cuStreamQuery", stream);
    if (!queue.capture && !queue.ledger.query(queue)) return false;
    queue.wait();
    return true;
  },
  cuStreamWaitEvent(stream, event, flags = 0) {
    wholeNumber(flags, "flags", 0, 0);
    waitForEvent(streamAt("cuStreamWaitEvent", stream), eventAt("cuStreamWaitEvent", event));
  },

  cuEventCreate: (flags) => expose(session.context().createEvent({ flags: uint(flags, "flags") })),
  cuEventDestroy: (event) => releaseOne(eventAt("cuEventDestroy", event), "driver"),
  cuEventRecord: (event, stream) =>
    recordEvent(eventAt("cuEventRecord", event), streamAt("cuEventRecord", stream)),
  cuEventQuery: (event) => queryEvent(eventAt("cuEventQuery", event)),
  cuEventSynchronize: (event) => awaitEvent(eventAt("cuEventSynchronize", event)),
  cuEventElapsedTime: (start, end) =>
    elapsedMs(eventAt("cuEventElapsedTime", start), eventAt("cuEventElapsedTime", end)),

  cuStreamBeginCapture(stream, mode) {
    beginCapture(streamAt("cuStreamBeginCapture", stream), uint(mode, "mode"));
  },
  cuStreamEndCapture(stream) {
    const queue = streamAt("cuStreamEndCapture", stream);
    const { context, ledger, capture } = queue;
    if (!capture || context.capturing !== queue) {
      throw new CudaError(
        "CUDA_ERROR_ILLEGAL_STATE",
        "cuStreamEndCapture",
        `No capture is open on ${describe(queue)}. One that a cell leaves open ends with that cell.`,
      );
    }
    try {
      return expose(ledger.enter(new GraphResource(context, capture, false), () => endCapture(queue)));
    } finally {
      abortCapture(context);
    }
  },
  cuGraphInstantiate(handle, flags = 0) {
    wholeNumber(flags, "flags", 0, 0);
    const template = graphAt("cuGraphInstantiate", handle, false);
    return expose(instantiate(template.context, template.capture, template.handle));
  },
  cuGraphLaunch: (handle, stream) =>
    launchGraph(graphAt("cuGraphLaunch", handle, true), streamAt("cuGraphLaunch", stream)),
  cuGraphExecDestroy: (handle) => releaseOne(graphAt("cuGraphExecDestroy", handle, true), "driver"),
  cuGraphDestroy: (handle) => releaseOne(graphAt("cuGraphDestroy", handle, false), "driver"),
} satisfies Partial<DriverCalls>;
