import type { ContextResource, Resource } from "../../ledger/index.ts";
import { refuseDuringCapture } from "../streams/capture.ts";

/** Waits for the work that may be using a resource, and leaves faults for a later report. */
export function awaitPending(resource: Resource): void {
  // Whoever has its address can pass it to any kernel, unseen.
  if (resource.exposed) resource.ledger.drainDevice();
  for (const queue of resource.busyQueues()) queue.drain();
}

/** Begins a call that is to be over when it returns. */
export function beginSynchronous(
  context: ContextResource,
  what: string,
  resources: readonly Resource[],
): void {
  refuseDuringCapture(
    context,
    what,
    "Give it the stream, as { stream }, to record it, or move it out of capture().",
  );
  for (const resource of resources) awaitPending(resource);
}

/** Throws what the work that a synchronous call waited for has left. */
export function reportFaults({ ledger }: Resource): void {
  for (const context of ledger.contexts.all) context.report();
}
