// From a map of any size to one that can be stored, sent and drawn.
import { stemOf } from "../../support/format.ts";
import { groupBy, sumOf } from "../../support/lists.ts";
import { shorten } from "../text.ts";
import { condense, merge } from "./condense.ts";
import { type Block, isHeld, isSource, lanesOf, type MapContext, type MapModel } from "./model.ts";

export const MAX_NAME = 48;
/** Blocks in a whole map, or rows in the panel. */
const MAX_BLOCKS = 400;
/** A context without any lane counts as one. */
const MAX_LANES = { drawn: 9, listed: 40 };

function bytesOf(context: MapContext): number {
  return sumOf(context.lanes, ({ bytes }) => bytes);
}

/** The contexts to keep, in their own order: that of a fault, the current one, then the fullest. */
function chooseContexts({ contexts, reaches }: MapModel, room: number): MapContext[] {
  const faulted = ({ lanes }: MapContext): boolean =>
    reaches.some((reach) => lanes.some((lane) => lane.blocks.some((block) => isSource(block, reach))));
  const rank = (context: MapContext): number => 2 * Number(faulted(context)) + Number(context.current);
  const ranked = contexts.toSorted((a, b) => rank(b) - rank(a) || bytesOf(b) - bytesOf(a));
  const fitting = ranked.filter(({ lanes }) => {
    room -= Math.max(1, lanes.length);
    return room >= 0;
  });
  return fitting.sort((a, b) => a.id - b.id);
}

function withShortNames(block: Block): Block {
  const [name, type, pool] = [block.name, block.type, block.pool].map(
    (text) => text && shorten(text, MAX_NAME),
  );
  return { ...block, name: name ?? "", type, pool };
}

function bounded(
  model: MapModel,
  lanes: number,
  reduce: (blocks: Block[], limit: number) => Block[],
): MapModel {
  const chosen = chooseContexts(model, lanes);
  const limit = Math.floor(MAX_BLOCKS / lanesOf({ contexts: chosen }).length);
  const contexts = chosen.map((context) => ({
    ...context,
    name: shorten(context.name, MAX_NAME),
    lanes: context.lanes.map((lane) => ({ ...lane, blocks: reduce(lane.blocks, limit).map(withShortNames) })),
  }));
  const left = model.contexts.filter((context) => !chosen.includes(context));
  const cells = new Set([
    ...contexts.map(({ cell }) => cell),
    ...lanesOf({ contexts }).flatMap(({ blocks }) => blocks.map(({ firstCell }) => firstCell)),
  ]);
  const cellIds = Object.entries(model.cellIds ?? {}).filter(([cell]) => cells.has(Number(cell)));
  return {
    ...model,
    contexts,
    omitted: { count: model.omitted.count + left.length, bytes: model.omitted.bytes + sumOf(left, bytesOf) },
    cellIds: Object.fromEntries(cellIds),
  };
}

/** For drawing: neighbours are merged. */
export function byAddress(model: MapModel): MapModel {
  return bounded(model, MAX_LANES.drawn, (blocks, limit) =>
    condense(blocks, { limit, least: limit }, model.reaches),
  );
}

/** For listing: what one cell made under one name is merged, wherever it lies. The smallest are left out. */
export function byName(model: MapModel): MapModel {
  const keyOf = ({ name, firstCell, kind, state, pool, leaving }: Block): string =>
    `${firstCell} ${kind} ${state} ${leaving} ${pool} ${stemOf(name)}`;
  return bounded(model, MAX_LANES.listed, (blocks, limit) => {
    const rows = [...groupBy(blocks.filter(isHeld), keyOf).values()].map(merge);
    const kept = new Set(rows.toSorted((a, b) => b.bytes - a.bytes).slice(0, limit));
    return rows.filter((row) => kept.has(row)).sort((a, b) => (a.firstCell ?? 0) - (b.firstCell ?? 0));
  });
}

/** Whether a bounded map still has every allocation by itself, under its full name. */
export function isComplete(model: MapModel): boolean {
  const isCut = (text = ""): boolean => text.length >= MAX_NAME && text.includes("…");
  const isWhole = ({ count, name, type, pool }: Block): boolean =>
    count === 1 && ![name, type, pool].some(isCut);
  return (
    !model.narrowed &&
    model.omitted.count === 0 &&
    !model.contexts.some(({ name }) => isCut(name)) &&
    lanesOf(model).every(({ blocks }) => blocks.every(isWhole))
  );
}
