import type { Range } from "./host.ts";
import type { Unwritten } from "./unwritten.ts";

/** Bytes per row, rows and slices. */
export interface Extent {
  width: number;
  height: number;
  depth: number;
}

/** One side of a copy, starting at its first byte. */
export interface Side extends Range {
  pitch: number;
  slicePitch: number;
}

/** From a side's first byte to its last. */
export function spanOf({ width, height, depth }: Extent, pitch: number, slicePitch: number): number {
  return (depth - 1) * slicePitch + (height - 1) * pitch + width;
}

export function transfer(
  unwritten: Unwritten,
  target: Side,
  source: Side,
  { width, height, depth }: Extent,
): void {
  // A registered array can have been detached since the copy was queued.
  if (source.bytes.length === 0 || target.bytes.length === 0) return;
  for (let slice = 0; slice < depth; slice++) {
    for (let row = 0; row < height; row++) {
      const from = slice * source.slicePitch + row * source.pitch;
      const to = slice * target.slicePitch + row * target.pitch;
      target.bytes.set(source.bytes.subarray(from, from + width), to);
      if (target.offset === undefined) continue;
      if (source.offset === undefined) unwritten.set(target.offset + to, width, false);
      else unwritten.copy(target.offset + to, source.offset + from, width);
    }
  }
}

/** Most of a mirror is as it was, and comparing in pieces of this size finds that quickly. */
const COMPARED_BYTES = 16384;

/** Writes to `target` only the bytes in which `after` differs from `before`. */
export function copyChanges(target: Uint8Array, after: Uint8Array, before: Uint8Array): void {
  for (let start = 0; start < after.length; start += COMPARED_BYTES) {
    const end = Math.min(start + COMPARED_BYTES, after.length);
    if (Buffer.compare(after.subarray(start, end), before.subarray(start, end)) === 0) continue;
    for (let at = start; at < end; at++) if (after[at] !== before[at]) target[at] = after[at];
  }
}
