import {
  MISALIGNED,
  PIECE_BITS,
  RECORD,
  RECORD_COUNT,
  readShape,
  THREADS_PER_BLOCK,
} from "../../ptx/index.ts";
import type { Index3 } from "./fault.ts";

/** What the device recorded about one launch, site and array. */
export interface FaultRecord {
  /** Tells it from the other records. */
  key: bigint;
  launch: number;
  kernel: number;
  site: number;
  origin: number;
  misaligned: boolean;
  /** Whether a thread made so many faults that the launch was stopped. */
  exhausted: boolean;
  count: number;
  /** The bounds that were broken. */
  start: bigint;
  end: bigint;
  /** The launch's dimensions, in threads and in blocks. */
  blockSize: Index3;
  gridSize: Index3;
  /** The first thread, its access, and its place in the launch. */
  thread: Index3;
  block: Index3;
  rank: number;
  offset: bigint;
  align: number;
  elementBytes: number;
  /** The extreme offsets of all threads. */
  lowest: bigint;
  highest: bigint;
}

export const RECORDS_BYTES = RECORD_COUNT * RECORD.bytes;

const PIECE = BigInt(PIECE_BITS);
const SIGN = 1n << 63n;

export function volume([x, y, z]: Index3): number {
  return x * y * z;
}

function unflatten(number: number, [width, height]: Index3): Index3 {
  return [number % width, Math.floor(number / width) % height, Math.floor(number / (width * height))];
}

function readRecord(view: DataView, at: number): FaultRecord {
  const u32 = (field: number): number => view.getUint32(at + field, true);
  const u64 = (field: number): bigint => view.getBigUint64(at + field, true);
  const triple = (field: number): Index3 => [u32(field), u32(field + 4), u32(field + 8)];
  const [blockSize, gridSize] = [triple(RECORD.block), triple(RECORD.grid)];
  const pieces = [0, 1, 2].map(
    (index) => BigInt.asUintN(PIECE_BITS, u64(RECORD.first + 8 * index)) << (PIECE * BigInt(index)),
  );
  const payload = pieces.reduce((a, b) => a | b);
  const number = Number(BigInt.asUintN(64, ~u64(RECORD.first)) >> PIECE);
  const [block, thread] = [Math.floor(number / THREADS_PER_BLOCK), number % THREADS_PER_BLOCK];
  return {
    key: u64(RECORD.key),
    launch: u32(RECORD.key + 4),
    kernel: u32(RECORD.kernel),
    site: u32(RECORD.site) >>> 8,
    origin: u32(RECORD.origin),
    misaligned: (u32(RECORD.site) & MISALIGNED) !== 0,
    exhausted: u32(RECORD.exhausted) !== 0,
    count: u32(RECORD.count),
    start: u64(RECORD.start),
    end: u64(RECORD.end),
    blockSize,
    gridSize,
    thread: unflatten(thread, blockSize),
    block: unflatten(block, gridSize),
    rank: block * volume(blockSize) + thread,
    offset: BigInt.asIntN(64, payload),
    ...readShape(Number(payload >> 64n)),
    lowest: BigInt.asIntN(64, ~u64(RECORD.lowest) ^ SIGN),
    highest: BigInt.asIntN(64, u64(RECORD.highest) ^ SIGN),
  };
}

/** The whole records in a copy of the device's, and whether there were faults that found no room. */
export function readRecords(view: DataView): { records: FaultRecord[]; overflowed: boolean } {
  const places = Array.from({ length: RECORD_COUNT - 1 }, (_, index) => index * RECORD.bytes);
  return {
    records: places
      .filter((at) => view.getUint32(at + RECORD.ready, true) !== 0)
      .map((at) => readRecord(view, at)),
    overflowed: view.getUint32(RECORDS_BYTES - RECORD.bytes + RECORD.count, true) !== 0,
  };
}
