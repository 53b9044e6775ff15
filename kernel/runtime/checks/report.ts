import type { Finding } from "../../driver/index.ts";
import type { Ledger } from "../../ledger/index.ts";
import { FAULT_BUDGET, ORIGIN } from "../../ptx/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { sessionOf } from "../session/session-of.ts";
import { overrunMapOf } from "../views/memory-map.ts";
import { debugCallOf, debugHint, steppable } from "./debug-hint.ts";
import { type Explanation, textOf } from "./explanation.ts";
import { KernelFault } from "./fault.ts";
import { explainFinding } from "./findings.ts";
import type { DeviceHeap } from "./heap.ts";
import { HeapReport } from "./heap-report.ts";
import type { CheckedKernel } from "./kernel.ts";
import { explainRecord } from "./recorded.ts";
import type { FaultRecord } from "./records.ts";

/** What one context's device memory had to say at a wait. */
export interface FaultBatch {
  records: FaultRecord[];
  /** There were more faults than records. */
  overflowed: boolean;
  kernels: ReadonlyMap<number, CheckedKernel>;
  replays: ReadonlyMap<number, number>;
  heap: DeviceHeap;
}

export interface KernelFinding {
  finding: Finding;
  kernel: CheckedKernel;
  /** The launch ran on a GPU, and a block or two of it on the simulator. */
  sampled?: boolean;
}

const MOST_SHOWN = 4;

function explainRecords({ records, kernels, replays, heap }: FaultBatch): Explanation[] {
  const heapReport = new HeapReport(heap, kernels);
  return records.map((record) => {
    const kernel = kernels.get(record.kernel) as CheckedKernel;
    const siblings = records.filter(({ launch }) => launch === record.launch);
    const exhausted = siblings.some((each) => each.exhausted);
    const cutShort =
      exhausted || (kernel.plan.loops && siblings.some(({ origin }) => origin === ORIGIN.fatal));
    const explanation = explainRecord({
      record,
      kernel,
      cutShort,
      replays: replays.get(record.launch) ?? 1,
      heap: heapReport,
    });
    if (exhausted)
      explanation.advice.push(
        `One thread faulted ${formatCount(FAULT_BUDGET)} times, so the launch was stopped.`,
      );
    return withLaunchPlace(explanation, kernel);
  });
}

/** A TypeScript cell's error has its own place. A C++ program's faults come together at its end. */
function withLaunchPlace(explanation: Explanation, { entry }: CheckedKernel): Explanation {
  const place = entry.host?.launchedAt(explanation.launch);
  if (place) explanation.evidence.push(`Launched at ${place}.`);
  const { fault, launch } = explanation;
  if (fault.line > 0 && Object.keys(entry.files).length > 0) steppable.set(fault, launch);
  // C++ code adds its own hint, where it has a way to the debugger.
  if (steppable.has(fault) && !entry.host) explanation.hint = () => debugHint(fault, debugCallOf(entry));
  return explanation;
}

function asSampled(explanation: Explanation): Explanation {
  const note = "This was found by running the launch's first and last blocks on the simulator.";
  return { ...explanation, evidence: [...explanation.evidence, note], warning: true };
}

/** `y[i] += x` reads and writes one element, which is one mistake. */
function withoutReadsBeforeWrites(explanations: Explanation[]): Explanation[] {
  const keyOf = ({ launch, fault }: Explanation): string =>
    [launch, fault.kind, fault.file, fault.line, fault.array, fault.index, fault.thread, fault.block].join();
  const writes = new Set(
    explanations.filter(({ fault }) => fault.access === "write" && !fault.other).map(keyOf),
  );
  return explanations.filter(
    (explanation) => explanation.fault.access !== "read" || !writes.has(keyOf(explanation)),
  );
}

/** A loop of launches repeats its mistakes. Gives the first of each, and how many later launches only repeat. */
function withoutRepeats(explanations: Explanation[]): { distinct: Explanation[]; repeats: number } {
  const firstLaunch = new Map<string, number>();
  const distinct = explanations.filter(({ headline, fault, launch }) => {
    const key = [headline, fault.file, fault.line, fault.other?.line].join();
    if (!firstLaunch.has(key)) firstLaunch.set(key, launch);
    return firstLaunch.get(key) === launch;
  });
  const launches = (list: Explanation[]): number => new Set(list.map(({ launch }) => launch)).size;
  return { distinct, repeats: launches(explanations) - launches(distinct) };
}

/** What went wrong since the last wait. */
export function explainAll(batch: FaultBatch | undefined, findings: readonly KernelFinding[]): Explanation[] {
  const recorded = batch ? explainRecords(batch) : [];
  // Skipped accesses and stopped threads leave memory unwritten and barriers short, which is no further mistake.
  const faulty = new Set(recorded.map(({ launch }) => launch));
  const found = findings
    .filter(({ finding, kernel }) => !faulty.has(kernel.launchOf(finding.parameters)))
    .map(({ finding, kernel, sampled }, position) => {
      const explanation = withLaunchPlace(explainFinding(finding, kernel, position), kernel);
      return sampled ? asSampled(explanation) : explanation;
    });
  return [...withoutReadsBeforeWrites(recorded), ...found];
}

/** One short error for all of these. `overflowed` says that there were more than the device could record. */
export function kernelFault(
  ledger: Ledger,
  explanations: readonly Explanation[],
  overflowed = false,
): KernelFault {
  const ordered = explanations.toSorted((a, b) => a.launch - b.launch || a.position - b.position);
  const { distinct, repeats } = withoutRepeats(ordered);

  const [first, ...others] = distinct;
  const lines = [textOf(first)];
  for (const { headline, evidence } of others.slice(0, MOST_SHOWN - 1)) {
    lines.push(`Also, ${headline}`, ...evidence.map((line) => `  ${line}`));
  }
  if (distinct.length > MOST_SHOWN)
    lines.push(`The error's \`faults\` has ${formatCount(distinct.length - MOST_SHOWN)} more.`);
  if (repeats > 0)
    lines.push(
      `${overflowed ? "At least " : ""}${plural(repeats, "later launch", "later launches")} did the same.`,
    );
  else if (overflowed) lines.push("There were more faults than could be recorded.");
  // An exercise's check launches with arguments that the student cannot name.
  const { isReplica, settings } = sessionOf({ ledger });
  if (first.hint && !isReplica && !settings.marking) lines.push(first.hint());

  const overruns = distinct.flatMap(({ overrun }) => overrun ?? []).slice(0, MOST_SHOWN);
  const faults = distinct.map(({ fault }) => fault);
  return new KernelFault(
    lines.join("\n  "),
    faults,
    overruns.length > 0 ? overrunMapOf(ledger, overruns) : undefined,
  );
}
