// The memory that the glue's C code and its TypeScript side share.

/** How many threads can be inside a call at once. More wait their turn. */
export const SLOTS = 256;

/**
 * A slot carries one call and its answer. These are indices of its 8-byte words. All but `state` and `job`
 * hold doubles, which fit every address and size exactly, and which JavaScript reads without a bigint.
 */
export const SLOT = {
  state: 0,
  call: 1,
  thread: 2,
  /** 1 if the caller was built with a default stream for each thread. */
  perThread: 3,
  result: 4,
  /** The driver context that the calling thread is to have, for libraries such as cuBLAS. */
  context: 5,
  args: 6,
  /** How many return addresses follow, innermost first. */
  depth: 22,
  frames: 23,
  job: 71,
  words: 128,
} as const;

export const MOST_FRAMES = SLOT.job - SLOT.frames;

/** A job is a function for a worker thread to call. Its raw words are where the C ABI wants the arguments. */
export const JOB = {
  fn: 0,
  returnsFloat: 1,
  result: 2,
  integers: 3,
  floats: 11,
  stack: 19,
  words: 57,
} as const;
export const INTEGER_REGISTERS = process.arch === "arm64" ? 8 : 6;

/** What a thread posts besides calls of the CUDA runtime, which are numbered from `firstCall`. */
export const EVENT = { ready: 0, exit: 1, crash: 2, access: 3, free: 4, firstCall: 5 } as const;

/** The answer that ends the calling thread where it stands. */
export const PARK = -1;

/** The host memory whose accesses are reported: their hull, a count, and then the ranges. All are uint64. */
export const WATCH = {
  low: 0,
  span: 1,
  count: 2,
  ranges: 3,
  rangeWords: 3,
  most: 96,
  reads: 1,
  writes: 2,
} as const;

/** One byte for each of these, by bits 8 to 23 of an address, says that a CUDA allocation may start there. */
export const START_BUCKETS = 65_536;
