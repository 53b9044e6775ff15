import {
  type ContextResource,
  contextLabel,
  isEarlierRun,
  isExplicit,
  isUsers,
  type Ledger,
  NOUNS,
  type Resource,
} from "../ledger/index.ts";
import { countedName, formatBytes, formatCount, joined, plural, stemOf } from "../support/format.ts";
import { sumOf } from "../support/lists.ts";

const MOST_NAMES = 6;
const MOST_CONTEXTS = 3;
const MOST_PROGRAMS = 2;

/** `x, y, 2 streams (7.6 MiB)`. */
function list(resources: Resource[]): string {
  const counts = new Map<string, number>();
  const names = new Map<string, number>();
  for (const { name, kind } of resources) {
    const stem = name && stemOf(name);
    if (stem && (names.has(stem) || names.size < MOST_NAMES)) names.set(stem, (names.get(stem) ?? 0) + 1);
    else counts.set(NOUNS[kind], (counts.get(NOUNS[kind]) ?? 0) + 1);
  }
  const parts = [
    ...[...names].map(([name, count]) => countedName(name, count)),
    ...[...counts].map(([noun, count]) => plural(count, noun)),
  ];
  const bytes = sumOf(resources, (resource) => resource.bytes);
  return parts.join(", ") + (bytes > 0 ? ` (${formatBytes(bytes)})` : "");
}

export interface Before {
  /** What was alive when the cell began. */
  live: readonly Resource[];
  stack: readonly ContextResource[];
  /** How much work each context's default stream had been given. */
  submitted: ReadonlyMap<ContextResource, number>;
}

export function stateBefore(ledger: Ledger | undefined): Before {
  const contexts = [...(ledger?.contexts.all ?? [])];
  return {
    live: [...(ledger?.live ?? [])],
    stack: [...(ledger?.contexts.stack ?? [])],
    submitted: new Map(contexts.map((context) => [context, context.defaultQueue.submitted])),
  };
}

/** Where the cell made, used or released something, or queued work. Making a context is no use of it. */
function contextsUsed(ledger: Ledger, before: Before, released: Resource[]): Set<ContextResource> {
  const { execution } = ledger.tally;
  const used = [...ledger.live, ...ledger.recent.current.cohorts.map(({ first }) => first)].filter(
    (resource) => resource.usedIn === execution && isExplicit(resource),
  );
  const within = [...used, ...released]
    .filter(({ kind }) => kind !== "context")
    .map(({ context }) => context);
  const working = [...new Set([...before.submitted.keys(), ...ledger.contexts.all])].filter(
    (context) => context.defaultQueue.submitted > (before.submitted.get(context) ?? 0),
  );
  return new Set([...within, ...working].sort((a, b) => a.id - b.id));
}

/** A context that is left pushed is always named. If the cell used none, so is the current one. */
function whereItRan(ledger: Ledger, used: Set<ContextResource>): string {
  const [current, pushed] = [ledger.contexts.peek(), ledger.contexts.stack.at(-1)];
  if (current && (pushed || used.size === 0)) used.add(current);
  if (used.size === 0) return ledger.device().name;
  const others = [...used].filter((context) => context !== pushed).map(contextLabel);
  const labels = [
    ...(others.length > MOST_CONTEXTS + 1
      ? [...others.slice(0, MOST_CONTEXTS), plural(others.length - MOST_CONTEXTS, "more context")]
      : others),
    ...(pushed ? [`${contextLabel(pushed)} (pushed)`] : []),
  ];
  return `${joined(labels)}, ${joined([...new Set([...used].map(({ device }) => device.name))])}`;
}

/** `+ x, y (7.6 MiB) · − 2 from the last run · 1 launch · primary context, NVIDIA H200`, if anything changed. */
export function summarize(ledger: Ledger, before: Before): string | undefined {
  const { execution, record } = ledger.tally;
  const made = [...ledger.live].filter((resource) => resource.createdIn === execution);
  const added = made.filter(isExplicit);
  const gone = before.live.filter((resource) => !resource.alive && isExplicit(resource));
  const addedNames = new Set(added.map((resource) => resource.name));
  const isFromLastRun = ({ fate, createdIn, name }: Resource): boolean =>
    fate?.cause === "unreachable" &&
    (isEarlierRun(createdIn, ledger.session.execution) || (name !== undefined && addedNames.has(name)));
  const replaced = gone.filter(isFromLastRun);
  const released = gone.filter((resource) => !isFromLastRun(resource));
  const temporaries = record.createdCount - made.filter(isUsers).length;

  const parts = [
    added.length > 0 && `+ ${list(added)}`,
    replaced.length > 0 && `− ${formatCount(replaced.length)} from the last run`,
    released.length > 0 && `− ${list(released)}`,
    temporaries > 0 && `${formatCount(temporaries)} made and released`,
    record.launches > 0 && plural(record.launches, "launch", "launches"),
    ...ledger.tally.programs.slice(0, MOST_PROGRAMS),
    ledger.tally.programs.length > MOST_PROGRAMS &&
      plural(ledger.tally.programs.length - MOST_PROGRAMS, "more run"),
  ].filter(Boolean);
  const { stack } = ledger.contexts;
  const moved =
    stack.length !== before.stack.length || stack.some((context, i) => context !== before.stack[i]);
  if (parts.length === 0 && !moved) return undefined;
  return [...parts, whereItRan(ledger, contextsUsed(ledger, before, released))].join(" · ");
}
