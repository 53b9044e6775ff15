import type { Site } from "../../ptx/index.ts";
import { formatBytes, formatCount, plural } from "../../support/format.ts";
import { type Explanation, formatIndex, VERBS } from "./explanation.ts";
import type { Fault } from "./fault.ts";
import type { Words } from "./host-code.ts";
import { wordsFor } from "./host-code.ts";
import type { CheckedKernel } from "./kernel.ts";
import { neighbours, type Pointee, recordedPointee, releaseOf } from "./pointees.ts";
import { type FaultRecord, volume } from "./records.ts";
import { Sources } from "./source.ts";

type Access = keyof typeof VERBS;

/** A record, with what the host knows about its launch. */
export interface Recorded {
  record: FaultRecord;
  kernel: CheckedKernel;
  /** Whether a stop may have ended threads before they came to fault. */
  cutShort: boolean;
  replays: number;
}

interface OverrunFacts {
  record: FaultRecord;
  target: Pointee;
  index: number;
  length: number;
  words: Words;
}

const SKIPPED: Record<Access, string> = {
  read: "The reads were skipped, and gave zero.",
  write: "The writes were skipped.",
  atomic: "The updates were skipped.",
};

const FATAL: Record<Exclude<Site["action"], Access>, { kind: Fault["kind"]; did: (site: Site) => string }> = {
  assert: {
    kind: "assert",
    did: ({ condition }) => `failed ${condition ? `the assertion \`${condition}\`` : "an assertion"}`,
  },
  trap: { kind: "trap", did: () => "reached a trap" },
  call: { kind: "trap", did: () => "called through a pointer that leads to no function of its module" },
  recursion: { kind: "out-of-bounds", did: () => "recursed too deeply for a thread's stack" },
};

/** An index this far from zero, modulo 2³², is no slip at an edge. */
const NEAR = 2 ** 24;

/** The first that applies is given. */
const HINTS: ((facts: OverrunFacts) => string | false)[] = [
  ({ index }) =>
    index < 2 ** 32 &&
    index >= 2 ** 32 - NEAR &&
    `That is ${formatCount(index - 2 ** 32)} as an unsigned number, as threadIdx and blockIdx are: does a thread at the edge reach for a neighbour that is not there?`,
  ({ index, length }) =>
    index < -Math.max(NEAR, length) &&
    index >= -(2 ** 31) &&
    "The index is far below zero: did an `int` overflow, or was it never set?",
  ({ target, record, words }) =>
    target.kind === "dynamic" &&
    record.highest >= 0n &&
    `The launch gave it ${formatBytes(target.bytes)}, and it needs at least ${formatBytes(Number(record.highest) + record.align)}: ${words.setSharedBytes}.`,
  ({ index }) =>
    index < 0 && "The index is negative: does a thread at the edge reach for a neighbour that is not there?",
  ({ record, target: { resource, bytes, elementBytes } }) =>
    resource?.origin !== undefined &&
    elementBytes > 1 &&
    Number(record.highest) === (bytes - 1) * elementBytes &&
    `It has ${formatCount(bytes)} bytes, and the kernel reaches ${formatCount(bytes)} elements: is a \`* sizeof(…)\` missing where it is allocated?`,
  ({ record, index, length, target }) =>
    length > 0 &&
    index === length &&
    Number(record.highest) < target.bytes + target.elementBytes &&
    (record.count > 1 || threadsOf(record) !== length + 1) &&
    `Its last element is ${formatCount(length - 1)}: is an index or a loop's bound off by one?`,
  ({ record, target, index, length }) => {
    const flat =
      volume(record.blockSize) === record.blockSize[0] && volume(record.gridSize) === record.gridSize[0];
    const surplus = flat
      ? record.rank + record.count === threadsOf(record)
      : record.count < threadsOf(record);
    // C++ sizes its allocations by hand, so there a guard is the likely cause only if a grid was rounded up.
    const isRoundedUp = flat
      ? index % record.rank === 0 && record.count < record.blockSize[0] && record.count !== length
      : volume(record.gridSize) > 1;
    const guard = flat ? "i >= n" : "x >= width || y >= height";
    return (
      target.kind === "array" &&
      surplus &&
      (isRoundedUp || target.resource?.origin === undefined) &&
      record.rank > 0 &&
      `${formatCount(threadsOf(record))} threads were launched: is a guard such as \`if (${guard}) return;\` missing?`
    );
  },
];

function threadsOf({ blockSize, gridSize }: FaultRecord): number {
  return volume(blockSize) * volume(gridSize);
}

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
  const hit = target.kind === "array" && neighbours(kernel, target, from, to);
  if (hit) return `Unchecked, this would have ${verb} ${hit}.`;
  return `Unchecked, this would have ${verb} whatever lies there, or ruined the process.`;
}

function explainAccess(recorded: Recorded, base: Explanation, site: Site, sources: Sources): Explanation {
  const { record, kernel } = recorded;
  const access = site.action as Access;
  const { target, base: origin } = recordedPointee(
    { kernel, launch: record.launch, sources, ...site, elementBytes: record.elementBytes },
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
  const bounded = !/^(null|stray|released|host)$/.test(target.kind);
  const facts = { record, target, index, length, words: wordsFor(kernel.entry) };
  const hint = bounded
    ? HINTS.map((each) => each(facts)).find(Boolean)
    : target.kind === "host" &&
      "Give the kernel memory from cudaMalloc, and copy with cudaMemcpy; or use cudaMallocManaged.";
  const arrayStart = Number(target.start);
  const reach = { arrayStart, arrayEnd: arrayStart + target.bytes, from: Number(from), to: Number(to) };
  const where =
    target.kind === "released"
      ? `in ${target.label} after it was released`
      : `${bounded ? "outside" : "through"} ${target.label}`;
  return {
    ...base,
    fault,
    headline: `${subject} ${where}`,
    evidence,
    advice: [`${consequence(kernel, target, access, from, to)} ${SKIPPED[access]}`, ...(hint ? [hint] : [])],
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
