import type { FlatBody, Instruction } from "../../ptx/index.ts";
import type { Product } from "./run/fragments.ts";
import type { CodePosition } from "./types.ts";

/** One scalar of an operand. An address has its base register. */
export interface Term {
  /** Dense within the function; -1 if it is no register. */
  register: number;
  negated: boolean;
  /** Of an immediate, or of a register that only ever holds one. */
  constant?: { bits: bigint; floatWidth?: 32 | 64 };
}

/** A kernel or a device function, as its steps know it. */
export interface TracedFunction {
  /** Its PTX symbol. */
  readonly name: string;
  readonly isKernel: boolean;
  readonly code: FlatBody["code"];
  /** Each label's place in `code`. */
  readonly labels: ReadonlyMap<string, number>;
  /** What `Term` and `Tracer.result` call a register such as `%r5`. */
  register(name: string): number | undefined;
}

/** An instruction of a replay. */
export interface Step {
  /** Dense within its translation. */
  readonly id: number;
  readonly instruction: Instruction;
  readonly function: TracedFunction;
  /** Its place in its function's `code`. */
  readonly index: number;
  readonly position: CodePosition;
  /** The terms of each operand. A pair has two, and a vector one for each element. */
  readonly operands: Term[][];
  readonly guard: Term | undefined;
  /** The registers that it sets. */
  readonly results: number[];
  /** For a product of matrices: how the warp holds them. */
  product?: Product;
  /** For a conditional branch: the steps up to where its two ways join, which run or not as it decides. */
  controlled(): ReadonlySet<Step>;
}

/** `private` is the rest: a thread's stack, constants and parameters. */
export type TracedSpace = "global" | "shared" | "private";

/**
 * Follows every instruction of a replay, with its values. A `thread` is counted through the whole grid. What an
 * instruction does comes after its `step`, in each thread; other threads may run in between.
 */
export interface Tracer {
  /** Whether the replay should stop early. */
  readonly exhausted: boolean;
  blockStarted(linearIndex: number): void;
  /** Comes also if the instruction's guard is false. `frame` tells the thread's running calls apart. */
  step(thread: number, step: Step, frame: number): void;
  /** An atomic is one access. Offsets are as in an observer's records; private ones are into `Engine.memory`. */
  access(thread: number, writes: boolean, space: TracedSpace, offset: number, bytes: number): void;
  /** `high` is 0 for a register of 32 bits or fewer. */
  result(thread: number, register: number, low: number, high: number): void;
  /** Arguments or results move between two frames. */
  copy(to: number, from: number, bytes: number): void;
  /** These lanes of the warp that starts at `firstThread` have all come to a warp-wide instruction. */
  meet(firstThread: number, lanes: number): void;
  /** The lane that a shuffle reads. It comes before the results. */
  shuffle(thread: number, source: number): void;
}

/** Memory, as the threads of the running block see it. Addresses are generic ones, as a kernel's pointers are. */
export interface DeviceView {
  /** By their PTX symbols. */
  readonly shared: readonly { name: string; address: bigint; bytes: number }[];
  /** A copy; undefined where there is no memory. */
  read(thread: number, address: bigint, bytes: number): Uint8Array | undefined;
  /** For each of these bytes of shared memory, 1 if any thread has written it. Only for a tracer with no `select`. */
  isWritten(address: bigint, bytes: number): Uint8Array;
  /** As `cvta` does. */
  generic(space: "global" | "shared" | "local" | "const" | "param", address: bigint): bigint;
  /** Constants and a kernel's parameters count as global. */
  spaceOf(address: bigint): "global" | "shared" | "local" | undefined;
  /** Where the PTX variable is that has this name in a step's function. */
  variable(thread: number, step: Step, frame: number, name: string): bigint | undefined;
  /** The address of what `Tracer.access` reported. */
  accessed(thread: number, space: TracedSpace, offset: number): bigint;
}

/**
 * A tracer that hears of each event at once, so that it can look at memory. A read comes before the load and a write
 * after the store, and an atomic is one of each. It must not wait for anything: it cannot be interrupted.
 */
export interface DebugTracer extends Tracer {
  /** Which instructions give events; by default all. Each such function gets a translation of its own. */
  readonly select?: (step: Step) => boolean;
  /** Promises to look at no global memory but what the traced threads read and write. Earlier blocks may then be left out. */
  readonly narrow?: boolean;
  /** Which threads give events, counted within their block; by default all. */
  follows?(thread: number): boolean;
  begin?(device: DeviceView): void;
  blockEnded?(linearIndex: number): void;
  /** In place of `access`, if it was out of bounds or misaligned. As under checks, such a load gives zero. */
  skipped?(thread: number, writes: boolean, address: bigint, bytes: number): void;
  /** Comes for any thread of a traced block. That thread ends, and the others go on. */
  failed?(thread: number, kind: "assert" | "trap", message: string): void;
}

/** Blocks that have just run. */
export interface Replay {
  /** What they took, roughly, in instructions. */
  readonly work: number;
  /** Whether they end the launch. */
  readonly last: boolean;
  /**
   * Runs them again, from the memory that they started with, and then puts back the memory that they left. Nothing is
   * printed. Returns whether they ran to their end.
   */
  run(tracer: Tracer): boolean;
}
