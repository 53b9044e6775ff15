import type { Instruction } from "../../ptx/index.ts";
import type { CodePosition } from "./types.ts";

/** One scalar of an operand. An address has its base register. */
export interface Term {
  /** Dense within the function; -1 if it is no register. */
  register: number;
  negated: boolean;
  /** Of an immediate, or of a register that only ever holds one. */
  constant?: { bits: bigint; floatWidth?: 32 | 64 };
}

/** An instruction of a replay. */
export interface Step {
  readonly instruction: Instruction;
  readonly position: CodePosition;
  /** The terms of each operand. A pair has two, and a vector one for each element. */
  readonly operands: Term[][];
  readonly guard: Term | undefined;
  /** The registers that it sets. */
  readonly results: number[];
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
