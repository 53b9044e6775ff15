// The addresses and offsets on which generated code and the scheduler agree.
import { HOME } from "./home.ts";

/** Words at fixed offsets of this thread's home. The scheduler fills them in for the block that runs. */
export const CONTROL = {
  /** Bytes from one thread's storage to the next. */
  threadStride: HOME + 64,
  stackBytes: HOME + 68,
  sharedBase: HOME + 72,
  sharedEnd: HOME + 76,
  dynamicSharedBytes: HOME + 80,
  multiprocessors: HOME + 84,
  multiprocessor: HOME + 88,
  /** x, y and z each. */
  blockIndex: HOME + 96,
  blockSize: HOME + 112,
  gridSize: HOME + 128,
  /** 64 bits: the address of the words on which a cooperative grid synchronises, or 0. */
  gridWorkspace: HOME + 144,
  /** 64 bits: simulated nanoseconds. */
  clock: HOME + 152,
  /** Written by generated code: where its records end, and how much fuel its loops used. */
  traceEnd: HOME + 160,
  fuelUsed: HOME + 164,
  /** The lanes that ran out of fuel. */
  exhausted: HOME + 168,
  faultSite: HOME + 172,
  faultThread: HOME + 176,
  /** 64 bits. */
  faultAddress: HOME + 184,
  /** Where the next entry of the undo log goes. */
  undoEnd: HOME + 192,
  /** One more than the site that last stored a NaN outside shared memory, or 0. */
  nanSite: HOME + 196,
} as const;

/** What SIMD code tells the scheduler, and the room that it works in. See simd/gang.ts. */
export const GANG = {
  /** The lanes that have finished the region, and the pc at which they all go on, or `DIVERGED`. */
  done: HOME + 256,
  pc: HOME + 260,
  rangesEnd: HOME + 264,
  /** Where the running gang's entries start in the undo log, and where they end in its own. */
  undoStart: HOME + 268,
  logEnd: HOME + 272,
  /** Whether lanes read the same bytes in a way that makes their order matter to an observer. */
  readersOverlap: HOME + 276,
  /** Operands on their way through an operation that has no SIMD form. */
  scratch: HOME + 4096,
  sweeps: HOME + 32 * 1024,
  ranges: HOME + 128 * 1024,
  log: HOME + 640 * 1024,
  logLimit: HOME + 1000 * 1024,
} as const;

/** Where debug code sends an access that it skips. It has no use for the room of SIMD code. */
export const NOWHERE = GANG.scratch;

/** The running kernel's parameters are copied here. */
export const PARAMETERS = 0x10000;
export const MAX_PARAMETER_BYTES = 0x8000;

/** One thread's storage. Its stack follows, and starts with the kernel's frame. */
export const THREAD = {
  /** Where operands and results of warp-wide and host-run instructions are exchanged. */
  mailbox: 0,
  /** x, y and z. */
  index: 96,
  warp: 108,
  /** Meaningful only inside a called function. */
  frame: 112,
  pc: 116,
  /** In debug code: whether it gives events, and its place in its block. */
  followed: 120,
  number: 124,
  stack: 128,
} as const;

/**
 * A warp's register file holds the kernel's registers between regions. Each has a row, with the lanes side by side, so
 * that SIMD code loads several at once. The first row has the last of the translation's `waypoints` that each lane passed.
 */
export const FILE = { waypoints: 0, registers: 128 } as const;

/** A called function's frame starts with these; results and arguments follow, each aligned to `slot`. */
export const FRAME = { returnPc: 0, callerFrame: 4, arguments: 16, slot: 16, alignment: 32 } as const;

/** Generic addresses of shared and local memory are these plus the offset. */
export const SHARED_WINDOW = 0x6ac0_0000_0000n;
export const LOCAL_WINDOW = 0x6ad0_0000_0000n;

/** What a region returns, if not the one block at which all its lanes continue. */
export const EXITED = -1;
export const DIVERGED = -2;
export const FAULTED = -3;
/** From SIMD code, which takes its reason off this. */
export const GAVE_UP = -4;

/** How many instructions a thread may spend in loops before it yields. */
export const FUEL = 4096;
export const WARP_SIZE = 32;
