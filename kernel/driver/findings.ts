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
}

/** Something that a GPU would let through. One per launch, kind and set of lines. */
export type Finding =
  | (FindingBase & { kind: "race"; place: Place; at: Access; earlier: Access })
  | (FindingBase & { kind: "uninitialized"; place: Place; at: Access })
  /** A barrier that not all live threads reach, or a deadlock, which ends the launch.
   * `skipped` says that the others went round it, and are not at another barrier. */
  | (FindingBase & { kind: "barrier"; at: ThreadAt; message: string; skipped?: boolean });
