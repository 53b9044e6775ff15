import type { Dim3 } from "./descriptors.ts";

/** A place in the source, from the PTX's `.loc` and `.file`. Without them, `line` is 0. */
export interface SourceLine {
  file: string;
  line: number;
}

export type AccessKind = "read" | "write" | "atomic";

/** One thread at one line. */
export interface ThreadAt extends SourceLine {
  thread: Dim3;
  block: Dim3;
}

export interface Access extends ThreadAt {
  access: AccessKind;
}

/** The first byte concerned: a global address, or an offset into a shared variable (its PTX name). */
export type Place =
  | { space: "global"; address: bigint; bytes: number }
  | { space: "shared"; variable: string; offset: number; bytes: number };

interface FindingBase {
  /** The function that was launched, and its entry's name in the PTX. */
  function: bigint;
  entry: string;
  /** The packed parameters of that launch, which tell one launch of a function from another. */
  parameters: Uint8Array;
  /** How often it happened at these lines in that launch. The rest describes the first time. */
  count: number;
  /** It is to be shown, and not thrown. */
  warning?: boolean;
}

/** `tied` is to an mbarrier, which then stands for the commit and the wait. */
export type CopyStage = "started" | "committed" | "tied" | "waited";

export interface RaceFinding extends FindingBase {
  kind: "race";
  place: Place;
  at: Access;
  earlier: Access;
  /** Several threads run the write on one element. */
  manyWriters?: boolean;
  /** An atomic or a flag that passes from the earlier block to the later, with no fence before it. */
  unfenced?: SourceLine;
  /** `earlier` is an asynchronous copy: how far its thread had got with it, and whether `at` is a copy too. */
  copy?: { stage: CopyStage; again: boolean };
}

/** How much of an allocation had been written: none, its start up to an address, or other parts. */
export type Filling = { kind: "none" | "parts" } | { kind: "start"; end: bigint };

export interface UninitializedFinding extends FindingBase {
  kind: "uninitialized";
  place: Place;
  at: Access;
  filling?: Filling;
  /** The same line writes the element too, as in `x += …`. */
  update?: boolean;
}

/** A barrier that not all live threads reach, or a deadlock, which ends the launch. */
export interface BarrierFinding extends FindingBase {
  kind: "barrier";
  at: ThreadAt;
  message: string;
  /** The others went round it, and are not at another barrier. */
  skipped?: boolean;
  /** In a deadlock: a warp-wide instruction, and the lanes in its mask that wait somewhere else. */
  awaited?: { at: ThreadAt; mask: number; lanes: number };
}

/** A warp-wide instruction at `at`, and `lanes` that do not fit its `mask`. */
export interface MaskFinding extends FindingBase {
  kind: "warp-mask";
  at: ThreadAt;
  mask: number;
  lanes: number;
  problem:
    | { kind: "omitted" }
    /** They ran the code after it, and exited. */
    | { kind: "bypassed"; by: ThreadAt }
    /** A shuffle read them though they took no part. The warp has `warpLanes` lanes. */
    | { kind: "absent"; use: ThreadAt; warpLanes: number };
}

/** An instruction whose result is not finite. */
export interface Operation extends ThreadAt {
  opcode: string;
  /** The PTX type of the operands. */
  type: string;
  /** Empty if a library function gave its result as a constant. */
  operands: number[];
  /** The values that its source line started from, if they are few. */
  inputs: number[];
  result: number;
}

/** A NaN that was born at `at` and left in global memory. */
export interface NanFinding extends FindingBase {
  kind: "nan";
  at: Operation;
  /** Where one of its operands became infinite. */
  overflow?: Operation;
  stored: ThreadAt;
  place: Place;
}

/** Something that a GPU would let through. One per launch, kind and set of lines. */
export type Finding = RaceFinding | UninitializedFinding | BarrierFinding | MaskFinding | NanFinding;
