// The driver takes device memory in blocks, and gives a block back only when all allocations in it are freed.

import { sumOf } from "./lists.ts";

/** A driver block is a multiple of this, and starts at one. */
export const DRIVER_BLOCK_BYTES = 2 * 2 ** 20;

export interface Placed {
  address: number;
  bytes: number;
}

export interface DriverBlock<Allocation extends Placed = Placed> extends Placed {
  /** The part of it that no allocation uses. */
  strandedBytes: number;
  /** The allocations that keep it, in address order. */
  pinnedBy: Allocation[];
}

export function wholeBlocks(bytes: number): number {
  return Math.ceil(bytes / DRIVER_BLOCK_BYTES) * DRIVER_BLOCK_BYTES;
}

/** The blocks that one device's allocations lie in, in address order. Empty allocations lie in none. */
export function driverBlocks<Allocation extends Placed>(
  allocations: readonly Allocation[],
): DriverBlock<Allocation>[] {
  const blocks: DriverBlock<Allocation>[] = [];
  for (const allocation of allocations
    .filter(({ bytes }) => bytes > 0)
    .sort((a, b) => a.address - b.address)) {
    const start = allocation.address - (allocation.address % DRIVER_BLOCK_BYTES);
    let block = blocks.at(-1);
    if (!block || start >= block.address + block.bytes) {
      block = { address: start, bytes: 0, strandedBytes: 0, pinnedBy: [] };
      blocks.push(block);
    }
    block.bytes = wholeBlocks(allocation.address + allocation.bytes) - block.address;
    block.pinnedBy.push(allocation);
  }
  for (const block of blocks) block.strandedBytes = block.bytes - sumOf(block.pinnedBy, ({ bytes }) => bytes);
  return blocks;
}
