import type { CopyStage } from "../../driver/index.ts";
import type { PtxModule } from "../../ptx/index.ts";
import type { Site } from "../engine/observer.ts";
import { type Speculation, speculationAt } from "./speculation.ts";

/** More reads than this in one replay's blocks are not kept, and so cannot be cleared. */
const MOST_OPEN_READS = 2 ** 18;
const ANY_WRITER = -1;

/** An access, by its site and its thread's number in the grid. */
export interface Sighting {
  site: number;
  thread: number;
}

/**
 * - `race`, and `copy` for one with an asynchronous copy.
 * - `uninitialized`: none of a read's bytes had been written. `gap`: some elements of a vector had not.
 */
export type Suspicion = "race" | "copy" | "uninitialized" | "gap";
const SUSPICIONS: Suspicion[] = ["race", "copy", "uninitialized", "gap"];

/** The first of the races between two sites, or of the uninitialised reads at one. */
export interface Suspect {
  /** The same in every launch of the kernel. */
  key: number;
  kind: Suspicion;
  at: Sighting;
  earlier?: Sighting;
  shared: boolean;
  offset: number;
  count: number;
  /** Whether it is a mistake until a replay clears it. If not, correct code does the like, and it takes a replay to confirm it. */
  presumed: boolean;
  /** How many of `count` are reads whose value was dropped. */
  dropped: number;
  /** Set once a replay has seen such a read's value used: that read. */
  used?: { thread: number; offset: number };
  /** For a race: the site of the atomic or flag that would have ordered the two, given a fence. */
  unfenced?: number;
  /** For a race with a copy. */
  stage?: CopyStage;
}

/** A suspect's reads in the blocks that can still be replayed. */
export interface OpenReads {
  site: number;
  count: number;
  /** By offset. For a race, the thread that wrote, whose own reads do not race; else a mask of the unwritten bytes. */
  reads: Map<number, number>;
}

/** What may be wrong with one launch's accesses. */
export class Suspects {
  readonly all = new Map<number, Suspect>();
  readonly open = new Map<Suspect, OpenReads>();
  /** Hears of each suspect when it is first seen. */
  onNew: (suspect: Suspect) => void = () => {};
  /** The lowest thread of the blocks that can still be replayed. */
  firstOpenThread = 0;
  private readonly sites: readonly Site[];
  private readonly ptx: PtxModule;
  private readonly speculations = new Map<number, Speculation>();

  constructor(sites: readonly Site[], ptx: PtxModule) {
    this.ptx = ptx;
    this.sites = sites;
  }

  /** `offset` is that of the access, and `mask` its unwritten bytes. */
  unwritten(
    kind: "uninitialized" | "gap",
    at: Sighting,
    shared: boolean,
    offset: number,
    mask: number,
  ): void {
    const suspect = this.add(kind, at, undefined, shared, offset);
    const { kind: access, library } = this.sites[at.site];
    // CUB and Thrust read spare slots of shared memory on purpose, and may even compare them.
    if (!(shared && library && access === "load"))
      this.keep(suspect, at.site, offset, (known = 0) => known | mask);
  }

  /** `offset` is a byte that both touched. */
  race(kind: "race" | "copy", at: Sighting, earlier: Sighting, shared: boolean, offset: number): Suspect {
    const suspect = this.add(kind, at, earlier, shared, offset);
    const [read, write] = this.sites[at.site].kind === "load" ? [at, earlier] : [earlier, at];
    const { kind: access, bytes } = this.sites[read.site];
    const writer = kind === "race" ? write.thread : ANY_WRITER;
    // A replay would taint the reads at that place that do not race too, so it can only clear a race.
    const decidable = suspect.presumed || kind === "copy";
    if (decidable && access === "load" && read.thread >= this.firstOpenThread)
      this.keep(suspect, read.site, offset - (offset % bytes), (known = writer) =>
        known === writer ? writer : ANY_WRITER,
      );
    return suspect;
  }

  private add(
    kind: Suspicion,
    at: Sighting,
    earlier: Sighting | undefined,
    shared: boolean,
    offset: number,
  ): Suspect {
    const pair = ((earlier?.site ?? 0) * this.sites.length + at.site) * 2 + Number(shared);
    const key = pair * SUSPICIONS.length + SUSPICIONS.indexOf(kind);
    const known = this.all.get(key);
    if (known) {
      known.count++;
      return known;
    }
    const presumed = earlier
      ? ![at, earlier].some(({ site }) => this.speculation(site) === "discarded")
      : kind !== "gap" && !(shared && this.sites[at.site].library) && !this.speculation(at.site);
    const suspect = { key, kind, at, earlier, shared, offset, presumed, count: 1, dropped: 0 };
    this.all.set(key, suspect);
    this.onNew(suspect);
    return suspect;
  }

  private speculation(site: number): Speculation {
    const { kind, ptxLine } = this.sites[site];
    if (kind === "load" && !this.speculations.has(site))
      this.speculations.set(site, speculationAt(this.ptx, ptxLine));
    return this.speculations.get(site);
  }

  private keep(suspect: Suspect, site: number, offset: number, detail: (known?: number) => number): void {
    if (suspect.used) return;
    const open = this.open.get(suspect) ?? { site, count: 0, reads: new Map<number, number>() };
    this.open.set(suspect, open);
    if (open.reads.size >= MOST_OPEN_READS) return;
    open.count++;
    open.reads.set(offset, detail(open.reads.get(offset)));
  }
}
