import { CudaError } from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";
import { parseBytes } from "../../support/format.ts";

/** Reads `WARPBOOK_MEMORY_LIMIT`. */
export function memoryLimitFrom(text: string | undefined): number | undefined {
  if (!text?.trim()) return undefined;
  const bytes = parseBytes(text);
  if (bytes === undefined) {
    throw new RangeError(
      `WARPBOOK_MEMORY_LIMIT must be a size such as 2GiB or 512MiB, but is ${JSON.stringify(text)}`,
    );
  }
  return bytes;
}

/** The error that stands for the driver's own when the ceiling is what refuses. */
export class CeilingError extends CudaError {}

/** Refuses device memory past the ceiling, as the driver does past the device's size. */
export function checkCeiling(resource: Resource, call: string): void {
  const { ledger, bytes } = resource;
  if (ledger.usage.device + bytes <= ledger.memoryLimit) return;
  throw ledger.explain(new CeilingError("CUDA_ERROR_OUT_OF_MEMORY", call), [bytes], resource);
}
