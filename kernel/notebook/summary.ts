import {
  type ContextResource,
  isEarlierRun,
  isExplicit,
  isUsers,
  type Ledger,
  labelOf,
  NOUNS,
  type Resource,
} from "../ledger/index.ts";
import { formatBytes, formatCount, plural, stemOf } from "../support/format.ts";

const MOST_NAMES = 6;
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
    ...[...names].map(([name, count]) => (count > 1 ? `${name} × ${formatCount(count)}` : name)),
    ...[...counts].map(([noun, count]) => plural(count, noun)),
  ];
  const bytes = resources.reduce((sum, resource) => sum + resource.bytes, 0);
  return parts.join(", ") + (bytes > 0 ? ` (${formatBytes(bytes)})` : "");
}

function whereItRan(ledger: Ledger): string {
  const context = ledger.contexts.peek();
  const { name } = context?.device ?? ledger.device();
  if (!context) return name;
  const pushed = ledger.contexts.stack.length > 0 ? " (pushed)" : "";
  return `${labelOf(context).replaceAll("`", "")}${pushed}, ${name}`;
}

export interface Before {
  /** What was alive when the cell began. */
  live: readonly Resource[];
  stack: readonly ContextResource[];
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
  return parts.length > 0 || moved ? [...parts, whereItRan(ledger)].join(" · ") : undefined;
}
