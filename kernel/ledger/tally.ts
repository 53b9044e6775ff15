import type { Execution } from "./execution.ts";
import type { CellRecord } from "./records.ts";
import type { Resource } from "./resource.ts";

const MOST_LISTED = 256;

/** Bytes that are taken from the driver. */
export interface Usage {
  device: number;
  pinned: number;
}

/** What one execution has done so far. */
export class Tally {
  readonly execution: Execution;
  readonly record: CellRecord;
  /** What the programs that it ran did, in words for the summary. They have ledgers of their own. */
  readonly programs: string[] = [];

  constructor(execution: Execution, usage: Usage) {
    this.execution = execution;
    this.record = {
      cell: execution.count,
      cellId: execution.cellId,
      created: [],
      used: [],
      released: [],
      createdCount: 0,
      releasedCount: 0,
      launches: 0,
      copies: 0,
      faults: 0,
      deviceBytes: usage.device,
      pinnedBytes: usage.pinned,
      peakDeviceBytes: usage.device,
      contextStack: [],
    };
  }

  noteCreated(resource: Resource): void {
    if (list(this.record.created, resource)) this.record.createdCount++;
  }

  noteUsed(resource: Resource): void {
    list(this.record.used, resource);
  }

  noteReleased(resource: Resource): void {
    if (list(this.record.released, resource)) this.record.releasedCount++;
  }

  noteUsage({ device, pinned }: Usage): void {
    this.record.deviceBytes = device;
    this.record.pinnedBytes = pinned;
    if (device > this.record.peakDeviceBytes) this.record.peakDeviceBytes = device;
  }
}

/** Whether it is something that the user made, as opposed to Warpbook or a pool. */
export function isUsers(resource: Resource): boolean {
  return !resource.internal && resource.kind !== "block";
}

/** Whether the user made it on purpose: a kernel's module and the primary context appear on first use. */
export function isExplicit(resource: Resource): boolean {
  const { kind, context } = resource;
  return isUsers(resource) && kind !== "module" && !(kind === "context" && context.primary);
}

function list(ids: number[], resource: Resource): boolean {
  if (!isUsers(resource)) return false;
  if (ids.length < MOST_LISTED) ids.push(resource.id);
  return true;
}
