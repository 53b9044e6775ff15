// Sample code often ends with cudaDeviceReset(), which destroys the primary context behind our back.
// Every handle in it is then dead, and giving one to the driver would crash the process.
import { CudaError } from "../../driver/index.ts";
import type { ContextResource } from "../../ledger/index.ts";
import { critical } from "../../support/critical.ts";
import { detachViews } from "../memory/host-views.ts";
import { sessionOf } from "./session-of.ts";

/** It changes when the context is reset and used again; until then there is none. */
function identityOf({ ledger, handle, bookkeeping, device }: ContextResource): bigint | undefined {
  const [, active] = ledger.callAbout(bookkeeping, "cuDevicePrimaryCtxGetState", device.ordinal);
  try {
    return active ? ledger.callAbout(bookkeeping, "cuCtxGetId", handle) : undefined;
  } catch (error) {
    if (error instanceof CudaError && error.code === "CUDA_ERROR_CONTEXT_IS_DESTROYED") return undefined;
    throw error;
  }
}

/** Retires a context and all in it without asking the driver to release anything but our own retain. */
function writeOff(context: ContextResource, culprit: string): void {
  const { ledger } = context;
  const fate = { ...ledger.fateNow("dependency"), with: `the primary context, which ${culprit} reset` };
  for (const queue of context.queues) queue.reach(queue.submitted);
  for (const resource of ledger.live) {
    if (resource.context !== context || resource === context) continue;
    detachViews(resource);
    ledger.retire(resource, fate);
  }
  context.destroy(context);
  ledger.retire(context, fate);
  context.defaultQueue.fate = fate;
  context.device.takenByLibraries.clear();
  sessionOf(context).hooks.notice(
    `${culprit} reset the device, which released everything in its primary context.`,
  );
}

/** Runs foreign code, and puts the ledger right if it reset the context. */
export function guardAgainstReset<Result>(
  context: ContextResource,
  culprit: string,
  step: () => Result,
): Result {
  if (!context.primary || context.ledger.driver.simulated) return step();
  const before = identityOf(context);
  const result = step();
  critical(() => {
    if (identityOf(context) !== before) writeOff(context, culprit);
  });
  return result;
}
