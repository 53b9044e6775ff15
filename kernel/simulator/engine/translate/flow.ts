import type { BasicBlock, Loop, LoweredFunction, Register } from "./code.ts";
import { isWide } from "./types.ts";

/** The strongly connected components of `within` that `roots` reach, in topological order. */
function components(roots: BasicBlock[], within: ReadonlySet<BasicBlock>): BasicBlock[][] {
  const found: BasicBlock[][] = [];
  const number = new Map<BasicBlock, number>();
  const open: BasicBlock[] = [];
  // Tarjan's algorithm, with its own stack: a kernel can have more blocks than JavaScript has frames.
  const path: { block: BasicBlock; next: number; low: number }[] = [];
  const enter = (block: BasicBlock): void => {
    number.set(block, number.size);
    open.push(block);
    path.push({ block, next: 0, low: number.size - 1 });
  };
  for (const root of roots) {
    if (within.has(root) && !number.has(root)) enter(root);
    while (path.length > 0) {
      const top = path[path.length - 1];
      const target = top.block.ending.targets[top.next++];
      if (target) {
        if (!within.has(target)) continue;
        const seen = number.get(target);
        if (seen === undefined) enter(target);
        else top.low = Math.min(top.low, seen);
        continue;
      }
      path.pop();
      if (top.low === number.get(top.block)) {
        const component = open.splice(open.lastIndexOf(top.block));
        for (const block of component) number.set(block, Infinity);
        found.push(component);
      } else {
        path[path.length - 1].low = Math.min(path[path.length - 1].low, top.low);
      }
    }
  }
  return found.reverse();
}

function appendInOrder(
  order: BasicBlock[],
  roots: BasicBlock[],
  within: Set<BasicBlock>,
  parent?: Loop,
): void {
  for (const [head, ...rest] of components(roots, within)) {
    order.push(head);
    head.loop = parent;
    if (rest.length === 0 && !head.ending.targets.some((target) => target === head)) continue;
    const loop: Loop = { head, last: head, parent };
    head.loop = loop;
    appendInOrder(order, head.ending.targets, new Set(rest), loop);
    loop.last = order[order.length - 1];
  }
}

/**
 * Drops unreachable blocks and sorts the others so that each loop is contiguous, and the only
 * backward edges lead to the head of a loop around them. That holds for irreducible flow too.
 */
export function orderBlocks(fn: LoweredFunction): void {
  const order: BasicBlock[] = [];
  appendInOrder(order, [fn.blocks[0]], new Set(fn.blocks));
  fn.blocks = order;
}

export function reaches(from: BasicBlock, to: BasicBlock): boolean {
  const seen = new Set([from]);
  for (const block of seen) for (const target of block.ending.targets) seen.add(target);
  return seen.has(to);
}

export function isLive(block: BasicBlock, { id }: Register): boolean {
  return (block.liveIn[id >>> 5] & (1 << id)) !== 0;
}

/** Fills in each block's `liveIn`. Returns the bytes that the registers live between blocks need. */
export function findLiveRegisters({ blocks, registers }: LoweredFunction): number {
  const words = Math.ceil(registers.length / 32);
  const live = new Uint32Array(words);
  for (const block of blocks) block.liveIn = new Uint32Array(words);
  for (let changed = true; changed; ) {
    changed = false;
    for (const block of blocks.toReversed()) {
      live.fill(0);
      for (const { liveIn } of block.ending.targets) {
        for (let word = 0; word < words; word++) live[word] |= liveIn[word];
      }
      for (const { id } of block.kills) live[id >>> 5] &= ~(1 << id);
      for (const { id } of block.uses) live[id >>> 5] |= 1 << id;
      if (Buffer.compare(new Uint8Array(live.buffer), new Uint8Array(block.liveIn.buffer)) === 0) continue;
      block.liveIn.set(live);
      changed = true;
    }
  }
  const crossing = new Set(blocks.flatMap((block) => [...block.uses]));
  return [...crossing].reduce((bytes, { wasm }) => bytes + (isWide(wasm) ? 8 : 4), 0);
}
