// The index of the blocks that checked kernels have got from `malloc`. It lies apart from the heap, so that a block is
// the same to checked and unchecked code. A block of up to 2^c bytes is of class c, and is filed under its class and the
// cell of 2^c bytes in which it starts. So the block around an address starts in that address's cell or the one before.
import { BLOCK, BLOCK_STATE, STATE } from "./layout.ts";

export const SMALLEST_CLASS = 4;

/** What the code below uses, besides `%p`, `%d0`, `%d1`, `%state` and `%address`. */
export const INDEX_REGISTERS = `
  .reg .b32 %class, %classes, %cell, %turn, %size;
  .reg .b64 %index, %entry, %block;`;

/** Sets `%entry` to the first of the bucket for `%class` and `%cell`. Neighbouring cells fill the buckets evenly. */
export const BUCKET = `
  ld.volatile.global.u32 %size, [%state+${STATE.heapMask}];
  mad.lo.u32 %cell, %class, 0x9e3779b1, %cell;
  and.b32 %cell, %cell, %size;
  mad.wide.u32 %entry, %cell, ${BLOCK.bytes * BLOCK.perBucket}, %index;`;

/**
 * Sets `%entry`, `%block` and `%size` for the block around `%address`, or else goes to `missing`. Other threads may
 * be reusing any entry but that block's, so an entry counts only if it is the same after its size has been read.
 */
export function findBlock(missing: string): string {
  return `
  ld.volatile.global.u32 %classes, [%state+${STATE.heapClasses}];
$next_class:
  .pragma "nounroll";
  setp.eq.u32 %p, %classes, 0;
  @%p bra ${missing};
  bfind.u32 %class, %classes;
  shl.b32 %turn, 1, %class;
  xor.b32 %classes, %classes, %turn;
  mov.u32 %turn, 0;
$next_cell:
  .pragma "nounroll";
  ld.volatile.global.u64 %index, [%state+${STATE.heapIndex}];
  setp.eq.u64 %p, %index, 0;
  @%p bra ${missing};
  shr.u64 %d0, %address, %class;
  cvt.u32.u64 %cell, %d0;
  setp.ne.u32 %p, %turn, 0;
  @%p sub.u32 %cell, %cell, 1;
  ${BUCKET}
$next_entry:
  .pragma "nounroll";
  ld.volatile.global.u64 %block, [%entry+${BLOCK.start}];
  and.b64 %d0, %block, ${~(BLOCK_STATE.freed | BLOCK_STATE.claimed)};
  setp.eq.u64 %p, %d0, 0;
  setp.gt.or.u64 %p, %d0, %address, %p;
  @%p bra $other_entry;
  ld.volatile.global.u32 %size, [%entry+${BLOCK.size}];
  sub.u64 %d0, %address, %d0;
  cvt.u64.u32 %d1, %size;
  setp.ge.u64 %p, %d0, %d1;
  setp.ne.and.u64 %p, %d0, 0, %p;
  @%p bra $other_entry;
  ld.volatile.global.u64 %d0, [%entry+${BLOCK.start}];
  xor.b64 %d0, %d0, %block;
  setp.le.u64 %p, %d0, ${BLOCK_STATE.freed};
  @%p bra $block_found;
$other_entry:
  add.u64 %entry, %entry, ${BLOCK.bytes};
  add.u32 %turn, %turn, 1;
  setp.eq.u32 %p, %turn, ${BLOCK.perBucket};
  @%p bra $next_cell;
  setp.lt.u32 %p, %turn, ${2 * BLOCK.perBucket};
  @%p bra $next_entry;
  bra $next_class;
$block_found:`;
}
