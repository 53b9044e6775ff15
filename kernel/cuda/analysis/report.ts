import { inspect } from "node:util";
import { MAIN_FILE } from "../../compiler/index.ts";
import type { LineCounts } from "../../driver/index.ts";
import {
  type AccessPattern,
  accessText,
  DRAWING_MEDIA_TYPE,
  drawAccess,
  Picture,
  sourceOf,
} from "../../pictures/index.ts";
import type { Fault, KernelFault } from "../../runtime/index.ts";
import { sumOf } from "../../support/lists.ts";
import { type Displayable, displaySymbol, type MimeBundle } from "../../support/mime.ts";

import { asHtml, asText, type Listing, listingOf } from "./listing.ts";
import { sourceAt } from "./source.ts";

/** What warps asked of memory, and how they branched. A request is one instruction of one warp. */
export interface AccessCounts {
  /** Loads, stores and atomics in global memory. */
  globalRequests: number;
  /** The 32-byte sectors of global memory that those requests touched. */
  transactions: number;
  /** The fewest sectors that could have held the bytes that they used. */
  transactionsNeeded: number;
  /** Loads, stores and atomics in shared memory. */
  sharedRequests: number;
  /** The extra passes that those requests took because lanes wanted different words of one bank. */
  bankConflicts: number;
  /** Conditional branches that warps came to. */
  branches: number;
  /** Those at which the warp's threads went different ways. */
  divergentBranches: number;
}

/** The counts of one source line. */
export interface LineAnalysis extends AccessCounts {
  /** Absent for the kernel's own cell or source; else the header. */
  file?: string;
  /** 0 for code with no line information. */
  line: number;
  /** The text of the line. */
  source: string;
}

function countsOf(lines: readonly LineCounts[]): AccessCounts {
  const global = lines.flatMap((line) => [line.globalLoads, line.globalStores, line.globalAtomics]);
  const shared = lines.flatMap((line) => [line.sharedLoads, line.sharedStores, line.sharedAtomics]);
  return {
    globalRequests: sumOf(global, ({ requests }) => requests),
    transactions: sumOf(global, ({ sectors }) => sectors),
    transactionsNeeded: sumOf(global, ({ sectorsNeeded }) => sectorsNeeded),
    sharedRequests: sumOf(shared, ({ requests }) => requests),
    bankConflicts: sumOf(shared, ({ bankConflicts }) => bankConflicts),
    branches: sumOf(lines, ({ branches }) => branches),
    divergentBranches: sumOf(lines, ({ divergentBranches }) => divergentBranches),
  };
}

/** What one launch did on the simulator. In a notebook it shows beside the kernel's source. */
export class KernelAnalysis implements Displayable {
  /** As in a `KernelFault`: races, uninitialised reads, bad barriers and bad accesses. Empty if there are none. */
  readonly faults: readonly Fault[];
  /** The counts of the whole launch. */
  readonly total: AccessCounts;
  /** The counts of each line that accessed memory or branched, in order. */
  readonly lines: readonly LineAnalysis[];
  /** Which thread touches which element. */
  readonly picture: Picture;
  readonly #listing: Listing;

  /** @internal */
  constructor(
    kernel: string,
    files: Record<string, string>,
    counted: readonly LineCounts[],
    pattern: AccessPattern,
    fault: KernelFault | undefined,
  ) {
    this.faults = fault?.faults ?? [];
    this.total = countsOf(counted);
    this.lines = counted
      .map((counts) => {
        const { file, line } = counts;
        return {
          ...(file && file !== MAIN_FILE && { file }),
          line,
          source: sourceAt(files, file, line) ?? "",
          ...countsOf([counts]),
        };
      })
      .filter((line) => line.globalRequests + line.sharedRequests + line.branches > 0);
    this.picture = new Picture(sourceOf(pattern, drawAccess, accessText));
    this.#listing = listingOf(kernel, files, this.lines, this.total, fault);
  }

  toString(): string {
    return asText(this.#listing);
  }

  [inspect.custom](): string {
    return this.toString();
  }

  [displaySymbol](): MimeBundle {
    const picture = this.picture[displaySymbol]();
    const html = asHtml(this.#listing, picture);
    return {
      "text/plain": this.toString(),
      "text/html": html,
      [DRAWING_MEDIA_TYPE]: picture[DRAWING_MEDIA_TYPE],
    };
  }
}
