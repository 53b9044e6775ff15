import { stemOf } from "../../support/format.ts";
import type { Overrun } from "../models.ts";
import { type Block, isHeld, isSource, isVictim } from "./model.ts";

export interface Budget {
  limit: number;
  /** Alike neighbours are split evenly until there are about this many groups to zoom into. */
  least?: number;
}

/** The indices of the `count` highest scores above zero, in one pass. The earliest wins a tie. */
function highest(scores: ArrayLike<number>, count: number): number[] {
  const best: number[] = [];
  if (count === 0) return best;
  for (let index = 0; index < scores.length; index++) {
    const score = scores[index];
    if (score <= (best.length < count ? 0 : scores[best[count - 1]])) continue;
    const place = best.findIndex((other) => scores[other] < score);
    best.splice(place < 0 ? best.length : place, 0, index);
    best.length = Math.min(best.length, count);
  }
  return best;
}

/** Blocks that a reader would look for, most wanted first: those of a fault, giants, new ones. */
function standouts(blocks: Block[], limit: number, overruns: Overrun[]): number[] {
  const share = Math.ceil(limit / 12);
  const top = (score: (block: Block) => number | boolean, count = share): number[] =>
    highest(
      blocks.map((block) => Number(score(block))),
      count,
    );
  const average = blocks.reduce((sum, block) => sum + block.bytes, 0) / blocks.length;
  const added = top((block) => block.added > 0, limit);
  return [
    ...overruns.flatMap((overrun) => top((block) => isSource(block, overrun), 1)),
    ...overruns.flatMap((overrun) => top((block) => isVictim(block, overrun))),
    ...top((block) => block.count === 1 && block.bytes > 3 * average && block.bytes),
    ...(added.length <= limit / 3 ? added : []),
  ];
}

/** How much is lost by merging the block at `index` with the one before; zero when they are alike. */
function contrast(blocks: Block[], names: string[], index: number, notableGap: number, few: boolean): number {
  const [left, right] = [blocks[index - 1], blocks[index]];
  const gap = right.start - left.end;
  const endsRun = names[index - 1] === names[index - 2] || names[index] === names[index + 1];
  return (
    (left.lastCell !== right.firstCell ? 128 : 0) +
    (left.state !== right.state ||
    left.leaving !== right.leaving ||
    left.kind !== right.kind ||
    left.pool !== right.pool
      ? 64
      : 0) +
    (gap >= notableGap ? Math.log2(gap + 1) : 0) +
    (names[index - 1] !== names[index] ? (few ? 48 : 2) * Number(endsRun) + Number(few) : 0)
  );
}

/** The indices at which a new group starts. */
function chooseCuts(blocks: Block[], { limit, least = 4 }: Budget, overruns: Overrun[]): number[] {
  const cuts = new Set([0]);
  const cut = (index: number): void => {
    if (cuts.size < limit && index < blocks.length) cuts.add(index);
  };
  for (const index of standouts(blocks, limit, overruns)) {
    cut(index);
    cut(index + 1);
  }
  // Ties go to evenly spaced places, so that a regular pattern is not spent on its first few blocks.
  const stride = Math.ceil(blocks.length / limit) * 2;
  const notableGap = blocks.reduce((sum, block) => sum + block.end - block.start, 0) / (4 * limit);
  // While there are few names, each is worth a tile. Among thousands, the first few tell nothing.
  const names = blocks.map(({ name }) => stemOf(name));
  const few = names.filter((name, index) => name !== names[index - 1]).length <= 4 * limit;
  const scores = blocks.map((_, index) => {
    const score = cuts.has(index) ? 0 : contrast(blocks, names, index, notableGap, few);
    return score > 0 && index % stride === 0 ? score + 0.001 : score;
  });
  for (const index of highest(scores, Math.ceil((limit - cuts.size) / (few ? 1 : 2)))) cut(index);
  const missing = least - cuts.size;
  for (let part = 1; part <= missing; part++) cut(Math.floor((part * blocks.length) / (missing + 1)));
  return [...cuts].sort((a, b) => a - b);
}

/** One block for several, which are in address order. */
export function merge(group: Block[]): Block {
  if (group.length === 1) return group[0];
  const held = group.filter(isHeld);
  const parts = held.length > 0 ? held : group;
  const { link: _link, ...first } = parts[0];
  const merged: Block = { ...first, start: group[0].start, bytes: 0, count: 0, added: 0 };
  const stem = stemOf(first.name);
  for (const block of group) merged.end = Math.max(merged.end, block.end);
  for (const block of parts) {
    merged.bytes += block.bytes;
    merged.count += block.count;
    merged.added += block.added;
    if (block.name !== merged.name) merged.name = stemOf(block.name) === stem ? merged.name && stem : "";
    if (!block.leaving) merged.leaving = undefined;
    if (block.type !== merged.type) merged.type = undefined;
    if (block.pool !== merged.pool) merged.pool = undefined;
    if (block.line !== merged.line || block.firstCell !== first.firstCell) merged.line = undefined;
    if (block.state === "live") merged.state = "live";
    if (block.firstCell === undefined || block.lastCell === undefined) continue;
    merged.firstCell = Math.min(merged.firstCell ?? block.firstCell, block.firstCell);
    merged.lastCell = Math.max(merged.lastCell ?? block.lastCell, block.lastCell);
  }
  return merged;
}

/** At most `limit` blocks that cover the same allocations, which are in address order. */
export function condense(blocks: Block[], budget: Budget, overruns: Overrun[]): Block[] {
  if (blocks.length <= budget.limit) return blocks;
  const cuts = chooseCuts(blocks, budget, overruns);
  return cuts.map((from, index) => merge(blocks.slice(from, cuts[index + 1])));
}
