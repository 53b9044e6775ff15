import type { Site } from "../engine/observer.ts";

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
  /** How many of `count` are reads whose value was dropped. */
  dropped: number;
  /** Set once a replay has seen such a read's value used: that read. */
  used?: { thread: number; offset: number };
  /** For a race: the site of the atomic or flag that would have ordered the two, given a fence. */
  unfenced?: number;
  /** For a race with a copy: the thread that started it had waited for it. */
  waited?: boolean;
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

  constructor(sites: readonly Site[]) {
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
    if (access === "load" && read.thread >= this.firstOpenThread)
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
    const suspect = this.all.get(key) ?? { key, kind, at, earlier, shared, offset, count: 0, dropped: 0 };
    if (suspect.count++ > 0) return suspect;
    this.all.set(key, suspect);
    this.onNew(suspect);
    return suspect;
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
