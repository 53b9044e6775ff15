// An order of release as a bounded number of rows. A shutdown record stores this, so it is a file format.

import { stemOf } from "../../support/format.ts";
import { groupBy, sumOf } from "../../support/lists.ts";
import { shorten } from "../text.ts";

const MOST_ROWS = 48;
const MOST_NEEDS = 4;
const LONGEST_NAME = 80;

/** One resource, in its place in the order. */
export interface ReleaseItem {
  id: number;
  noun: string;
  name?: string;
  context: number;
  bytes: number;
  /** Ids of what must outlive it, besides its context. */
  needs: number[];
  /** How long its release took, if there was one. */
  ms?: number;
  /** What was unusual about its release, in a few words. */
  outcome?: string;
  failed?: boolean;
}

/** Resources that are alike. */
export interface ReleaseRow extends Omit<ReleaseItem, "needs"> {
  /** The numbers of its first and last steps, from 1. */
  first: number;
  last: number;
  count: number;
  /** The `first` of each row that it needs. */
  needs: number[];
}

export interface ReleaseContext {
  id: number;
  label: string;
  device: string;
}

export interface ReleaseChart {
  simulated: boolean;
  contexts: ReleaseContext[];
  /** In order. */
  rows: ReleaseRow[];
  /** Of all resources, those without a row too. */
  count: number;
  bytes: number;
  failed: number;
}

function kindOf({ context, noun, outcome }: ReleaseItem): string {
  return `${context} ${noun} ${outcome}`;
}

function likenessOf(item: ReleaseItem): string {
  return `${kindOf(item)} ${stemOf(item.name ?? "")}`;
}

/** Indices into `items`: runs of those that are alike, or if those are too many, each context's of one kind. */
function groupsOf(items: ReleaseItem[]): number[][] {
  const runs: number[][] = [];
  for (const [index, item] of items.entries()) {
    if (index > 0 && likenessOf(item) === likenessOf(items[index - 1])) runs[runs.length - 1].push(index);
    else if (runs.push([index]) > MOST_ROWS) break;
  }
  if (runs.length <= MOST_ROWS) return runs;
  const kinds = [...groupBy(items.keys(), (index) => kindOf(items[index])).values()];
  const byContext = kinds.sort(([a], [b]) => items[a].context - items[b].context);
  return byContext.slice(0, MOST_ROWS).sort(([a], [b]) => a - b);
}

function nameOf(members: ReleaseItem[]): string | undefined {
  const names = new Set(
    members.flatMap(({ name }) => (name && members.length > 1 ? stemOf(name) : name) ?? []),
  );
  return names.size === 0 ? undefined : shorten([...names].slice(0, LONGEST_NAME).join(", "), LONGEST_NAME);
}

export function releaseChart(
  items: ReleaseItem[],
  contexts: ReleaseContext[],
  simulated: boolean,
): ReleaseChart {
  const groups = groupsOf(items);
  const rowOf = new Map<number, number>();
  for (const group of groups) for (const index of group) rowOf.set(items[index].id, group[0] + 1);
  const rows = groups.map((group): ReleaseRow => {
    const members = group.map((index) => items[index]);
    const needs = new Set(members.flatMap((member) => member.needs.flatMap((id) => rowOf.get(id) ?? [])));
    return {
      ...members[0],
      name: nameOf(members),
      bytes: sumOf(members, ({ bytes }) => bytes),
      needs: [...needs].sort((a, b) => a - b).slice(0, MOST_NEEDS),
      ms: members[0].ms === undefined ? undefined : sumOf(members, ({ ms = 0 }) => ms),
      first: group[0] + 1,
      last: group[group.length - 1] + 1,
      count: group.length,
    };
  });
  return {
    simulated,
    contexts: [...new Set(rows.map(({ context }) => context))]
      .flatMap((id) => contexts.filter((context) => context.id === id))
      .map((context) => ({ ...context, label: shorten(context.label, LONGEST_NAME) })),
    rows,
    count: items.length,
    bytes: sumOf(items, ({ bytes }) => bytes),
    failed: items.filter(({ failed }) => failed).length,
  };
}
