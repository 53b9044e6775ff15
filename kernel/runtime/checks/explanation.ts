import type { ThreadAt } from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";
import type { Overrun } from "../../pictures/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Fault, Index3 } from "./fault.ts";

/** One fault, in words. */
export interface Explanation {
  fault: Fault;
  launch: number;
  /** Orders the faults of a launch. */
  position: number;
  headline: string;
  /** The source, and who did it. */
  evidence: string[];
  /** What it would have led to, and what to try. Only the first fault of a report has room for these. */
  advice: string[];
  /** How to get to the debugger. It ends a thrown report, and a warning has none. */
  hint?: () => string;
  overrun?: Overrun;
  /** For a race between operations: the memory that both used. */
  about?: Resource;
  /** It harms neither memory nor the process, so it is thrown only with strict checks. */
  warning?: boolean;
}

export type Wording = Pick<Explanation, "headline" | "evidence" | "advice">;

export function textOf({ headline, evidence, advice }: Explanation): string {
  return [headline, ...evidence, ...advice].join("\n  ");
}

export const VERBS = { read: "read", write: "wrote", atomic: "made an atomic access" } as const;

export function who({ thread, block }: ThreadAt): string {
  return `thread ${formatIndex([...thread])} of block ${formatIndex([...block])}`;
}

/** `16`, `(3, 4)` or `(3, 4, 1)`: as many axes as `extent` has, or as the index needs. */
export function formatIndex(index: Index3, extent: Index3 = [1, 1, 1]): string {
  const axes = Math.max(0, ...[1, 2].filter((axis) => extent[axis] > 1 || index[axis] > 0)) + 1;
  return axes === 1 ? formatCount(index[0]) : `(${index.slice(0, axes).join(", ")})`;
}
