import { formatBytes, formatCount, plural } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { dotted, printable, table } from "../text.ts";
import type { ReleaseChart, ReleaseRow } from "./chart.ts";

/** A chart, with the words around it. */
export interface ReleaseStory {
  title: string;
  details: string;
  /** Sentences to read first. A `bad` one stands out. */
  notes: { text: string; bad?: boolean }[];
  chart: ReleaseChart;
}

export function formatMs(ms: number): string {
  if (ms < 0.01) return "< 0.01 ms";
  return `${ms < 100 ? Number(ms.toPrecision(2)) : formatCount(Math.round(ms))} ms`;
}

/** `4`; `4–9`; or `4…9` if other rows have steps in between. */
export function numbersOf({ first, last, count }: ReleaseRow): string {
  if (count === 1) return formatCount(first);
  return `${formatCount(first)}${last - first < count ? "–" : "…"}${formatCount(last)}`;
}

export function columnsOf(
  row: ReleaseRow,
  { rows }: ReleaseChart,
): Record<"kind" | "name" | "size" | "note" | "time", string> {
  const needed = rows.filter(({ first }) => row.needs.includes(first));
  const needs = needed.map((other) => other.name ?? `step ${numbersOf(other)}`).join(", ");
  return {
    kind: row.count > 1 ? plural(row.count, row.noun) : row.noun,
    name: row.name ?? (row.count > 1 ? "" : `#${row.id}`),
    size: row.bytes > 0 ? formatBytes(row.bytes) : "",
    note: row.outcome ?? (needs && `needs ${needs}`),
    time: row.ms === undefined ? "" : formatMs(row.ms),
  };
}

export function omissionOf({ rows, count }: ReleaseChart): string | undefined {
  const left = count - sumOf(rows, (row) => row.count);
  return left > 0 ? `Not shown: ${plural(left, "resource")} of other contexts.` : undefined;
}

export function releaseText({ title, details, notes, chart }: ReleaseStory): string {
  const lines = table(
    chart.rows.map((row) => {
      const { kind, name, size, note, time } = columnsOf(row, chart);
      return [numbersOf(row), kind, name, size, time, note];
    }),
    [0, 3, 4],
  );
  return [
    dotted(details ? `${title}: ${details}` : title, chart.simulated && "simulated device"),
    ...notes.map(({ text }) => text),
    ...chart.contexts.flatMap(({ id, label, device }) => [
      dotted(label, device),
      ...lines.filter((_, index) => chart.rows[index].context === id).map((line) => `  ${line}`),
    ]),
    omissionOf(chart),
  ]
    .flatMap((line) => (line === undefined ? [] : printable(line)))
    .join("\n");
}
