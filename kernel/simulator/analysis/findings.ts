import type { Filling, Finding, SourceLine, ThreadAt } from "../../driver/index.ts";
import { addressOf } from "../engine/index.ts";
import type { ThreadPosition } from "../engine/types.ts";
import type { AddressSpace, Allocation } from "../memory/space.ts";
import { type Locator, lineOf } from "./locator.ts";
import type { Suspect } from "./suspects.ts";

type WithoutLaunch<T> = T extends unknown ? Omit<T, "function" | "entry" | "parameters"> : never;
export type Found = WithoutLaunch<Finding>;

/** Where only a replay, or the timing of a copy, shows the mistake. */
function isWarning({ kind, presumed }: Suspect): boolean {
  return kind === "copy" || !presumed;
}

/** Leaves out reads whose values were dropped, what the program's source did not do, and what only follows from a race. */
export function withoutFalseAlarms(suspects: readonly Suspect[]): Suspect[] {
  const left = suspects.filter(({ presumed, used, count, dropped }) => used || (presumed && dropped < count));
  const races = left.filter(({ earlier }) => earlier);
  const racing = new Set(
    races.flatMap(({ kind, at, earlier }) => (kind === "race" ? [at.site, earlier?.site] : [])),
  );
  const unwritten = left
    .filter(({ at, earlier }) => !earlier && !racing.has(at.site))
    .map((suspect) => {
      const { at, used, presumed } = suspect;
      if (!used) return suspect;
      const first = { ...suspect, at: { ...at, thread: used.thread }, offset: used.offset };
      return presumed ? first : { ...first, count: 1, dropped: 0 };
    });
  return [...races, ...unwritten];
}

interface Surroundings {
  locator: Locator;
  space: AddressSpace;
  /** Of each allocation, when the launch first read an unwritten part of it. */
  fillings: ReadonlyMap<Allocation | undefined, Filling>;
}

/** Whether the read is the first half of `x += …`. */
function isUpdate({ at, offset }: Suspect, { locator: { sites }, space }: Surroundings): boolean {
  const line = keyOf(lineOf(sites[at.site]));
  const storesToo = sites.some(
    (site) => site.kind !== "load" && site.bytes > 0 && keyOf(lineOf(site)) === line,
  );
  return storesToo && space.unwritten.runs(offset, 1).length === 0;
}

function describe(suspect: Suspect, all: readonly Suspect[], surroundings: Surroundings): Found {
  const { locator, space, fillings } = surroundings;
  const { sites } = locator;
  const { at, earlier, shared, offset, unfenced, stage } = suspect;
  const warning = isWarning(suspect);
  const place = locator.place(at.site, shared, offset);
  const common = { place, at: locator.access(at.site, at.thread), count: suspect.count - suspect.dropped };
  if (!earlier) {
    const filling = shared ? undefined : fillings.get(space.find(offset));
    const update = !shared && isUpdate(suspect, surroundings);
    return { kind: "uninitialized", ...common, warning, filling, update };
  }
  const write = sites[at.site].kind === "load" ? earlier.site : at.site;
  return {
    kind: "race",
    ...common,
    warning,
    earlier: locator.access(earlier.site, earlier.thread),
    manyWriters: all.some((other) => other.at.site === write && other.earlier?.site === write),
    unfenced: unfenced === undefined ? undefined : lineOf(sites[unfenced]),
    copy: stage && { stage, again: sites[at.site].copy !== undefined },
  };
}

/** One finding per kind, variable and set of lines. */
export function summarise(suspects: readonly Suspect[], surroundings: Surroundings): Found[] {
  const { locator, space } = surroundings;
  const findings = new Map<string, Found>();
  for (const suspect of suspects.toSorted((a, b) => Number(isWarning(a)) - Number(isWarning(b)))) {
    const { at, earlier, shared, offset, count, dropped } = suspect;
    const place = locator.place(at.site, shared, offset);
    const lines = [at, ...(earlier ? [earlier] : [])]
      .map(({ site }) => keyOf(lineOf(locator.sites[site])))
      .sort();
    const key = [...lines, place.space === "shared" ? place.variable : space.find(offset)?.offset].join("\n");
    const known = findings.get(key);
    if (known) known.count += count - dropped;
    else findings.set(key, describe(suspect, suspects, surroundings));
  }
  return [...findings.values()];
}

export function fillingOf({ offset, bytes }: Allocation, space: AddressSpace): Filling {
  const start = space.unwritten.next(offset, offset + bytes, true);
  if (space.unwritten.next(start, offset + bytes, false) < offset + bytes) return { kind: "parts" };
  return start === offset ? { kind: "none" } : { kind: "start", end: addressOf(start) };
}

export function keyOf({ file, line }: SourceLine): string {
  return `${file}:${line}`;
}

export function threadAt(position: ThreadPosition): ThreadAt {
  return { ...lineOf(position), thread: position.thread, block: position.block };
}

/** `thread 3 waits at line 7`, with as many dimensions as the thread has. */
export function describeThread(position: ThreadPosition, doing = "waits at"): string {
  const { thread, source, ptxLine } = position;
  const shown = thread.slice(0, Math.max(1, thread.findLastIndex((index) => index > 0) + 1));
  const name = shown.length === 1 ? String(shown[0]) : `(${shown.join(", ")})`;
  return `thread ${name} ${doing} ${source ? `line ${source.line}` : `PTX line ${ptxLine}`}`;
}
