// Where a full device's memory is, and what to release.

import {
  blocksOn,
  type DeviceFacts,
  type DriverAllocation,
  type FailedCall,
  freeBytesOf,
  isCached,
  labelOf,
  type MemoryInfo,
  memoryInfoOf,
  type Resource,
} from "../../ledger/index.ts";
import { DRIVER_BLOCK_BYTES, type DriverBlock, wholeBlocks } from "../../support/driver-blocks.ts";
import { formatBytes, plural } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { CeilingError } from "../memory/limit.ts";

const MOST_TO_RELEASE = 5;

type Block = DriverBlock<DriverAllocation>;

/** A pool's block is known by the array that has it. */
export function holderOf(resource: Resource): Resource {
  return resource.kind === "block" ? ([...(resource.dependents ?? [])][0] ?? resource.needs[0]) : resource;
}

/** What `otherBytes` can be. No other program has a part of a simulated device. */
export function whoElseTakesMemory({ ledger }: DeviceFacts): string {
  return ledger.driver.simulated
    ? "the simulator (for `__device__` variables, the device heap and pinned memory)"
    : "the driver (for contexts, code and managed memory), libraries and other programs";
}

function accountLine(device: DeviceFacts, info: MemoryInfo): string {
  const parts: [bytes: number, words: string][] = [
    [info.strandedBytes, "stranded"],
    [info.cachedBytes, "cached by pools"],
    [info.ownBytes, "Warpbook's own"],
    [info.otherBytes, `taken by ${whoElseTakesMemory(device)}`],
  ];
  const rest = parts
    .filter(([bytes]) => bytes > 0)
    .map(([bytes, words]) => `, ${formatBytes(bytes)} is ${words}`);
  return (
    `${device.name} has ${formatBytes(info.freeBytes)} free of ${formatBytes(info.totalBytes)}: ` +
    `${formatBytes(info.heldBytes)} is held here${rest.join("")}.`
  );
}

function strandingLine(blocks: Block[], { strandedBytes }: MemoryInfo, missing: number): string[] {
  const partial = blocks.filter((block) => block.strandedBytes > 0);
  if (partial.length === 0 || strandedBytes < missing) return [];
  const arrays = sumOf(partial, ({ pinnedBy }) => pinnedBy.length);
  return [
    `Stranded memory: our own ${plural(arrays, "array")} keep${arrays === 1 ? "s" : ""} ${plural(partial.length, "block")}, and the driver takes a block back only when all of it is free.`,
    "To strand less, make the arrays that you keep before the temporary ones.",
  ];
}

/** The few arrays whose release gives back the most: those that keep whole blocks with the least company. */
function bestReleaseLine(blocks: Block[], missing: number): string[] {
  const ranked = blocks.toSorted((a, b) => b.bytes / b.pinnedBy.length - a.bytes / a.pinnedBy.length);
  const chosen: Resource[] = [];
  let freed = 0;
  for (const { bytes, pinnedBy } of ranked) {
    if (freed >= missing) break;
    if (chosen.length + pinnedBy.length > MOST_TO_RELEASE) continue;
    chosen.push(...pinnedBy.map(({ resource }) => holderOf(resource)));
    freed += bytes;
  }
  if (chosen.length === 0) return [];
  const names = chosen.map((each) =>
    each.name === undefined ? labelOf(each) : `${labelOf(each)} (#${each.id})`,
  );
  const verdict = freed >= missing ? "" : ` of the ${formatBytes(missing)} that is missing`;
  return [`Releasing ${names.join(", ")} would free the most: ${formatBytes(freed)}${verdict}.`];
}

/** What to say before the list of holders, and what after it. */
export function roomOnDevice(
  { ledger, error }: FailedCall,
  wanted: Resource,
): [before: string[], after: string[]] {
  if (error instanceof CeilingError) {
    const { usage, memoryLimit } = ledger;
    const sum = `${formatBytes(usage.device)} held + ${formatBytes(wanted.bytes)}`;
    return [
      [`${sum} is past the ceiling of ${formatBytes(memoryLimit)} that WARPBOOK_MEMORY_LIMIT sets.`],
      [],
    ];
  }
  const { device } = wanted.context;
  const info = memoryInfoOf(device, freeBytesOf(device) ?? 0);
  const before = [accountLine(device, info), ...(error.log ? [error.log] : [])];
  // It was refused, whatever the count of free bytes says.
  const missing = Math.max(wholeBlocks(wanted.bytes) - info.freeBytes, DRIVER_BLOCK_BYTES);
  if (error.log || wanted.bytes > info.totalBytes) return [before, []];
  const blocks = blocksOn(device).filter(({ pinnedBy }) =>
    pinnedBy.every(({ resource }) => !resource.internal && !isCached(resource)),
  );
  return [[...before, ...strandingLine(blocks, info, missing)], bestReleaseLine(blocks, missing)];
}
