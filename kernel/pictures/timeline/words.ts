import { formatBytes, formatCount, plural } from "../../support/format.ts";
import type { History } from "../models.ts";
import { shorten, table } from "../text.ts";
import { holdingOf, recent, rowsOf, spansOf } from "./rows.ts";

export const NOTHING_YET = "Nothing has used the device yet.";

export function notesOf(history: History, shown: History, omittedContexts: number): string[] {
  const earlier = (history.earlier ?? 0) + history.executions.length - shown.executions.length;
  const left = [
    earlier > 0 && plural(earlier, history.unit ? "earlier step" : "earlier execution"),
    omittedContexts > 0 && plural(omittedContexts, "context"),
    history.forgotten > 0 && plural(history.forgotten, "further resource"),
  ].filter(Boolean);
  return left.length > 0 ? [`Not shown: ${left.join(", ")}.`] : [];
}

export function timelineText(history: History): string {
  const shown = recent(history);
  if (shown.lives.length === 0) return NOTHING_YET;
  const unit = history.unit ?? "cell";
  const { rows, omittedContexts } = rowsOf(shown.lives);
  const cellAt = (index: number): string =>
    index < 0 ? "earlier" : `${unit} ${shown.executions[index].cell}`;
  const hasCells = shown.executions[0].cell !== undefined;
  const lives = rows.map((row) => {
    const spans = spansOf(row).map(({ born, died }) => {
      if (!hasCells) return died === undefined ? "alive" : "released";
      return `${cellAt(born)} → ${died === undefined ? "alive" : cellAt(died)}`;
    });
    const name = (row.kind === "context" ? "" : "  ") + shorten(row.name, 40);
    return [name, holdingOf(row).text, (spans.length > 4 ? ["…", ...spans.slice(-4)] : spans).join(", ")];
  });
  const totals = shown.executions.map(({ cell, launches, faults, deviceBytes, pinnedBytes }) => [
    String(cell ?? "all"),
    ...[launches, faults].map(formatCount),
    ...[deviceBytes, pinnedBytes].map(formatBytes),
  ]);
  return [
    `Timeline${history.simulated ? " (simulated device)" : ""}`,
    ...table([[unit, "launches", "faults", "device", "pinned"], ...totals], [0, 1, 2, 3, 4]),
    ...table(lives, [1]),
    ...notesOf(history, shown, omittedContexts),
  ].join("\n");
}
