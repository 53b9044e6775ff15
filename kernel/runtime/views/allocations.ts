// From the ledger's resources to the allocations that pictures draw.
import { formatContents, type Resource } from "../../ledger/index.ts";
import type { Allocation, MemoryKind } from "../../pictures/index.ts";
import { ALLOCATION_STEP } from "../memory/device.ts";

/** `undefined` for what is not memory. */
export function memoryKindOf({ kind, traits, bytes }: Resource): MemoryKind | undefined {
  if (kind === "device" || kind === "block") return traits.includes("managed") ? "managed" : "device";
  if (kind === "pinned") return traits.includes("registered") ? "registered" : "pinned";
  return (kind === "texture" || kind === "cuda-array") && bytes > 0 ? "array" : undefined;
}

/** What to call the pool that a block belongs to. */
export function poolLabel({ needs }: Resource): string {
  const name = needs[0].name ?? "pool";
  return /pool/i.test(name) ? name : `pool ${name}`;
}

/** The pool's block that it is, or lies in. */
export function poolBlockOf(resource: Resource): Resource | undefined {
  if (resource.kind === "block") return resource;
  return resource.traits.includes("pooled") ? resource.needs[0] : undefined;
}

/** The user's memory among these. A pool's block appears once: as the array that it is lent to, or else as idle. */
export function visibleMemory(resources: Resource[]): Resource[] {
  const memory = resources.filter((resource) => !resource.internal && memoryKindOf(resource));
  const lent = new Set(memory.filter(({ kind }) => kind !== "block").map(poolBlockOf));
  return memory.filter((resource) => !lent.has(resource));
}

export function allocationOf(resource: Resource, leaving = false): Allocation {
  const { contents, bytes, address } = resource;
  const kind = memoryKindOf(resource) as MemoryKind;
  const onHost = resource.kind === "pinned";
  const padded = contents !== undefined && contents.pitch > contents.rowBytes;
  const block = poolBlockOf(resource);
  const step = kind === "registered" || kind === "array" ? 1 : ALLOCATION_STEP;
  return {
    id: resource.id,
    context: resource.context.id,
    kind,
    name: resource.name ?? "",
    address: Number(onHost ? resource.hostAddress : address),
    bytes: padded ? Math.ceil(bytes / contents.pitch) * contents.rowBytes : bytes,
    reserved: block?.bytes ?? Math.ceil(bytes / step) * step,
    type: resource.origin?.replace(/ at line \d+$/, "") ?? (contents && formatContents(contents)),
    cell: resource.createdIn.count || undefined,
    line: resource.createdAt || undefined,
    pool: block && poolLabel(block),
    idle: block === resource,
    leaving: leaving || undefined,
    deviceAddress: onHost && address !== 0n ? Number(address) : undefined,
  };
}
