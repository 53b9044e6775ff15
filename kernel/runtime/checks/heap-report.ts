import { formatBytes, plural } from "../../support/format.ts";
import { once } from "../../support/once.ts";
import type { DeviceHeap, Holder } from "./heap.ts";
import type { Words } from "./host-code.ts";
import type { CheckedKernel } from "./kernel.ts";
import { Sources } from "./source.ts";

const MOST_HOLDERS = 3;

/** What the faults of one wait have to say about the device's heap. It reads the device only if one asks. */
export class HeapReport {
  readonly #heap: DeviceHeap;
  readonly #kernels: ReadonlyMap<number, CheckedKernel>;
  readonly #facts = once(() => this.#heap.facts());
  readonly #holders = once(() => this.#heap.holders());

  constructor(heap: DeviceHeap, kernels: ReadonlyMap<number, CheckedKernel>) {
    this.#heap = heap;
    this.#kernels = kernels;
  }

  /** Whether an address lies among the blocks that `malloc` has given. */
  covers(address: bigint): boolean {
    const facts = this.#facts();
    return facts !== undefined && facts.lowest <= address && address < facts.highest;
  }

  /** The launch in which `malloc` last gave null. */
  get refusedIn(): number | undefined {
    return this.#facts()?.refusal?.launch;
  }

  /** Why `malloc` gave null, and what to do about it. */
  exhaustion(words: Words): string[] {
    const { refusal, hasGaps } = this.#facts() ?? {};
    if (!refusal) return [];
    const { bytes } = this.#heap;
    const [size, wanted] = [formatBytes(bytes), formatBytes(refusal.bytes)];
    const enlarge = `enlarge the heap with ${words.setHeapSize}, before the first kernel that uses it`;
    if (refusal.bytes > bytes)
      return [
        `malloc gave null: it was asked for ${wanted}, and the whole device heap is ${size}.`,
        `Ask for less, or ${enlarge}.`,
      ];
    const holders = this.#holders();
    const more = holders.length - MOST_HOLDERS;
    return [
      `malloc gave null: the device heap of ${size} was full, with no room for ${wanted} more.`,
      ...holders.slice(0, MOST_HOLDERS).map((holder) => this.#describe(holder)),
      ...(more > 0 ? [`${plural(more, "more line")} allocated the rest.`] : []),
      ...(hasGaps ? ["Blocks that were allocated without checks are not listed."] : []),
      holders.length > 0
        ? `A block outlasts its launch, until a kernel frees it. Free each one, or ${enlarge}.`
        : `Test what malloc gives, or ${enlarge}.`,
    ];
  }

  #describe({ kernel, site, blocks, bytes }: Holder): string {
    const held = `${formatBytes(bytes)} is held in ${plural(blocks, "block")}`;
    const entry = [...this.#kernels].findLast(([number]) => number % 2 ** 16 === kernel)?.[1].entry;
    const place = entry?.plan.sites[site];
    if (!entry || place?.action !== "malloc") return `${held} from a kernel that has been unloaded.`;
    const quote = new Sources(entry.files, entry.cell).quote(place.file, place.line, place.ptxLine);
    return `${held} from ${entry.signature.name}, ${quote}`;
  }
}
