export { blocksOn, type DriverAllocation, isCached, type MemoryInfo, memoryInfoOf } from "./accounts.ts";
export { ContextResource } from "./context.ts";
export {
  describe,
  formatContents,
  formatFate,
  LifetimeError,
  labelOf,
  lifetimeError,
  NOUNS,
  nameOf,
} from "./describe.ts";
export { DeviceFacts } from "./device.ts";
export { type Execution, formatPlace, inPlace, isEarlierRun, NO_CELL } from "./execution.ts";
export { infoOf, type ResourceInfo } from "./info.ts";
export { type CallName, Ledger, type Poison, placeOfBytes } from "./ledger.ts";
export { pauseAfter, poll, StuckError } from "./polling.ts";
export { type Capture, Queue, type UnfinishedWork, type Work } from "./queue.ts";
export type { Period } from "./recent.ts";
export type * from "./records.ts";
export { type Released, release, releaseOne, releaseOrder } from "./release.ts";
export { EventResource, Resource } from "./resource.ts";
export type { FailedCall, LedgerSession } from "./session.ts";
export {
  CONTEXT_FLAGS,
  type ContextFlag,
  contextFlagNames,
  contextLabel,
  deviceRecordOf,
  freeBytesOf,
  snapshotOf,
  traceSnapshotOf,
} from "./snapshot.ts";
export { isExplicit, isUsers } from "./tally.ts";
export { formatAddress, formatArgument, SUCCESS } from "./trace.ts";
export { TRACE_FORMAT, TraceFile } from "./trace-file.ts";
