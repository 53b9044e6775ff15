import { CudaError } from "../../driver/index.ts";
import { type ContextResource, describe, type Resource } from "../../ledger/index.ts";

/** Whether work that runs in `context` can use a resource of another. */
export function canReach(context: ContextResource, resource: Resource): boolean {
  const home = resource.context;
  if (home === context) return true;
  if (home.ledger !== context.ledger || !context.device.attribute("UNIFIED_ADDRESSING")) return false;
  if (resource.kind === "pinned" || resource.traits.includes("managed")) return true;
  return resource.kind === "device" && home.device === context.device;
}

/** Refuses a resource that `what`, running in `context`, cannot use. Both contexts are named. */
export function requireReach(context: ContextResource, resource: Resource, what: string, call: string): void {
  if (canReach(context, resource)) return;
  resource.touch();
  const home = resource.context;
  const on = (c: ContextResource): string =>
    home.device === context.device ? "" : ` on device ${c.device.ordinal}`;
  throw new CudaError(
    "CUDA_ERROR_INVALID_CONTEXT",
    call,
    `${what} would run in ${describe(context)}${on(context)}, ` +
      `but ${describe(resource)} belongs to ${describe(home)}${on(home)}\n` +
      "  Make both in one context, with ctx.run() or the context's own factories, or copy the data across with copyFrom().",
  );
}
