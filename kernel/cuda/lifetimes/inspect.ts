import { infoOf, isUsers, type ResourceInfo, traceSnapshotOf } from "../../ledger/index.ts";
import type { Picture } from "../../pictures/index.ts";
import {
  type MemoryMapOptions,
  memoryMapOf,
  session,
  type Trace,
  type TraceOptions,
  timelineOf,
  traceOf,
} from "../../runtime/index.ts";
import { checkOptions, flag } from "../../support/validate.ts";

/** What is alive, oldest first. Warpbook's own buffers and a pool's blocks need `{ internal: true }`. */
export function resources(options?: { internal?: boolean }): ResourceInfo[] {
  const internal = flag(checkOptions(options, "resources", ["internal"]).internal, "internal");
  session.refreshNames();
  return [...(session.ledger?.live ?? [])].filter((resource) => internal || isUsers(resource)).map(infoOf);
}

/**
 * A picture of every context's device and pinned memory, in address order, with names, sizes and
 * the cells that made them. What the latest cell changed stands out.
 */
export function memoryMap(options?: MemoryMapOptions): Picture {
  return memoryMapOf(session.open(), options);
}

/** A picture of each context's and allocation's life across cells, with launches, faults and bytes held. */
export function timeline(): Picture {
  return timelineOf(session.open());
}

/** The recent driver calls, and finished copies and kernels per stream. It does not wait for work. */
export function trace(options?: TraceOptions): Trace {
  return traceOf(traceSnapshotOf(session.open()), session.execution.count, options);
}
