import { countedName, stemOf } from "../../support/format.ts";
import { groupBy, sumOf } from "../../support/lists.ts";
import type { Roll } from "../models.ts";
import { shorten } from "../text.ts";

const MOST_NAMES = 4;

/** The members of a list share a name, as in a cell's summary. */
export function rollOf(items: { name: string; bytes: number }[]): Roll {
  const groups = [...groupBy(items, ({ name }) => stemOf(name))]
    .filter(([stem]) => stem)
    .slice(0, MOST_NAMES);
  return {
    count: items.length,
    bytes: sumOf(items, ({ bytes }) => bytes),
    names: groups.map(([stem, { length, 0: first }]) =>
      countedName(shorten(length > 1 ? stem : first.name, 24), length),
    ),
    unlisted: items.length - sumOf(groups, ([, { length }]) => length),
  };
}
