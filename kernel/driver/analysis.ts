import type { Access, Finding, Place, SourceLine } from "./findings.ts";
import type { Footprint } from "./footprint.ts";

/** What the warps of one launch did at one source line. A request is one instruction of one warp. */
export interface LineCounts extends SourceLine {
  globalLoads: GlobalCounts;
  globalStores: GlobalCounts;
  globalAtomics: GlobalCounts;
  sharedLoads: SharedCounts;
  sharedStores: SharedCounts;
  sharedAtomics: SharedCounts;
  branches: number;
  divergentBranches: number;
}

export interface GlobalCounts {
  requests: number;
  /** The 32-byte sectors that the requests touched. */
  sectors: number;
  /** The fewest sectors that could hold the bytes they used. */
  sectorsNeeded: number;
}

export interface SharedCounts {
  requests: number;
  /** The passes over the banks that the requests took, and how many of those conflicts caused. */
  wavefronts: number;
  bankConflicts: number;
}

/** One access of a sampled thread, which is thread number `index` of the first block. */
export type Touch = Access & Place & { index: number };

export interface Measurement {
  lines: LineCounts[];
  /** The first accesses of the first two warps, at each instruction. */
  touches: Touch[];
}

/** What only a simulator can tell. */
export interface Analysis {
  /** From now on, launches of this function are searched for findings, in graphs too. */
  watch(fn: bigint): void;
  /** The findings of the launches that have ended since the last call. */
  takeFindings(): Finding[];
  /** Asked as a watched launch starts to run. If it gives a function, that gets the launch's footprint at its end. */
  traceFootprint:
    | ((fn: bigint, parameters: Uint8Array, stream: bigint) => ((footprint: Footprint) => void) | undefined)
    | undefined;
  /** Counts the accesses and branches of the launches that `work` makes and waits for. */
  measure(work: () => void): Measurement;
  /** Ends every running and queued kernel where it stands, checked or not. Copies still happen. */
  cancelKernels(): void;
  /** Marks device memory as never written, as when a pool hands out a block again. */
  markUninitialized(address: bigint, bytes: number): void;
  /** The parts of a range that were never written, counted from its start. */
  uninitializedBytes(address: bigint, bytes: number): [offset: number, bytes: number][];
}
