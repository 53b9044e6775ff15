// From the ledger's records to what the map draws.

import { formatContents, type LedgerSnapshot, type ResourceRecord } from "../../ledger/index.ts";
import type { Allocation, ContextSummary, MemoryKind, MemoryState } from "../../pictures/index.ts";
import { ALLOCATION_STEP } from "../memory/device.ts";

/** `undefined` for what is not memory. */
export function memoryKindOf({
  kind,
  traits,
  bytes,
}: Pick<ResourceRecord, "kind" | "traits" | "bytes">): MemoryKind | undefined {
  if (kind === "device" || kind === "block") return traits.includes("managed") ? "managed" : "device";
  if (kind === "pinned") return traits.includes("registered") ? "registered" : "pinned";
  return (kind === "texture" || kind === "cuda-array") && bytes > 0 ? "array" : undefined;
}

function toAllocation(record: ResourceRecord, kind: MemoryKind): Allocation {
  const { contents, bytes } = record;
  const onHost = record.kind === "pinned";
  const padded = contents !== undefined && contents.pitch > contents.rowBytes;
  return {
    id: record.id,
    context: record.context,
    kind,
    name: record.name ?? "",
    address: Number((onHost ? record.hostAddress : record.address) ?? 0),
    bytes: padded ? Math.ceil(bytes / contents.pitch) * contents.rowBytes : bytes,
    reserved:
      kind === "registered" || kind === "array"
        ? bytes
        : Math.ceil(bytes / ALLOCATION_STEP) * ALLOCATION_STEP,
    type: record.origin?.replace(/ at line \d+$/, "") ?? (contents && formatContents(contents)),
    cell: record.created.cell || undefined,
    line: record.created.line || undefined,
    pool: undefined,
    idle: record.kind === "block",
    deviceAddress: onHost && record.address !== undefined ? Number(record.address) : undefined,
  };
}

/** A pool's block appears once: as the array that it is lent to, or else as idle. */
function liveAllocations(live: ResourceRecord[]): Allocation[] {
  const pooling = new Map(
    live.filter(({ kind }) => kind === "block" || kind === "pool").map((record) => [record.id, record]),
  );
  const ownerOf = ({ needs }: ResourceRecord, kind: string): ResourceRecord | undefined =>
    needs.map((id) => pooling.get(id)).find((owner) => owner?.kind === kind);
  const lent = new Set(live.map((record) => ownerOf(record, "block")));
  const allocations: Allocation[] = [];
  for (const record of live) {
    const kind = memoryKindOf(record);
    if (kind === undefined || lent.has(record)) continue;
    const allocation = toAllocation(record, kind);
    const block = record.kind === "block" ? record : ownerOf(record, "block");
    if (block) {
      allocation.reserved = block.bytes;
      const name = ownerOf(block, "pool")?.name ?? "pool";
      allocation.pool = /pool/i.test(name) ? name : `pool ${name}`;
    }
    allocations.push(allocation);
  }
  return allocations;
}

function contextSummaries(snapshot: LedgerSnapshot, live: ResourceRecord[]): ContextSummary[] {
  const pushed = snapshot.cells.at(-1)?.contextStack.at(-1);
  const records = new Map(snapshot.contexts.map((context) => [context.id, context]));
  const summaries = new Map<number, ContextSummary>();
  for (const record of live) {
    const { id, kind, created } = record;
    const context = kind === "context" ? records.get(id) : undefined;
    if (context) {
      const { label: name, device } = context;
      summaries.set(id, {
        id,
        name,
        device,
        current: pushed === undefined ? context.primary : id === pushed,
        cell: created.cell || undefined,
        others: {},
      });
    } else if (memoryKindOf(record) === undefined) {
      const others = summaries.get(record.context)?.others;
      const noun = kind === "foreign" ? "library handle" : kind;
      if (others) others[noun] = (others[noun] ?? 0) + 1;
    }
  }
  return [...summaries.values()];
}

/** The changes that stand out are those of the latest cell that made any: a map often has a cell to itself. */
export function memoryState(snapshot: LedgerSnapshot): MemoryState {
  const visible = snapshot.resources.filter((record) => !record.internal || record.kind === "block");
  const live = visible.filter((record) => !record.released);
  // What came and went within one cell changed nothing.
  const memory = visible.filter(
    (record) =>
      record.kind !== "block" && memoryKindOf(record) && record.released?.cell !== record.created.cell,
  );
  const changedBy = memory.reduce(
    (cell, record) => Math.max(cell, (record.released ?? record.created).cell),
    0,
  );
  const released = memory.filter((record) => changedBy > 0 && record.released?.cell === changedBy);
  return {
    devices: snapshot.devices.map((device) => ({ ...device, simulated: snapshot.simulated })),
    contexts: contextSummaries(snapshot, live),
    allocations: liveAllocations(live),
    changedBy: changedBy || undefined,
    released: released.map((record) => toAllocation(record, memoryKindOf(record) as MemoryKind)),
    overruns: [],
  };
}
