import { contextLabel, type Ledger, type Resource } from "../../ledger/index.ts";
import type { History, Life } from "../../pictures/index.ts";
import { drawTimeline, Picture, sourceOf, timelineText } from "../../pictures/index.ts";
import { sumOf } from "../../support/lists.ts";
import { memoryKindOf, poolLabel } from "./allocations.ts";

function identityOf(resource: Resource, name: string): Pick<Life, "kind" | "name"> | undefined {
  if (resource.kind === "context") return { kind: "context", name: contextLabel(resource.context) };
  if (resource.kind === "block") return { kind: "pool", name: poolLabel(resource) };
  const kind = memoryKindOf(resource);
  return kind && !resource.internal && resource.bytes > 0 ? { kind, name } : undefined;
}

function historyOf({ session, recent, live, driver }: Ledger): History {
  session.refreshNames();
  // Execution 0 is the time before the first cell, or all of a plain script.
  const skipped = Number(recent.periods.length > 1 && recent.periods[0].cell === 0);
  const periods = recent.periods.slice(skipped);
  const members = [
    ...periods.flatMap(({ cohorts }, died) => cohorts.map((cohort) => ({ ...cohort, died }))),
    ...Array.from(live, (first) => {
      const { name = "", bytes } = first;
      return { first, name, bytes, count: 1, inTurn: false, died: undefined };
    }),
  ].sort((a, b) => a.first.id - b.first.id);
  const lives = members.flatMap(({ first, name, bytes, count, inTurn, died }): Life[] => {
    const identity = identityOf(first, name);
    const born = Math.max(-1, recent.bornIn(first) - skipped);
    return identity ? [{ ...identity, context: first.context.id, bytes, count, inTurn, born, died }] : [];
  });
  return {
    simulated: driver.simulated,
    executions: periods.map(({ record }) => ({ ...record, cell: record.cell || undefined })),
    lives,
    forgotten: sumOf(periods, ({ uncounted }) => uncounted),
    earlier: recent.forgotten,
  };
}

export function timelineOf(ledger: Ledger): Picture {
  return timelineOfHistory(historyOf(ledger));
}

export function timelineOfHistory(history: History): Picture {
  return new Picture(sourceOf(history, drawTimeline, timelineText));
}
