import { CudaError } from "../../driver/index.ts";
import {
  type ContextResource,
  type Ledger,
  type Queue,
  type ReleaseCause,
  releaseOne,
} from "../../ledger/index.ts";
import { plural } from "../../support/format.ts";
import { abortCapture } from "../streams/capture.ts";

/** The number of a device, which the driver must have. */
export function requireDevice(ledger: Ledger, ordinal: number): number {
  const count = ledger.call(undefined, "cuDeviceGetCount");
  if (ordinal < count) return ordinal;
  const message = `There is no device ${ordinal}: the driver has ${plural(count, "device")}, counted from 0`;
  throw new CudaError("CUDA_ERROR_INVALID_DEVICE", "cuDeviceGet", message);
}

export function synchronizeContext(context: ContextResource): void {
  context.touch();
  context.capturing?.wait();
  context.drain();
  // Foreign code may have streams of its own, and a ruined context must say so every time.
  context.ledger.call(context, "cuCtxSynchronize");
  context.report();
}

/** Waits for a context's work, releases all that was made in it, and ends it. */
export function destroyContext(context: ContextResource, cause: ReleaseCause = "dispose"): void {
  if (!context.alive) return;
  abortCapture(context);
  try {
    context.wait();
  } finally {
    releaseOne(context, cause);
  }
}

/** Where work goes when no stream is given: the default stream, or the one that is being captured. */
export function implicitQueue(context: ContextResource): Queue {
  return context.capturing ?? context.defaultQueue;
}
