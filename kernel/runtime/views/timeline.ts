import type { LedgerSnapshot } from "../../ledger/index.ts";
import type { History, Life } from "../../pictures/index.ts";
import { drawTimeline, Picture, sourceOf, timelineText } from "../../pictures/index.ts";
import { memoryKindOf } from "./memory-state.ts";

function historyOf({ simulated, cells, contexts, resources, forgotten }: LedgerSnapshot): History {
  // Execution 0 is the time before the first cell, or all of a plain script.
  const runs = cells.length > 1 ? cells.filter(({ cell }) => cell > 0) : cells;
  const columns = new Map(runs.map(({ cell }, index) => [cell, index]));
  const labels = new Map(contexts.map(({ id, label }) => [id, label]));
  const lives: Life[] = [];
  for (const record of resources) {
    const { id, context, bytes, created, released } = record;
    const kind = record.kind === "context" ? record.kind : memoryKindOf(record);
    if (kind === undefined || record.internal || record.kind === "block") continue;
    const name = labels.get(id) ?? record.name ?? "";
    const died = released && (columns.get(released.cell) ?? -1);
    lives.push({ name, kind, context, bytes, born: columns.get(created.cell) ?? -1, died });
  }
  const executions = runs.map((run) => ({ ...run, cell: run.cell || undefined }));
  return { simulated, executions, lives, forgotten };
}

export function timelineOf(snapshot: LedgerSnapshot): Picture {
  return timelineOfHistory(historyOf(snapshot));
}

export function timelineOfHistory(history: History): Picture {
  return new Picture(sourceOf(history, drawTimeline, timelineText));
}
