import {
  blocksOn,
  type DeviceFacts,
  type DriverAllocation,
  type FailedCall,
  formatContents,
  formatPlace,
  freeBytesOf,
  isCached,
  isEarlierRun,
  labelOf,
  type MemoryInfo,
  memoryInfoOf,
  placeOfBytes,
  type Resource,
} from "../../ledger/index.ts";
import { type DriverBlock, wholeBlocks } from "../../support/driver-blocks.ts";
import { formatBytes, formatCount, plural, stemOf } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { freeHostBytes } from "../memory/host-room.ts";
import { CeilingError } from "../memory/limit.ts";
import type { Session } from "../session/session.ts";
import { sessionOf } from "../session/session-of.ts";

const MOST_HOLDERS = 5;

type Block = DriverBlock<DriverAllocation>;

function isFromLastRun({ createdIn, ledger }: Resource): boolean {
  return isEarlierRun(createdIn, ledger.session.execution);
}

/** A pool's block is known by the array that has it. */
function holderOf(resource: Resource): Resource {
  return resource.kind === "block" ? ([...(resource.dependents ?? [])][0] ?? resource.needs[0]) : resource;
}

function total(resources: Resource[]): number {
  return sumOf(resources, ({ bytes }) => bytes);
}

/** The largest holders, with those alike as one line: a loop that leaks makes thousands. */
function holderLines(held: Resource[]): string[] {
  const groups = new Map<string, Resource[]>();
  for (const resource of held) {
    const { name, created } = holderOf(resource);
    const key = `${stemOf(name ?? "")} ${created.cell} ${created.line} ${name ? "" : resource.bytes}`;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(resource);
  }
  const ranked = [...groups.values()].sort((a, b) => total(b) - total(a));
  const shown = ranked.filter(
    (group, rank) => rank < MOST_HOLDERS || (rank < 2 * MOST_HOLDERS && isFromLastRun(holderOf(group[0]))),
  );
  const lines = shown.map((group) => {
    const holder = holderOf(group[0]);
    const facts = [
      labelOf(holder) + (group.length > 1 ? ` and ${formatCount(group.length - 1)} more like it` : ""),
      holder.origin ?? (holder.contents && formatContents(holder.contents)),
      holder.createdIn.count > 0 && `from ${formatPlace(holder.created)}`,
      isFromLastRun(holder) && "a previous run of this cell",
    ];
    return `${formatBytes(total(group)).padStart(11)}  ${facts.filter(Boolean).join(", ")}`;
  });
  const rest = ranked.filter((group) => !shown.includes(group)).flat();
  return rest.length === 0
    ? lines
    : [...lines, `${formatBytes(total(rest)).padStart(11)}  ${plural(rest.length, "other")}`];
}

/** What `otherBytes` can be. No other program has a part of a simulated device. */
export function whoElseTakesMemory({ ledger }: DeviceFacts): string {
  return ledger.driver.simulated
    ? "the simulator (for `__device__` variables, the device heap and pinned memory)"
    : "the driver (for contexts, code and managed memory), libraries and other programs";
}

/** Foreign code and a capture have addresses of memory that may look unreachable. */
export function canCollect({ hooks, lending, ledger }: Session): boolean {
  const contexts = [...(ledger?.contexts.all ?? [])];
  return hooks.collect !== undefined && !lending && !contexts.some(({ capturing }) => capturing);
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
    if (chosen.length + pinnedBy.length > MOST_HOLDERS) continue;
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
function roomOnDevice({ ledger, error }: FailedCall, wanted: Resource): [before: string[], after: string[]] {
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
  const missing = wholeBlocks(wanted.bytes) - info.freeBytes;
  if (missing <= 0 || wanted.bytes > info.totalBytes) return [before, []];
  const blocks = blocksOn(device).filter(({ pinnedBy }) =>
    pinnedBy.every(({ resource }) => !resource.internal && !isCached(resource)),
  );
  return [[...before, ...strandingLine(blocks, info, missing)], bestReleaseLine(blocks, missing)];
}

function roomOnHost({ ledger, error }: FailedCall, wanted: Resource, held: number): string[] {
  const free = freeHostBytes();
  const source =
    ledger.driver.simulated && wanted.bytes <= free
      ? "The simulator takes pinned memory from the same few GiB as device memory"
      : `Pinned memory comes out of the host's RAM, of which ${formatBytes(free)} is free`;
  return [`${source}; ${formatBytes(held)} is pinned here.`, ...(error.log ? [error.log] : [])];
}

function remedy(wanted: Resource, held: Resource[], capacity: number): string {
  if (wanted.bytes > capacity)
    return "It would not fit even alone: use a smaller shape or dtype, or work in parts.";
  if (held.map(holderOf).some(isFromLastRun)) {
    return "What the previous run made is released only when this run ends. Call dispose() on it first, or use %reset.";
  }
  if (held.length === 0)
    return `Ask for less${wanted.ledger.driver.simulated ? "" : ", or wait until other programs have finished"}.`;
  return "Call dispose() on what is no longer needed. In a loop, `using` or cuda.scope() releases as it goes.";
}

/** Whether what nothing can reach is among the holders. Memory of C++ code is never collected, so nothing is said. */
function collectionLine(wanted: Resource, held: Resource[]): string[] {
  if (held.map(holderOf).every(({ exposed }) => exposed)) return [];
  const session = sessionOf(wanted);
  if (canCollect(session))
    return [
      "What nothing could reach has been released. cuda.why(id) says what keeps the rest, and cuda.release(id) frees it.",
    ];
  const where = session.hooks.collect ? "during a capture or a library's call" : "outside a notebook";
  return [`Arrays that nothing can reach any more count too: they are not released ${where}.`];
}

export function outOfMemory(failure: FailedCall): string[] | undefined {
  const { ledger, resource: wanted, error } = failure;
  const place = wanted && placeOfBytes(wanted);
  if (!wanted || !place) return undefined;
  ledger.session.refreshNames();
  const everywhere = place === "pinned" || error instanceof CeilingError;
  const held = [...ledger.live].filter(
    (r) =>
      placeOfBytes(r) === place && r.bytes > 0 && (everywhere || r.context.device === wanted.context.device),
  );
  const what = wanted.contents ? ` for ${formatContents(wanted.contents)}` : "";
  const capacity =
    place === "pinned"
      ? Number.POSITIVE_INFINITY
      : Math.min(wanted.context.device.totalBytes, ledger.memoryLimit);
  const [before, after] =
    place === "device" ? roomOnDevice(failure, wanted) : [roomOnHost(failure, wanted, total(held)), []];
  return [
    `Out of ${place} memory: ${error.call} cannot give ${formatBytes(wanted.bytes)}${what} (${error.code})`,
    ...before,
    ...(held.length > 0 ? ["The largest holders:", ...holderLines(held)] : []),
    ...after,
    ...(wanted.bytes > capacity ? [] : collectionLine(wanted, held)),
    remedy(wanted, held, capacity),
  ];
}
