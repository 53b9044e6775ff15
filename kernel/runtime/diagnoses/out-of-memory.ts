import {
  type FailedCall,
  formatContents,
  formatPlace,
  isEarlierRun,
  labelOf,
  placeOfBytes,
  type Resource,
} from "../../ledger/index.ts";
import { formatBytes, formatCount, plural, stemOf } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { freeHostBytes } from "../memory/host-room.ts";
import { CeilingError } from "../memory/limit.ts";
import type { Session } from "../session/session.ts";
import { sessionOf } from "../session/session-of.ts";
import { holderOf, roomOnDevice } from "./device-room.ts";

const MOST_HOLDERS = 5;

function isFromLastRun({ createdIn, ledger }: Resource): boolean {
  return isEarlierRun(createdIn, ledger.session.execution);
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

/** Foreign code and a capture have addresses of memory that may look unreachable. */
export function canCollect({ hooks, lending, ledger }: Session): boolean {
  const contexts = [...(ledger?.contexts.all ?? [])];
  return hooks.collect !== undefined && !lending && !contexts.some(({ capturing }) => capturing);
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
