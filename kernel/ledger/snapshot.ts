import { CU } from "../driver/index.ts";
import type { ContextResource } from "./context.ts";
import { labelOf } from "./describe.ts";
import type { DeviceFacts } from "./device.ts";
import type { Ledger } from "./ledger.ts";
import type {
  Contents,
  ContextRecord,
  DeviceRecord,
  LedgerSnapshot,
  ResourceRecord,
  TraceSnapshot,
} from "./records.ts";
import type { Resource } from "./resource.ts";
import { spanOf } from "./stopwatch.ts";
import { formatAddress } from "./trace.ts";

/** The flags of a context, by the names that users give. */
export const CONTEXT_FLAGS = {
  schedSpin: CU.CU_CTX_SCHED_SPIN,
  schedYield: CU.CU_CTX_SCHED_YIELD,
  schedBlockingSync: CU.CU_CTX_SCHED_BLOCKING_SYNC,
  mapHost: CU.CU_CTX_MAP_HOST,
  lmemResizeToMax: CU.CU_CTX_LMEM_RESIZE_TO_MAX,
} as const;

export type ContextFlag = keyof typeof CONTEXT_FLAGS;

export function contextFlagNames(flags: number): ContextFlag[] {
  return (Object.keys(CONTEXT_FLAGS) as ContextFlag[]).filter((name) => flags & CONTEXT_FLAGS[name]);
}

/** A resource's own is the array's live layout, which would not survive JSON. */
function plainContents({ dtype, shape, pitch, rowBytes }: Contents): Contents {
  return { dtype, shape, pitch, rowBytes };
}

export function recordOf(resource: Resource): ResourceRecord {
  const { id, kind, name, bytes, contents, traits, internal, address, hostAddress } = resource;
  return {
    id,
    kind,
    name,
    bytes,
    context: resource.context.id,
    address: address === 0n ? undefined : formatAddress(address),
    hostAddress: hostAddress === 0n ? undefined : formatAddress(hostAddress),
    contents: contents && plainContents(contents),
    ...(resource.origin && { origin: resource.origin }),
    traits,
    needs: resource.needs.map((needed) => needed.id),
    internal,
    created: resource.created,
    lastUsed: { cell: resource.usedIn.count, line: resource.usedAt },
    released: resource.fate,
  };
}

/** `primary context` or `context second`, for text that is not Markdown. */
export function contextLabel(context: ContextResource): string {
  return labelOf(context).replaceAll("`", "");
}

function contextRecordOf(context: ContextResource): ContextRecord {
  const { id, primary, flags, device } = context;
  const label = contextLabel(context);
  return { id, label, device: device.ordinal, primary, flags: contextFlagNames(flags) };
}

/** The driver's count of free bytes, if the device has a context that can be asked. */
export function freeBytesOf(device: DeviceFacts): number | undefined {
  const { ledger } = device;
  const context = [...ledger.contexts.all].find((candidate) => candidate.device === device);
  if (!context || ledger.poison) return undefined;
  return ledger.quietly<number | undefined>(
    () => ledger.call(context.bookkeeping, "cuMemGetInfo")[0],
    () => undefined,
  );
}

export function deviceRecordOf(device: DeviceFacts): DeviceRecord {
  const { ordinal, name, totalBytes } = device;
  const taken = [...device.takenByLibraries].filter(([, bytes]) => bytes > 0);
  const libraries = taken.length > 0 ? Object.fromEntries(taken) : undefined;
  return { ordinal, name, totalBytes, freeBytes: freeBytesOf(device), libraries };
}

/** The ledger as plain data. */
export function snapshotOf(ledger: Ledger): LedgerSnapshot {
  ledger.session.refreshNames();
  const resources = [...ledger.history.toArray(), ...ledger.live].sort((a, b) => a.id - b.id);
  const contexts = [...new Set(resources.map((resource) => resource.context))].sort((a, b) => a.id - b.id);
  ledger.tally.record.contextStack = ledger.contexts.stack.map((context) => context.id);
  return {
    simulated: ledger.driver.simulated,
    cell: ledger.session.execution.count,
    devices: [...new Set(contexts.map((context) => context.device))].map(deviceRecordOf),
    contexts: contexts.map(contextRecordOf),
    resources: resources.map(recordOf),
    forgotten: ledger.history.forgotten,
    cells: ledger.tallies
      .toArray()
      .map(({ record }) => (record === ledger.tally.record ? structuredClone(record) : record)),
  };
}

export function traceSnapshotOf(ledger: Ledger): TraceSnapshot {
  ledger.session.refreshNames();
  const { simulated } = ledger.driver;
  const [calls, forgotten] = [ledger.trace.records(), ledger.trace.forgotten];
  for (const context of ledger.contexts.all) context.stopwatch.collect();
  const spans = ledger.laps.toArray().map(spanOf);
  const unfinished = [...ledger.contexts.all].reduce((sum, { stopwatch }) => sum + stopwatch.pending, 0);
  return {
    simulated,
    calls,
    forgotten,
    spans,
    unfinished,
    untimed: ledger.untimed,
    unit: simulated ? "step" : "ms",
  };
}
