import type { Site } from "../engine/observer.ts";
import type { Sighting } from "./suspects.ts";

/** Distant blocks share an entry, so the table does not grow with the grid. */
const BLOCKS = 4096;
const [BLOCK, SENT_SITE, SENT_OFFSET, SENT_TIME, SEEN_OFFSET, SEEN_TIME, FIELDS] = [0, 1, 2, 3, 4, 5, 6];

/** Each block's last atomic or volatile write and read of global memory. They show where only a fence is missing. */
export class Signals {
  private readonly sites: readonly Site[];
  private readonly threads: number;
  private table: Int32Array | undefined;

  constructor(sites: readonly Site[], threads: number) {
    this.sites = sites;
    this.threads = threads;
  }

  note(block: number, site: number, offset: number, time: number): void {
    const { kind, blind } = this.sites[site];
    const at = (block % BLOCKS) * FIELDS;
    this.table ??= new Int32Array(BLOCKS * FIELDS);
    const { table } = this;
    if (table[at + BLOCK] !== block) table.fill(0, at, at + FIELDS)[at + BLOCK] = block;
    if (kind !== "load") {
      table[at + SENT_SITE] = site;
      table[at + SENT_OFFSET] = offset;
      table[at + SENT_TIME] = time;
    }
    if (kind === "store" || blind) return;
    table[at + SEEN_OFFSET] = offset;
    table[at + SEEN_TIME] = time;
  }

  /** The site with which the block of `earlier` set a flag or counter after that access, if `block` has read it since. */
  between(earlier: Sighting, time: number, block: number, offset: number): number | undefined {
    const { table, sites } = this;
    const sender = Math.floor(earlier.thread / this.threads);
    const [from, to] = [sender, block].map((each) => (each % BLOCKS) * FIELDS);
    if (!table || sender === block || table[from + BLOCK] !== sender || table[to + BLOCK] !== block)
      return undefined;
    const [site, flag, sent] = [SENT_SITE, SENT_OFFSET, SENT_TIME].map((field) => table[from + field]);
    // Time stands still between barriers, and there the order of the code decides.
    const after = sent > time || (sent === time && sites[site].ptxLine > sites[earlier.site].ptxLine);
    const seen = table[to + SEEN_OFFSET] === flag && table[to + SEEN_TIME] >= sent;
    return after && seen && flag !== offset ? site : undefined;
  }
}
