import type { Resource } from "../../ledger/index.ts";
import { memoryKindOf } from "../../runtime/index.ts";
import { formatBytes, formatCount, plural } from "../../support/format.ts";
import { groupBy, sumOf } from "../../support/lists.ts";
import type { Runtime } from "../runtime.ts";

const MOST_NAMED = 2;

/** The memory that a program has allocated and still holds. What a graph allocated is the graph's. */
export function leaksOf({ ledger, graphs }: Runtime): Resource[] {
  return [...ledger.live].filter((each) => each.origin && memoryKindOf(each) && !graphs.holds(each));
}

/** `13 allocations (1.2 KiB) were never freed: ...`. A loop's are named once. */
export function describeLeaks(leaks: Resource[]): string {
  const groups = groupBy(leaks, ({ name, origin }) =>
    name ? `\`${name}\` (${origin?.replace(/^\w+ (at|in) /, "")})` : `memory from ${origin}`,
  );
  const shown = [...groups].slice(0, groups.size === MOST_NAMED + 1 ? undefined : MOST_NAMED);
  const names = shown.map(([label, { length }]) =>
    length > 1 ? `${label} ${formatCount(length)} times` : label,
  );
  const more = leaks.length - sumOf(shown, ([, { length }]) => length);
  const items = more > 0 ? [...names, `${formatCount(more)} more`] : names;
  const list = items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items[0];
  const bytes = formatBytes(sumOf(leaks, (leak) => leak.bytes));
  return `${plural(leaks.length, "allocation")} (${bytes}) ${leaks.length === 1 ? "was" : "were"} never freed: ${list}.`;
}
