import { formatPlace, NOUNS } from "../../ledger/index.ts";
import {
  dotted,
  formatMs,
  type ReleaseItem,
  type ReleaseStory,
  releaseChart,
  shorten,
} from "../../pictures/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { type CallRun, hasFailed, type TracedProcess, type TracedResource } from "./process.ts";

export const COLUMNS = ["ms", "where", "call", "about", "arguments", "error"];

const GAVE_UP: Record<string, string> = {
  WORK_DID_NOT_STOP: "Running work would not stop, so the process ended without releasing.",
  RELEASE_DID_NOT_END: "The driver was slow to release everything, so the process was killed.",
};

export function headingOf({ pid, calls, failures, start = 0, end }: TracedProcess): string {
  const counts = dotted(
    `${plural(calls, "driver call")} in ${formatMs(end - start)}`,
    failures > 0 && `${formatCount(failures)} failed`,
  );
  return `Process ${pid ?? "unknown"}: ${counts}`;
}

export interface Row {
  cells: string[];
  failed: boolean;
}

function rowsOfRun(run: CallRun): Row[] {
  const { time, cell = 0, line = 0, call, count, subject = "", args = "", returned, result, gap } = run;
  const cells = [
    time?.toFixed(1) ?? "",
    formatPlace({ cell, line }) || (line > 0 ? `line ${line}` : ""),
    count > 1 ? `${call} × ${formatCount(count)}` : call,
    shorten(subject, 32),
    shorten(
      `${count > 1 && args ? "first: " : ""}${args}${returned === undefined ? "" : ` → ${returned}`}`.trim(),
      64,
    ),
    hasFailed(run) ? result : result.endsWith("NOT_READY") ? "not ready" : "",
  ];
  const skipped = { cells: ["", "", `… ${plural(gap, "call")} …`, "", "", ""], failed: false };
  return [...(gap > 0 ? [skipped] : []), { cells, failed: hasFailed(run) }];
}

export function rowsOf(traced: TracedProcess): Row[] {
  return traced.runs.flatMap(rowsOfRun);
}

function itemOf({ line, bytes }: TracedResource, released: boolean): ReleaseItem {
  const { resource: id = 0, context = 0, kind, subject } = line;
  const failed = hasFailed(line);
  return {
    id,
    noun: kind && Object.hasOwn(NOUNS, kind) ? NOUNS[kind] : "resource",
    name: subject?.endsWith(`#${id}`) ? undefined : subject,
    context,
    bytes,
    needs: [],
    outcome: failed ? line.result : released ? undefined : "not released",
    failed,
  };
}

/** The last releases in their order, and then what was never released. */
export function endingOf({ finalReleases, live, gaveUp, simulated }: TracedProcess): ReleaseStory {
  const items = [
    ...finalReleases.map((each) => itemOf(each, true)),
    ...[...live.values()].reverse().map((each) => itemOf(each, false)),
  ];
  const contexts = [...new Set(items.map(({ context }) => context))].map((id) => ({
    id,
    label: items.find((item) => item.id === id)?.name ?? `context #${id}`,
    device: "",
  }));
  const chart = releaseChart(items, contexts, simulated);
  const notes = [
    gaveUp !== undefined &&
      (Object.hasOwn(GAVE_UP, gaveUp) ? GAVE_UP[gaveUp] : `The shutdown gave up: ${gaveUp}.`),
    chart.failed > 0 && `${plural(chart.failed, "release")} failed.`,
    live.size > 0 &&
      `${plural(live.size, "resource")} had not been released${gaveUp ? "" : ": the process crashed, was killed or is still running"}.`,
  ].flatMap((text) => (text ? [{ text, bad: true }] : []));
  return {
    title: "At the end",
    details: plural(finalReleases.length, "release"),
    notes: notes.length > 0 ? notes : [{ text: "Everything that it made was released." }],
    chart,
  };
}
