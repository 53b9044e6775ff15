import { inspect } from "node:util";
import { type MemoryInfo, memoryInfoOf } from "../../ledger/index.ts";
import { session, whoElseTakesMemory } from "../../runtime/index.ts";
import { formatBytes } from "../../support/format.ts";

function tableOf(info: MemoryInfo, device: string, others: string): string {
  const meanings: Record<keyof MemoryInfo, string> = {
    heldBytes: "in your arrays and textures",
    strandedBytes: "unused, in driver blocks that they keep",
    cachedBytes: "in pools, waiting to be used again",
    ownBytes: "in Warpbook's own buffers",
    freeBytes: "free",
    otherBytes: others,
    totalBytes: `on ${device}`,
  };
  return (Object.keys(meanings) as (keyof MemoryInfo)[])
    .map((key) => `${key.padEnd(13)} ${formatBytes(info[key]).padStart(10)}  ${meanings[key]}`)
    .join("\n");
}

/** Where the memory of the current context's device is: held, stranded, cached, Warpbook's own, free, or others'. */
export function memoryInfo(): MemoryInfo {
  const { ledger, device, bookkeeping } = session.context();
  const info = memoryInfoOf(device, ledger.call(bookkeeping, "cuMemGetInfo")[0]);
  const others = `taken by ${whoElseTakesMemory(device)}`;
  return Object.defineProperty(info, inspect.custom, { value: () => tableOf(info, device.name, others) });
}
