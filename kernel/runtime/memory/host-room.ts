import { freemem } from "node:os";
import { CudaError } from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";

/** Below this, asking the system costs more than it is worth. */
const SMALL_BYTES = 64 * 2 ** 20;

/** What the host can still give, within the container's limit if there is one. */
export function freeHostBytes(): number {
  const limit = process.constrainedMemory() || Number.POSITIVE_INFINITY;
  return Math.max(Math.min(freemem(), limit - process.memoryUsage.rss()), 0);
}

/** The driver would try for memory that the host lacks, and the system would kill the process. */
export function checkHostRoom(resource: Resource, call: string, onDevice: number = 0): void {
  const { ledger, bytes } = resource;
  if (bytes < SMALL_BYTES || bytes <= freeHostBytes() + onDevice) return;
  throw ledger.explain(new CudaError("CUDA_ERROR_OUT_OF_MEMORY", call), [bytes], resource);
}
