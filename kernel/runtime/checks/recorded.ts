import { ORIGIN, type Site } from "../../ptx/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { type Explanation, formatIndex, VERBS } from "./explanation.ts";
import type { Fault } from "./fault.ts";
import type { HeapReport } from "./heap-report.ts";
import { hintFor } from "./hints.ts";
import { wordsFor } from "./host-code.ts";
import type { CheckedKernel } from "./kernel.ts";
import { addressPointee, neighbours, type Pointee, recordedPointee, releaseOf } from "./pointees.ts";
import type { FaultRecord } from "./records.ts";
import { Sources } from "./source.ts";

type Access = keyof typeof VERBS;

/** A record, with what the host knows about its launch. */
export interface Recorded {
  record: FaultRecord;
  kernel: CheckedKernel;
  /** Whether a stop may have ended threads before they came to fault. */
  cutShort: boolean;
  replays: number;
  heap: HeapReport;
}

const SKIPPED: Record<Access, string> = {
  read: "The reads were skipped, and gave zero.",
  write: "The writes were skipped.",
  atomic: "The updates were skipped.",
};

const FATAL: Record<
  Exclude<Site["action"], Access | "malloc" | "free">,
  { kind: Fault["kind"]; did: (site: Site) => string }
> = {
  assert: {
    kind: "assert",
    did: ({ condition }) => `failed ${condition ? `the assertion \`${condition}\`` : "an assertion"}`,
  },
  trap: { kind: "trap", did: () => "reached a trap" },
  call: { kind: "trap", did: () => "called through a pointer that leads to no function of its module" },
  recursion: { kind: "out-of-bounds", did: () => "recursed too deeply for a thread's stack" },
};

/** `1,008 threads; the first is thread 16 of block 0` */
function whichThreads({ record, cutShort, replays }: Recorded): string {
  const who = `thread ${formatIndex(record.thread, record.blockSize)} of block ${formatIndex(record.block, record.gridSize)}`;
  const many = `${cutShort ? "At least " : ""}${plural(record.count, "thread")}${replays > 1 ? ` in ${formatCount(replays)} replays of a graph` : ""}`;
  return record.count === 1 && !cutShort ? `${many}: ${who}` : `${many}; the first is ${who}`;
}

/** `, at element 64`, with its row where rows have padding. */
function placeIn({ kind, resource, elementBytes, bytes }: Pointee, index: number): string {
  if (kind === "stray") return "";
  const { pitch = 0, rowBytes = 0 } = (bytes === resource?.bytes && resource.contents) || {};
  const perRow = pitch / elementBytes;
  const row = Math.floor(index / perRow);
  const padded =
    pitch > rowBytes ? ` (row ${formatCount(row)}, column ${formatCount(index - row * perRow)})` : "";
  return `, at element ${formatCount(Number.isSafeInteger(index) ? index : BigInt(index))}${padded}`;
}

function consequence(
  kernel: CheckedKernel,
  target: Pointee,
  access: Access,
  from: bigint,
  to: bigint,
): string {
  const verb = access === "read" ? "read" : "overwritten";
  if (/^(null|stray|host)$/.test(target.kind)) return "Unchecked, this would have ruined the process.";
  if (target.kind === "released") return releaseOf(target);
  if (target.kind === "freed") return `Unchecked, this would have ${verb} whatever block took its place.`;
  const hit = target.kind === "array" && neighbours(kernel, target, from, to);
  if (hit) return `Unchecked, this would have ${verb} ${hit}.`;
  return `Unchecked, this would have ${verb} whatever lies there, or ruined the process.`;
}

/** A null pointer is put down to a full heap if `malloc` gave it, or gave one that this kernel may have loaded. */
function whyNull({ record, kernel, heap }: Recorded): string[] {
  const { origin, launch } = record;
  if (origin !== ORIGIN.heap && origin !== ORIGIN.unknown && origin !== ORIGIN.loaded) return [];
  const [first, ...rest] = heap.exhaustion(wordsFor(kernel.entry));
  if (!first) return [];
  const isCause = origin === ORIGIN.heap || heap.refusedIn === launch;
  return [isCause ? first : `It may come from another launch, where ${first}`, ...rest];
}

/** A `free` of what is no live block's start. */
function explainFree(recorded: Recorded, base: Explanation): Explanation {
  const { record, kernel, heap } = recorded;
  const { origin, offset } = record;
  const words = wordsFor(kernel.entry);
  const target = origin === ORIGIN.unknown ? addressPointee(kernel.module.ledger, offset, 1) : undefined;
  const isArray =
    target?.kind === "array" && target.start <= offset && offset < target.start + BigInt(target.bytes);
  let [what, remedy] = [
    "a pointer that did not come from malloc",
    "Only what malloc or new gave to a kernel can be freed in one.",
  ];
  if (origin === ORIGIN.freed || (target && !isArray && heap.covers(offset)))
    [what, remedy] = [
      "a block from malloc that had been freed already",
      "Each block is to be freed once, by one thread.",
    ];
  else if (origin === ORIGIN.heap)
    [what, remedy] = [
      `a pointer that is ${plural(Number(offset), "byte")} into a block from malloc`,
      "Free the pointer that malloc gave.",
    ];
  else if (isArray)
    [what, remedy] = [
      `${target.label}, which did not come from malloc`,
      `Only the host can free it, with ${words.freeArray}.`,
    ];
  return {
    ...base,
    fault: { ...base.fault, ...(isArray && { array: target.name }) },
    headline: `${base.fault.kernel} freed ${what}`,
    evidence: [...base.evidence, `${whichThreads(recorded)}.`],
    advice: [
      "Unchecked, this would have corrupted the heap or ruined the process. The calls were skipped.",
      remedy,
    ],
  };
}

function explainAccess(recorded: Recorded, base: Explanation, site: Site, sources: Sources): Explanation {
  const { record, kernel, heap } = recorded;
  const access = site.action as Access;
  const { target, base: origin } = recordedPointee(
    { kernel, launch: record.launch, sources, ...site, elementBytes: record.elementBytes },
    heap,
    record,
  );
  const offset = Number(origin + record.offset - target.start);
  const length = Math.floor(target.bytes / target.elementBytes);
  const reached = Math.floor(offset / target.elementBytes);
  // A wide access that starts inside is blamed for its first element that is not.
  const straddles = !record.misaligned && target.kind !== "released" && reached >= 0 && reached < length;
  const index = straddles ? length : reached;
  const fault: Fault = {
    ...base.fault,
    access,
    array: target.name,
    index: target.kind === "stray" ? undefined : index,
  };
  const evidence = [...base.evidence, `${whichThreads(recorded)}${placeIn(target, index)}.`];
  const subject = `${fault.kernel} ${VERBS[access]}`;

  if (record.misaligned) {
    const excess = (origin + record.offset) % BigInt(record.align);
    const advice = [
      `An access of ${record.align} bytes needs an address that is a multiple of ${record.align}, and this one is ${excess} past one.`,
      `Unchecked, this would have ruined the process. ${SKIPPED[access]}`,
    ];
    return {
      ...base,
      fault: { ...fault, kind: "misaligned" },
      headline: `${subject} at a misaligned address in ${target.label}`,
      evidence,
      advice,
    };
  }
  const [from, to] = [origin + record.lowest, origin + record.highest + BigInt(record.align)];
  const bounded = !/^(null|stray|released|freed|host)$/.test(target.kind);
  const words = wordsFor(kernel.entry);
  const guardedAxes = kernel.plan.guards[record.site] ?? 0;
  const hint = bounded
    ? hintFor({ record, target, index, length, guardedAxes, words })
    : target.kind === "host" &&
      "Give the kernel memory from cudaMalloc, and copy with cudaMemcpy; or use cudaMallocManaged.";
  const arrayStart = Number(target.start);
  const reach = { arrayStart, arrayEnd: arrayStart + target.bytes, from: Number(from), to: Number(to) };
  const where = /^(released|freed)$/.test(target.kind)
    ? `in ${target.label} after it was ${target.kind}`
    : `${bounded ? "outside" : "through"} ${target.label}`;
  return {
    ...base,
    fault,
    headline: `${subject} ${where}`,
    evidence,
    advice: [
      `${consequence(kernel, target, access, from, to)} ${SKIPPED[access]}`,
      ...(hint ? [hint] : []),
      ...(target.kind === "null" ? whyNull(recorded) : []),
    ],
    overrun:
      target.kind === "array" && target.resource && target.bytes > 0
        ? { kernel: fault.kernel, access, array: target.name ?? target.label, ...reach }
        : undefined,
  };
}

/** Explains what the device recorded. */
export function explainRecord(recorded: Recorded): Explanation {
  const { record, kernel } = recorded;
  const { plan, signature, files, cell } = kernel.entry;
  const site = plan.sites[record.site];
  const sources = new Sources(files, cell);
  const { thread, block, count } = record;
  const header = sources.header(site.file);
  const base: Explanation = {
    fault: {
      kind: "out-of-bounds",
      kernel: signature.name,
      line: site.line,
      ...(header && { file: header }),
      thread,
      block,
      count,
    },
    launch: record.launch,
    // Of the faults of one line, a write matters most.
    position: 2 * (site.line || site.ptxLine) + Number(site.action === "read"),
    headline: "",
    evidence: [sources.quote(site.file, site.line, site.ptxLine)],
    advice: [],
  };
  if (Object.hasOwn(VERBS, site.action)) return explainAccess(recorded, base, site, sources);
  if (site.action === "free") return explainFree(recorded, base);
  const { kind, did } = FATAL[site.action as keyof typeof FATAL];
  const uncooperative = site.action === "trap" && kernel.plan.cooperative;
  return {
    ...base,
    fault: { ...base.fault, kind },
    headline: `${signature.name} ${did(site)}`,
    evidence: [...base.evidence, `${whichThreads(recorded)}.`],
    advice: [
      "Unchecked, this would have ruined the process. The launch was stopped, so its results are incomplete.",
      ...(uncooperative
        ? [`A kernel that synchronises its grid must be launched with ${wordsFor(kernel.entry).cooperative}.`]
        : []),
    ],
  };
}
