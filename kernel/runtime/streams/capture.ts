import { CudaError } from "../../driver/index.ts";
import { type ContextResource, describe, type Ledger, type Queue } from "../../ledger/index.ts";
import { critical } from "../../support/critical.ts";

/** Ends the capture that began on `origin`, on every stream that joined it, and gives the driver's graph. */
export function endCapture(origin: Queue): bigint {
  const { ledger, capture, context } = origin;
  return critical(() => {
    for (const queue of context.queues) if (queue.capture === capture) queue.capture = undefined;
    context.capturing = undefined;
    return ledger.call(origin, "cuStreamEndCapture", origin.handle);
  });
}

/** Ends a capture and drops what it recorded. */
export function abortCapture(context: ContextResource): void {
  const origin = context.capturing;
  if (!origin) return;
  critical(() => {
    try {
      context.ledger.call(context, "cuGraphDestroy", endCapture(origin));
    } catch (error) {
      // The driver reports a capture that had already gone wrong, and ends it all the same.
      if (!(error instanceof CudaError)) throw error;
    }
  });
}

export function abortCaptures(ledger: Ledger): void {
  for (const context of ledger.contexts.all) abortCapture(context);
}

/** Refuses something that must happen now, while work is only being recorded. */
export function refuseDuringCapture(context: ContextResource, what: string, remedy: string): void {
  if (!context.capturing) return;
  throw new CudaError(
    "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
    "cuStreamBeginCapture",
    `${what} is not possible while ${describe(context.capturing)} is being captured: work is recorded, not run\n  ${remedy}`,
  );
}
