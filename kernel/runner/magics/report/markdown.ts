import type { CallRecord, Place, ResourceRecord } from "../../../ledger/index.ts";
import type { Report, ReportedDevice } from "../../../notebook/index.ts";
import { formatBytes, formatCount, plural } from "../../../support/format.ts";
import { aside, type MimeBundle } from "../../../support/mime.ts";
import { REPORT_MIME } from "../../../support/report.ts";

const SHOWN = { resources: 20, calls: 20 };

/** A block that no backticks in the text can end. */
function fenced(text: string, language: string = "text"): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [`**${title}**`, fenced(lines.join("\n"))] : [];
}

function placeOf({ cell, line }: Place): string {
  return line > 0 ? `cell ${cell}, line ${line}` : `cell ${cell}`;
}

function deviceRows({ name, simulated, driver, profile }: ReportedDevice): Record<string, string> {
  const { attributes: limits } = profile;
  const capability = `${limits.COMPUTE_CAPABILITY_MAJOR}.${limits.COMPUTE_CAPABILITY_MINOR}`;
  return {
    Device: `${name}, compute capability ${capability}, ${formatBytes(profile.memoryBytes)}`,
    "Limits per block": [
      plural(limits.MAX_THREADS_PER_BLOCK ?? 0, "thread"),
      plural(limits.MAX_REGISTERS_PER_BLOCK ?? 0, "register"),
      `${formatBytes(limits.MAX_SHARED_MEMORY_PER_BLOCK ?? 0)} of shared memory`,
    ].join(", "),
    Driver: `CUDA ${driver}${simulated ? " (simulated: no GPU was used)" : ""}`,
  };
}

function factRows(report: Report): string[] {
  const { warpbook, node, platform, device, nvrtc, libraries, checks, strict, ledger } = report;
  const poison = ledger?.poison;
  const rows = {
    Warpbook: `${warpbook}, on Node ${node}, ${platform}`,
    ...(device ? deviceRows(device) : { Device: "none could be used" }),
    NVRTC: nvrtc ?? "not found",
    "CUDA libraries loaded": libraries.join(", ") || "none",
    Checks: strict ? "strict" : checks ? "on" : "off",
    "Process ruined by":
      poison &&
      `${poison.code}, seen in ${placeOf(poison)}; unfinished: ${poison.suspects.join(", ") || "nothing"}`,
  };
  return Object.entries(rows).flatMap(([label, value]) => (value ? `- ${label}: ${value}` : []));
}

function ledgerSection({ ledger }: Report): string[] {
  if (!ledger) return [];
  if (ledger.liveCount === 0) return ["**Ledger: nothing is alive**"];
  const labels = new Map(ledger.contexts.map(({ id, label, flags }) => [id, [label, ...flags].join(", ")]));
  const lineOf = ({ kind, name, bytes, contents, traits, context, created }: ResourceRecord): string =>
    [
      name && kind !== "context" ? `${kind} ${name}` : kind,
      contents && `${contents.shape.map(formatCount).join(" × ")} × ${contents.dtype}`,
      bytes > 0 && formatBytes(bytes),
      ...traits,
      labels.get(context),
      placeOf(created),
    ]
      .filter(Boolean)
      .join(" · ");
  const lines = ledger.resources
    .filter(({ released }) => !released)
    .slice(-SHOWN.resources)
    .map(lineOf);
  if (ledger.liveCount > lines.length)
    lines.unshift(`… ${formatCount(ledger.liveCount - lines.length)} older`);
  return section(`Ledger: ${formatCount(ledger.liveCount)} alive, ${formatBytes(ledger.liveBytes)}`, lines);
}

function callLine(record: CallRecord): string {
  const { call, args, result, subject } = record;
  return `${placeOf(record)}: ${call}(${args}) → ${result}${subject ? ` · ${subject}` : ""}`;
}

function warningsOf({ warnings }: Report): string[] {
  return warnings.map((warning) => `> **Warning:** ${warning}`);
}

/** The report for an issue tracker. */
export function reportMarkdown(report: Report): string {
  const errors = report.errors.map(({ cell, ename, evalue }) => `cell ${cell}: ${ename}: ${evalue}`);
  return [
    "### Warpbook report",
    ...warningsOf(report),
    factRows(report).join("\n"),
    ...section("Could not be recorded", report.problems),
    ...section("Latest errors", errors),
    ...ledgerSection(report),
    ...section("Latest driver calls", report.trace.slice(-SHOWN.calls).map(callLine)),
  ].join("\n\n");
}

/** Rendered Markdown cannot be copied as Markdown, so a notebook shows its source. */
export function reportBundle(report: Report): MimeBundle {
  const markdown = reportMarkdown(report);
  const shown = [...warningsOf(report), "To paste into a tracker:", fenced(markdown, "markdown")];
  return aside("report", {
    "text/plain": markdown,
    "text/markdown": shown.join("\n\n"),
    [REPORT_MIME]: report,
  });
}
