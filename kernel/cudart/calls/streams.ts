import { CU } from "../../driver/index.ts";
import type { Call } from "../call.ts";
import { ERROR_CODES } from "../error-codes.ts";
import { read, Struct, writeInt, writeWord } from "../glue/memory.ts";
import { invalid, NOT_YET, refuse, requireFlags } from "../refusal.ts";
import { HostFunction } from "../work/host-function.ts";
import type { Stream } from "../work/streams.ts";
import { type Calls, serve } from "./served.ts";

/** The simulator has no priorities, and answers as recent GPUs do. */
const SIMULATED_PRIORITIES = [0, -5];
/** The `cudaLaunchAttributeID`s that a stream can have. */
const ATTRIBUTE = { accessPolicyWindow: 1, known: [1, 3, 8, 9, 10], bytes: 64, hitRatioAt: 16 };

function priorityRange({ ledger, context, device }: Call): number[] {
  if (!device.attribute("STREAM_PRIORITIES_SUPPORTED")) return [0, 0];
  return ledger.driver.simulated ? SIMULATED_PRIORITIES : ledger.call(context, "cuCtxGetStreamPriorityRange");
}

function create(call: Call, pointer: number, flags: number = 0, asked: number = 0): void {
  requireFlags(flags, CU.CU_STREAM_NON_BLOCKING);
  const [least, greatest] = asked === 0 ? [0, 0] : priorityRange(call);
  const priority = Math.min(Math.max(asked, greatest), least);
  const queue = call.own(call.context.createQueue({ name: call.resultName(), flags, priority }));
  call.runtime.streams.of(queue, flags).priority = priority;
  writeWord(pointer, queue.handle);
}

/** The streams that a wait for this one waits for. */
function awaited(call: Call, handle: number): Stream[] {
  const stream = call.stream(handle);
  call.runtime.captures.admitWait(call, [stream.capture]);
  return stream.legacy ? [...stream.peers, stream] : [stream];
}

function addHostFunction(call: Call, stream: Stream, fn: number, args: number[]): void {
  const { scheduler, sharesDevice } = call.runtime;
  scheduler.submit(stream, new HostFunction(call, fn, args));
  // A library's work would go straight to the driver, and overtake it.
  if (sharesDevice) call.returnWhen(() => stream.backlog === 0);
}

function requireAttribute(attribute: number): void {
  if (!ATTRIBUTE.known.includes(attribute)) invalid(`${attribute} is no attribute of a stream`);
}

export const STREAM_CALLS: Calls = {
  cudaStreamCreate: serve("out", create),
  cudaStreamCreateWithFlags: serve("out uint", create),
  cudaStreamCreateWithPriority: serve("out uint int", create),
  cudaStreamDestroy: serve("pointer", (call, handle) => {
    if (handle <= 2) refuse("InvalidResourceHandle", "a default stream cannot be destroyed");
    const { scheduler, captures } = call.runtime;
    const stream = call.anyStream(handle);
    if (!scheduler.areIdle([stream])) throw NOT_YET;
    if (stream.capture?.origin === stream) captures.end(stream.capture);
    call.release([stream.queue]);
  }),
  cudaStreamSynchronize: serve("pointer", (call, handle) =>
    call.runtime.scheduler.wait(awaited(call, handle)),
  ),
  cudaStreamQuery: serve("pointer", (call, handle) => {
    const [{ scheduler }, streams] = [call.runtime, awaited(call, handle)];
    if (!scheduler.areIdle(streams)) return ERROR_CODES.NotReady;
    return scheduler.wait(streams);
  }),
  cudaLaunchHostFunc: serve("pointer pointer pointer", (call, handle, fn, data) =>
    addHostFunction(call, call.stream(handle), fn, [data]),
  ),
  cudaStreamAddCallback: serve("pointer pointer pointer uint", (call, handle, fn, data, flags) => {
    const stream = call.stream(handle);
    requireFlags(flags, 0);
    if (stream.capture)
      refuse("StreamCaptureUnsupported", "a callback cannot be captured", "Use cudaLaunchHostFunc.");
    addHostFunction(call, stream, fn, [handle, ERROR_CODES.Success, data]);
  }),

  cudaDeviceGetStreamPriorityRange: serve("pointer pointer", (call, ...pointers) => {
    for (const [index, priority] of priorityRange(call).entries()) writeInt(pointers[index], priority);
  }),
  cudaStreamGetFlags: serve("pointer out", (call, handle, flags) =>
    writeInt(flags, call.anyStream(handle).flags),
  ),
  cudaStreamGetPriority: serve("pointer out", (call, handle, priority) =>
    writeInt(priority, call.anyStream(handle).priority),
  ),
  cudaStreamGetId: serve("pointer out", (call, handle, id) => writeWord(id, call.anyStream(handle).queue.id)),
  cudaStreamGetDevice: serve("pointer out", (call, handle, ordinal) =>
    writeInt(ordinal, call.anyStream(handle).queue.context.device.ordinal),
  ),
  cudaStreamSetAttribute: serve("pointer int pointer", (call, handle, attribute, value) => {
    requireAttribute(attribute);
    const { bytes } = read(value, ATTRIBUTE.bytes);
    const ratio = attribute === ATTRIBUTE.accessPolicyWindow ? bytes.readFloatLE(ATTRIBUTE.hitRatioAt) : 0;
    if (!(ratio >= 0 && ratio <= 1)) invalid(`its hit ratio is ${ratio}, and must be from 0 to 1`);
    call.anyStream(handle).attributes.set(attribute, bytes);
  }),
  cudaStreamGetAttribute: serve("pointer int out", (call, handle, attribute, value) => {
    requireAttribute(attribute);
    new Struct(call.anyStream(handle).attributes.get(attribute) ?? ATTRIBUTE.bytes).storeAt(value);
  }),
};
