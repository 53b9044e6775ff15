// Memory as it stands, or as it stood when a recent execution ended.
import {
  blocksOn,
  type ContextResource,
  contextLabel,
  type DeviceFacts,
  deviceRecordOf,
  type Ledger,
  memoryInfoOf,
  type Period,
  type Resource,
} from "../../ledger/index.ts";
import {
  blockUsageOf,
  type ContextSummary,
  type DeviceUsage,
  type MemoryState,
} from "../../pictures/index.ts";
import { sumOf } from "../../support/lists.ts";
import type { Session } from "../session/session.ts";
import { allocationOf, memoryKindOf, poolBlockOf, poolLabel, visibleMemory } from "./allocations.ts";

/** What was alive at one moment. */
interface Census {
  resources: Resource[];
  /** The user's memory among them. */
  memory: Resource[];
  isPast: boolean;
}

function deviceUsage(device: DeviceFacts, { resources, memory, isPast }: Census): DeviceUsage {
  const { ordinal, name, totalBytes } = device;
  const record = isPast ? { ordinal, name, totalBytes, freeBytes: undefined } : deviceRecordOf(device);
  const info = memoryInfoOf(device, record.freeBytes ?? 0, resources);
  // Which blocks were idle then is not what the pools would say now.
  const idle = memory.filter(({ kind, context }) => kind === "block" && context.device === device);
  const cachedBytes = sumOf(idle, ({ bytes }) => bytes);
  const heldBytes = info.heldBytes + info.cachedBytes - cachedBytes;
  const borrowers = new Map(memory.map((resource) => [poolBlockOf(resource), resource]));
  const nameOf = (resource: Resource): string => {
    if (resource.internal) return "Warpbook";
    const user = resource.kind === "block" ? (borrowers.get(resource) ?? resource) : resource;
    return user.kind === "block" ? `block of ${poolLabel(user)}` : (user.name ?? "");
  };
  const blocks = blocksOn(device, resources).map((block) => ({
    ...block,
    pinnedBy: block.pinnedBy.map(({ address, bytes, resource }) => ({
      address,
      bytes,
      name: nameOf(resource),
      own: resource.internal,
      pooled: resource.kind === "block",
    })),
  }));
  return {
    ...record,
    simulated: device.ledger.driver.simulated,
    accounts: { heldBytes, cachedBytes, strandedBytes: info.strandedBytes, ownBytes: info.ownBytes },
    driverBlocks: blockUsageOf(blocks),
  };
}

function contextSummaries(
  resources: Resource[],
  isCurrent: (context: ContextResource) => boolean,
): ContextSummary[] {
  const summaries = new Map<Resource, ContextSummary>();
  for (const resource of resources) {
    const { id, kind, context, createdIn } = resource;
    if (kind === "context") {
      summaries.set(context, {
        id,
        name: contextLabel(context),
        device: context.device.ordinal,
        current: isCurrent(context),
        cell: createdIn.count || undefined,
        others: {},
      });
    } else if (!resource.internal && memoryKindOf(resource) === undefined) {
      const others = summaries.get(context)?.others;
      const noun = kind === "foreign" ? "library handle" : kind;
      if (others) others[noun] = (others[noun] ?? 0) + 1;
    }
  }
  return [...summaries.values()];
}

/**
 * The changes that stand out are those of the latest cell that made any: a map often has a cell to itself.
 * What came and went within one cell changed nothing.
 */
function latestChange(
  { recent }: Ledger,
  until: Period,
  memory: Resource[],
): Pick<MemoryState, "changedBy" | "released"> {
  const { known } = recent;
  const newest = memory.at(-1)?.id ?? 0;
  for (const { cell, firstId, departed = [] } of known.slice(0, known.indexOf(until) + 1).reverse()) {
    const released = visibleMemory(departed).map((resource) => allocationOf(resource));
    if (cell > 0 && (newest >= firstId || released.length > 0)) return { changedBy: cell, released };
  }
  return { released: [] };
}

/** At the end of `period`, which is a known one. It makes no context. */
export function memoryOf(ledger: Ledger, period: Period = ledger.recent.current): MemoryState {
  const leaving = (ledger.session as Session).hooks.leaving?.();
  const isPast = period !== ledger.recent.current;
  const resources = ledger.recent.aliveAfter(period, ledger.live);
  const memory = visibleMemory(resources);
  const contexts = resources.filter(({ kind }) => kind === "context").map(({ context }) => context);
  const stack = isPast
    ? period.record.contextStack.flatMap((pushed) => contexts.filter(({ id }) => id === pushed))
    : ledger.contexts.stack;
  const isCurrent = (context: ContextResource): boolean =>
    stack.length > 0 ? context === stack.at(-1) : context.primary && context.device === ledger.device();
  const devices = new Set(contexts.length > 0 ? contexts.map(({ device }) => device) : [ledger.device()]);
  const change = latestChange(ledger, period, memory);
  const cellIds: Record<number, string> = {};
  for (const { createdIn } of [...contexts, ...memory]) {
    if (createdIn.cellId !== undefined) cellIds[createdIn.count] = createdIn.cellId;
  }
  return {
    moment:
      period.cell > 0 ? { cell: period.cell, ended: isPast, stack: stack.map(contextLabel) } : undefined,
    cellIds,
    devices: [...devices].map((device) => deviceUsage(device, { resources, memory, isPast })),
    contexts: contextSummaries(resources, isCurrent),
    allocations: memory.map((resource) => allocationOf(resource, !isPast && leaving?.has(resource))),
    ...change,
    overruns: [],
  };
}
