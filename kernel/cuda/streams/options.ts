import type { Queue } from "../../ledger/index.ts";
import { checkOptions, show } from "../../support/validate.ts";
import { resourceOf } from "../lifetimes/handle.ts";
import type { Stream } from "./stream.ts";

export interface StreamOptions {
  /** Queues the work on this stream, and returns at once. */
  stream?: Stream;
}

export function queueOf(stream: unknown): Queue {
  const resource = resourceOf(stream);
  if (resource?.kind === "stream") return resource as Queue;
  throw new TypeError(
    `stream must come from cuda.createStream() or cuda.defaultStream(), but is ${show(stream)}`,
  );
}

export function optionalQueue(options: StreamOptions | undefined, call: string): Queue | undefined {
  const { stream } = checkOptions(options, call, ["stream"]);
  return stream === undefined ? undefined : queueOf(stream);
}
