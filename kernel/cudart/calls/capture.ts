import { CU } from "../../driver/index.ts";
import type { Call } from "../call.ts";
import { nativeAddress } from "../glue/glue.ts";
import { read, Struct, writeInt, writeWord } from "../glue/memory.ts";
import { refuse, requireAmong } from "../refusal.ts";
import type { Stream } from "../work/streams.ts";
import { type Calls, serve } from "./served.ts";

/** The latest list of dependencies that was given out for each stream, which the caller goes on reading. */
const lists = new WeakMap<Stream, Struct>();

function requireMode(mode: number): void {
  requireAmong(
    mode,
    CU.CU_STREAM_CAPTURE_MODE_GLOBAL,
    CU.CU_STREAM_CAPTURE_MODE_RELAXED,
    "cudaStreamCaptureMode",
  );
}

function begin(call: Call, handle: number, mode: number): void {
  requireMode(mode);
  const stream = call.anyStream(handle);
  if (stream.legacy)
    refuse(
      "StreamCaptureUnsupported",
      "the default stream cannot be captured",
      "Capture one from cudaStreamCreate.",
    );
  if (stream.capture) refuse("IllegalState", "the stream is being captured already");
  call.runtime.captures.begin(stream, call.thread, mode);
}

function end(call: Call, handle: number, graph: number): void {
  const stream = call.anyStream(handle);
  const capture = stream.capture ?? refuse("IllegalState", "the stream is not being captured");
  call.capture = capture;
  if (capture.origin !== stream) refuse("StreamCaptureUnmatched", "the capture began on another stream");
  if (capture.thread !== call.thread && capture.mode !== CU.CU_STREAM_CAPTURE_MODE_RELAXED)
    refuse("StreamCaptureWrongThread", "another thread began the capture");
  const { captures, graphs } = call.runtime;
  captures.end(capture);
  writeWord(graph, 0);
  capture.requireUnspoiled();
  if (!capture.joined)
    refuse(
      "StreamCaptureUnjoined",
      "another stream joined the capture, and this one never waited for its work",
      "Record an event in that stream, and cudaStreamWaitEvent for it here.",
    );
  writeWord(graph, graphs.adopt(call, capture.graph, call.site.argument(call.name, 1)));
}

function info(
  call: Call,
  handle: number,
  status: number,
  id: number = 0,
  graph: number = 0,
  dependencies: number = 0,
  count: number = 0,
): void {
  const stream = call.anyStream(handle);
  const { capture, frontier } = stream;
  const { graphs } = call.runtime;
  writeInt(
    status,
    capture?.spoiledBy ? CU.CU_STREAM_CAPTURE_STATUS_INVALIDATED : Number(capture !== undefined),
  );
  if (!capture) return;
  const list = new Struct(8 * frontier.length + 8).setWords(
    0,
    ...frontier.map((node) => graphs.handleOf(node)),
  );
  lists.set(stream, list);
  writeWord(id, capture.id);
  writeWord(graph, graphs.handleOf(capture.graph));
  writeWord(dependencies, nativeAddress(list.bytes));
  writeWord(count, frontier.length);
}

export const CAPTURE_CALLS: Calls = {
  cudaStreamBeginCapture: serve("pointer int", begin),
  cudaStreamEndCapture: serve("pointer out", end),
  cudaStreamIsCapturing: serve("pointer out", info),
  cudaStreamGetCaptureInfo: serve(
    "pointer out pointer pointer pointer pointer pointer",
    (call, stream, status, id, graph, dependencies, edgeData, count) => {
      writeWord(edgeData, 0);
      info(call, stream, status, id, graph, dependencies, count);
    },
  ),
  cudaThreadExchangeStreamCaptureMode: serve("out", ({ thread }, pointer) => {
    const mode = read(pointer, 4).int(0);
    requireMode(mode);
    writeInt(pointer, thread.captureMode);
    thread.captureMode = mode;
  }),
};

export const CAPTURE_CALLS_12: Calls = {
  cudaStreamGetCaptureInfo: serve("pointer out pointer", info),
  cudaStreamGetCaptureInfo_v2: serve("pointer out pointer pointer pointer pointer", info),
};
