import type { LineCounts, Measurement, Touch } from "../../driver/index.ts";
import { LANE_MASK, SHARED_FLAG, SITE_SHIFT, type Site } from "../engine/observer.ts";
import { keyOf } from "./findings.ts";
import { type Locator, lineOf } from "./locator.ts";
import { sectorsOf, wavefrontsOf } from "./requests.ts";

const WARP = 32;
const SAMPLED_WARPS = 2;
const SAMPLED_REQUESTS = 8;
const MOST_TOUCHES = 100_000;

const GLOBAL_COUNTS = { load: "globalLoads", store: "globalStores", atomic: "globalAtomics" } as const;
const SHARED_COUNTS = { load: "sharedLoads", store: "sharedStores", atomic: "sharedAtomics" } as const;

/** The lanes of a warp that have executed a site together, by memory space: a generic pointer can be in either. */
interface Request {
  site: number;
  line: LineCounts;
  offsets: Uint32Array;
  global: number;
  shared: number;
  /** Per sampled warp, how many of its requests have been kept. */
  sampled: number[];
}

/** Adds up, per source line, what the warps of a launch ask of memory and how they branch. */
export class Counters {
  private readonly lines = new Map<string, LineCounts>();
  private readonly touches: Touch[] = [];
  private readonly requests = new Map<Locator, Request[]>();

  /** Takes the records of one step of a warp in lockstep. */
  count(locator: Locator, block: number, warp: number, records: Int32Array, length: number): void {
    const bySite = this.requests.get(locator) ?? [];
    this.requests.set(locator, bySite);
    const open: Request[] = [];
    for (let index = 0; index < length; index += 2) {
      const head = records[index];
      const site = head >>> SITE_SHIFT;
      const lane = 1 << (head & LANE_MASK);
      bySite[site] ??= this.requestAt(site, locator.sites[site]);
      const request = bySite[site];
      const lanes = request.global | request.shared;
      if (lanes === 0) open.push(request);
      // One instruction can access memory several times per lane, as wmma does.
      else if (lanes & lane) this.close(request, locator, block, warp);
      request.offsets[head & LANE_MASK] = records[index + 1];
      if (head & SHARED_FLAG) request.shared |= lane;
      else request.global |= lane;
    }
    for (const request of open) this.close(request, locator, block, warp);
  }

  measurement(): Measurement {
    const lines = [...this.lines.values()].sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line);
    return { lines, touches: this.touches };
  }

  private close(request: Request, locator: Locator, block: number, warp: number): void {
    const { line, offsets, global, shared } = request;
    const { kind, bytes } = locator.sites[request.site];
    request.global = request.shared = 0;
    if (kind === "fence") return;
    if (kind === "branch") {
      const taken = offsets.reduce((mask, value, lane) => mask | (value << lane), 0) & global;
      line.branches++;
      if (taken !== 0 && taken !== global) line.divergentBranches++;
      return;
    }
    if (global !== 0) {
      const counts = line[GLOBAL_COUNTS[kind]];
      const [touched, needed] = sectorsOf(offsets, global, bytes);
      counts.requests++;
      counts.sectors += touched;
      counts.sectorsNeeded += needed;
    }
    if (shared !== 0) {
      const counts = line[SHARED_COUNTS[kind]];
      const [taken, needed] = wavefrontsOf(offsets, shared, bytes, kind === "load");
      counts.requests++;
      counts.wavefronts += taken;
      counts.bankConflicts += taken - needed;
    }
    if (block !== 0 || warp >= SAMPLED_WARPS || request.sampled[warp]++ >= SAMPLED_REQUESTS) return;
    for (let lane = 0; lane < WARP && this.touches.length < MOST_TOUCHES; lane++) {
      if (!(((global | shared) >>> lane) & 1)) continue;
      const place = locator.place(request.site, ((shared >>> lane) & 1) === 1, offsets[lane]);
      const index = warp * WARP + lane;
      this.touches.push({ ...locator.access(request.site, index), ...place, index });
    }
  }

  private requestAt(index: number, site: Site): Request {
    const source = lineOf(site);
    const line = this.lines.get(keyOf(source)) ?? {
      ...source,
      globalLoads: { requests: 0, sectors: 0, sectorsNeeded: 0 },
      globalStores: { requests: 0, sectors: 0, sectorsNeeded: 0 },
      globalAtomics: { requests: 0, sectors: 0, sectorsNeeded: 0 },
      sharedLoads: { requests: 0, wavefronts: 0, bankConflicts: 0 },
      sharedStores: { requests: 0, wavefronts: 0, bankConflicts: 0 },
      sharedAtomics: { requests: 0, wavefronts: 0, bankConflicts: 0 },
      branches: 0,
      divergentBranches: 0,
    };
    this.lines.set(keyOf(source), line);
    return {
      site: index,
      line,
      offsets: new Uint32Array(WARP),
      global: 0,
      shared: 0,
      sampled: Array(SAMPLED_WARPS).fill(0),
    };
  }
}
