// Whether two operations that nothing orders really meet in a byte.
import type { AccessKind, Footprint, Reach, SourceLine } from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";
import { LoadedModule } from "../modules/loaded-module.ts";
import { endOf, firstCommon, type Operation, type Span } from "./operation.ts";

/** What one of the two did. */
export interface Side {
  operation: Operation;
  access: AccessKind;
  /** In its kernel. */
  at?: SourceLine;
  width?: number;
}

export interface Conflict {
  resource: Resource;
  /** As a span's `start`. */
  offset: number;
  sides: [earlier: Side, later: Side];
}

export type FootprintOf = (launch: Operation) => Footprint | undefined;

export function conflictOf(
  earlier: Operation,
  later: Operation,
  footprintOf: FootprintOf,
): Conflict | undefined {
  if (!earlier.kernel && !later.kernel) return betweenSpans(earlier, later);
  if (earlier.kernel && later.kernel) return betweenLaunches(earlier, later, footprintOf);
  if (earlier.kernel) return withLaunch(earlier, later, footprintOf(earlier));
  const found = withLaunch(later, earlier, footprintOf(later));
  return found && { ...found, sides: [found.sides[1], found.sides[0]] };
}

/** For a launch that is known to have written what the host used. */
export function seenConflict(launch: Operation, host: Operation): Conflict {
  const [span] = host.spans;
  const sides: Conflict["sides"] = [
    { operation: launch, access: "write", width: span.rowBytes },
    sideOf(host, span),
  ];
  return { resource: span.resource, offset: span.start, sides };
}

/** The first address of a span that an instruction reached. */
export function firstReached({ bytes }: Reach, span: Span): number | undefined {
  const { resource, start, rowBytes, rows, pitch } = span;
  if (resource.address === 0n && resource.kind !== "module") return undefined;
  for (let row = 0, at = Number(resource.address) + start; row < rows; row++, at += pitch) {
    const found = bytes.firstIn(at, at + rowBytes);
    if (found !== undefined) return found;
  }
  return undefined;
}

/**
 * Whether a launch's pointers, without its footprint, make a meeting likely. Bare pointers to different places of one
 * allocation are the usual way to share it.
 */
export function mayMeet(one: Operation, other: Operation): boolean {
  const ranges = (operation: Operation): { resource: Resource; start: number; end: number }[] => [
    ...operation.spans.map((span) => ({ ...span, end: endOf(span) })),
    ...operation.arguments.map((each) => ({
      ...each,
      end:
        each.start + (each.bytes ?? (one.kind === "host" || other.kind === "host" ? each.resource.bytes : 1)),
    })),
  ];
  return ranges(one).some((a) =>
    ranges(other).some((b) => a.resource === b.resource && a.start < b.end && b.start < a.end),
  );
}

function sideOf(operation: Operation, { writes }: Span): Side {
  return { operation, access: writes ? "write" : "read" };
}

function sideAt(operation: Operation, reach: Reach): Side {
  return { operation, access: reach.access, at: reach, width: reach.width };
}

function betweenSpans(earlier: Operation, later: Operation): Conflict | undefined {
  for (const one of earlier.spans) {
    for (const other of later.spans) {
      const offset = one.writes || other.writes ? firstCommon(one, other) : undefined;
      if (offset !== undefined)
        return { resource: one.resource, offset, sides: [sideOf(earlier, one), sideOf(later, other)] };
    }
  }
  return undefined;
}

function withLaunch(
  launch: Operation,
  other: Operation,
  footprint: Footprint | undefined,
): Conflict | undefined {
  if (!footprint || footprint.signals) return undefined;
  for (const span of other.spans) {
    for (const reach of writesFirst(footprint)) {
      const address = span.writes || reach.access !== "read" ? firstReached(reach, span) : undefined;
      if (address === undefined) continue;
      const { resource } = span;
      const offset = address - Number(resource.address);
      return { resource, offset, sides: [sideAt(launch, reach), sideOf(other, span)] };
    }
  }
  return undefined;
}

function betweenLaunches(
  earlier: Operation,
  later: Operation,
  footprintOf: FootprintOf,
): Conflict | undefined {
  const first = footprintOf(earlier);
  const second = first && footprintOf(later);
  if (!first || !second || (first.signals && second.signals)) return undefined;
  for (const one of writesFirst(first)) {
    for (const other of writesFirst(second)) {
      if (one.access === other.access && one.access !== "write") continue;
      // Either order gives the same, as when each of several streams stores one constant.
      if (one.access === other.access && (first.ended > second.ended ? one : other).unchanged) continue;
      const address = one.bytes.intersection(other.bytes).lowest;
      const resource = address === undefined ? undefined : holderOf(address, earlier, later);
      if (!resource) continue;
      const offset = (address as number) - Number(resource.address);
      return { resource, offset, sides: [sideAt(earlier, one), sideAt(later, other)] };
    }
  }
  return undefined;
}

function writesFirst({ reaches }: Footprint): Reach[] {
  return [...reaches.values()].sort((a, b) => Number(a.access === "read") - Number(b.access === "read"));
}

/** Nothing for the device heap, where one address serves unrelated threads in turn. */
function holderOf(address: number, ...launches: Operation[]): Resource | undefined {
  const modules = launches.flatMap(({ kernel }) => kernel?.module ?? []);
  const given = launches.flatMap((launch) => launch.arguments.map(({ resource }) => resource));
  return (
    given.find(({ address: start, bytes }) => Number(start) <= address && address < Number(start) + bytes) ??
    modules[0].ledger.addresses.at(address) ??
    modules.find((module) => module instanceof LoadedModule && module.variableAt(address))
  );
}
