import { formatBytes, formatCount, plural } from "../../support/format.ts";
import { printable, shorten, table } from "../text.ts";

/** One combination of a sweep. */
export interface SweepEntry {
  /** One for each of the sweep's names. */
  values: string[];
  /** `NaN` if it was not timed. */
  ms: number;
  isBest: boolean;
  usage?: { registers: number; sharedBytes: number; localBytes: number };
  counts?: { transactions: number; sharedRequests: number; bankConflicts: number; divergentBranches: number };
  /** Why it was given up, in one line. */
  failure?: string;
  warning?: string;
}

export interface Sweep {
  kernel: string;
  device: string;
  simulated: boolean;
  names: string[];
  entries: SweepEntry[];
}

/** A figure of the combinations that worked. */
export interface Column {
  heading: string;
  value(entry: SweepEntry): number;
  format(value: number): string;
}

const MOST_ROWS = 40;
const MOST_REMARKS = 12;
const LONGEST_VALUE = 24;
const LONGEST_REASON = 200;

/** Three digits, since neighbours in a sweep often differ by a few per cent. */
function formatTime(ms: number): string {
  if (ms < 0.9995) return `${(ms * 1000).toPrecision(3)} µs`;
  return `${ms < 999.5 ? ms.toPrecision(3) : formatCount(Math.round(ms))} ms`;
}

function counted(heading: string, count: keyof NonNullable<SweepEntry["counts"]>): Column {
  return { heading, value: ({ counts }) => counts?.[count] ?? 0, format: formatCount };
}

const TIME: Column = { heading: "median time", value: ({ ms }) => ms, format: formatTime };
const COUNTS = [
  counted("global sectors", "transactions"),
  counted("shared requests", "sharedRequests"),
  counted("bank conflicts", "bankConflicts"),
  counted("divergent branches", "divergentBranches"),
];
const USAGE: Column[] = [
  { heading: "registers", value: ({ usage }) => usage?.registers ?? 0, format: formatCount },
  { heading: "shared", value: ({ usage }) => usage?.sharedBytes ?? 0, format: formatBytes },
  { heading: "local", value: ({ usage }) => usage?.localBytes ?? 0, format: formatBytes },
];

/** What the picture and the text both say. */
export interface SweepStory {
  title: string;
  details: string;
  rows: SweepEntry[];
  /** What was measured or counted, and what the kernel needs. A column of zeros is left out. */
  costs: Column[];
  usage: Column[];
  notes: string[];
  warnings: string[];
  failures: string[];
}

export function valuesOf({ values }: SweepEntry): string[] {
  return values.map((value) => shorten(value, LONGEST_VALUE));
}

function labelOf({ names }: Sweep, entry: SweepEntry): string {
  return printable(
    valuesOf(entry)
      .map((value, index) => `${names[index]} = ${value}`)
      .join(", "),
  );
}

function remarks(sweep: Sweep, kind: "failure" | "warning"): string[] {
  const entries = sweep.entries.filter((entry) => entry[kind] && (kind === "failure" || !entry.failure));
  const shown = entries
    .slice(0, MOST_REMARKS)
    .map(
      (entry) => `${labelOf(sweep, entry)} · ${printable(shorten(entry[kind] as string, LONGEST_REASON))}`,
    );
  return entries.length > shown.length
    ? [...shown, `and ${formatCount(entries.length - shown.length)} more, in .rows`]
    : shown;
}

export function storyOf(sweep: Sweep): SweepStory {
  const { kernel, device, simulated, entries } = sweep;
  const working = entries.filter(({ failure }) => failure === undefined);
  const failed = entries.length - working.length;
  const isLong = working.length > MOST_ROWS;
  const rows = (isLong && !simulated ? working.toSorted((a, b) => a.ms - b.ms) : working).slice(0, MOST_ROWS);
  const inUse = (columns: Column[]): Column[] =>
    columns.filter(({ value }) => rows.some((row) => value(row) > 0));
  const best = entries.find(({ isBest }) => isBest);
  const notes = [
    best && `Fastest on ${device}: ${labelOf(sweep, best)}, in ${formatTime(best.ms)}.`,
    simulated &&
      rows.length > 0 &&
      "The simulator has no times, and these counts do not say which is fastest. Only a GPU can.",
    isLong &&
      `These are the ${simulated ? "first" : "fastest"} ${MOST_ROWS} of ${formatCount(working.length)}. All are in .rows.`,
  ];
  return {
    title: `Tuning of ${printable(kernel)}`,
    details: plural(entries.length, "combination") + (failed > 0 ? `, ${formatCount(failed)} failed` : ""),
    rows,
    costs: inUse(simulated ? COUNTS : [TIME]),
    usage: inUse(USAGE),
    notes: notes.filter((note) => typeof note === "string"),
    warnings: remarks(sweep, "warning"),
    failures: remarks(sweep, "failure"),
  };
}

/** `warpbook run --check` compares only its first line and its failures. */
export function tuningText(sweep: Sweep): string {
  const { title, details, rows, costs, usage, notes, warnings, failures } = storyOf(sweep);
  const columns = [...costs, ...usage];
  const head = [...sweep.names, ...columns.map(({ heading }) => heading)];
  const body = rows.map((row) => [
    ...valuesOf(row),
    ...columns.map(({ value, format }) => format(value(row))),
  ]);
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  const section = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? [heading, ...indented(lines)] : [];
  return [
    `${title}: ${details}`,
    ...(rows.length > 0 ? indented(table([head, ...body], [...head.keys()])) : []),
    ...notes,
    ...section("Warnings:", warnings),
    ...section("Failed:", failures),
  ].join("\n");
}
