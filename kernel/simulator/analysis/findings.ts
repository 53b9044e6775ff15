import type { Finding, SourceLine, ThreadAt } from "../../driver/index.ts";
import type { PtxModule } from "../../ptx/index.ts";
import type { Site } from "../engine/observer.ts";
import type { ThreadPosition } from "../engine/types.ts";
import type { AddressSpace } from "../memory/space.ts";
import type { Sighting, Suspect } from "./detector.ts";
import { type Locator, lineOf } from "./locator.ts";
import { type Speculation, speculationAt } from "./speculation.ts";

type WithoutLaunch<T> = T extends unknown ? Omit<T, "function" | "entry" | "parameters"> : never;
export type Found = WithoutLaunch<Finding>;

/** Leaves out what the program's source did not do, and what only follows from a race. */
export function withoutFalseAlarms(
  suspects: readonly Suspect[],
  sites: readonly Site[],
  ptx: PtxModule,
): Suspect[] {
  const speculations = new Map<number, Speculation>();
  const speculation = ({ site }: Sighting): Speculation => {
    if (sites[site].kind === "load" && !speculations.has(site))
      speculations.set(site, speculationAt(ptx, sites[site].ptxLine));
    return speculations.get(site);
  };
  const races = suspects.filter(
    ({ at, earlier }) => earlier && ![at, earlier].some((access) => speculation(access) === "discarded"),
  );
  const racing = new Set(races.flatMap(({ at, earlier }) => [at.site, earlier?.site]));
  // CUB reads spare slots of shared memory and discards them.
  const unwritten = suspects.filter(
    ({ at, earlier, shared }) =>
      !earlier && !racing.has(at.site) && !(shared && sites[at.site].library) && !speculation(at),
  );
  return [...races, ...unwritten];
}

/** One finding per kind, variable and set of lines. */
export function summarise(suspects: readonly Suspect[], locator: Locator, space: AddressSpace): Found[] {
  const findings = new Map<string, Found>();
  for (const suspect of suspects) {
    const { count, shared, offset } = suspect;
    const { site, thread } = suspect.at;
    const at = locator.access(site, thread);
    const place = locator.place(site, shared, offset);
    const earlier = suspect.earlier && locator.access(suspect.earlier.site, suspect.earlier.thread);
    const lines = [at, ...(earlier ? [earlier] : [])].map(keyOf).sort();
    const key = [...lines, place.space === "shared" ? place.variable : space.find(offset)?.offset].join("\n");
    const known = findings.get(key);
    if (known) known.count += count;
    else
      findings.set(
        key,
        earlier ? { kind: "race", place, at, earlier, count } : { kind: "uninitialized", place, at, count },
      );
  }
  return [...findings.values()];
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
