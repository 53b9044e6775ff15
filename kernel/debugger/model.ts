// What the debugger finds, as plain data.

import type { Index3 } from "../runtime/index.ts";

export type { Index3 };

/** A pointer, as a place in the array that it leads into. */
export interface Pointer {
  /** Absent if it leads into no array. */
  array?: string;
  /** In the array's elements, counted flat. */
  offset: number;
  address: bigint;
  /** What it points to, where C++ does not write that as `array[offset]`: `count`, `tile[1][0]`, `points[3].y`. */
  path?: string;
}

/**
 * A C++ value. Structs and vectors are objects, arrays are arrays, 64-bit integers are bigints and enumerators are
 * their names. An element or member that has no value yet is null.
 */
export type Value =
  number | bigint | boolean | string | null | Pointer | Value[] | { [member: string]: Value };

/** One element that was read or written. */
export interface Access {
  /** The array's name or variable, or else the kernel's name for it. */
  array: string;
  /** Counted flat, from the start of the array or subarray. */
  index: number;
  value: Value;
  /** It was out of bounds or misaligned, and so was not made. Such a read gives zero. */
  outOfBounds?: true;
}

/** A line of a function. */
export interface SourceLine {
  /** In the `%%cuda` cell or the compiled text, or else in `file`. */
  line: number;
  /** The header that `line` is in, if it is in one. */
  file?: string;
  function: string;
}

/** One line, as one thread ran it. A line that calls a device function comes after that function's steps. */
export interface ThreadStep extends SourceLine {
  /** Counts all of the thread's steps from 0, those that were left out too. */
  number: number;
  /** The calls that led here, outermost first. It is empty in the kernel itself. */
  callers: SourceLine[];
  /** By their source names, after the line. */
  variables: Record<string, Value>;
  /** The names of the variables that the line set. */
  changed: string[];
  reads: Access[];
  writes: Access[];
  /** How many more reads and writes the line made, if it made too many to list. */
  unlistedAccesses?: number;
  /** The failed assertion or the trap at which the thread ended. */
  failure?: string;
  /** How many steps of a long loop were left out just before this one. */
  skipped?: number;
}

/** What one thread did. */
export interface ThreadTrace {
  block: Index3;
  thread: Index3;
  steps: ThreadStep[];
  /** How many steps it ran, with those that were left out. Given `from` or `count`, it runs only as far as it must. */
  total: number;
  /** What ended its block early, such as a deadlock. */
  fault?: string;
}

/** One line, as the lanes of one warp ran it. */
export interface WarpRow extends SourceLine {
  /** Counts all of the warp's rows from 0, those that were left out too. */
  number: number;
  /** How many calls led here. */
  depth: number;
  /** Whose values `lanes` has. For a line that stores one element, it is the array's name, and they are the elements. */
  variable?: string;
  /** For each lane: the variable after the line, `null` where it has no value, and `undefined` if the lane sat out. */
  lanes: (Value | undefined)[];
  /** How many rows of a long loop were left out just before this one. */
  skipped?: number;
}

/** What one warp did. */
export interface WarpTrace {
  block: Index3;
  warp: number;
  /** The thread of each lane. A block's last warp may have fewer than 32. */
  threads: Index3[];
  rows: WarpRow[];
  /** How many rows it has, with those that were left out. */
  total: number;
  /** The names that some row has in scope, arrays aside. */
  variables: string[];
  /** What ended its block early, such as a deadlock. */
  fault?: string;
}

/** The value of an expression, and its type as C++ spells it. */
export interface Evaluation {
  value: Value;
  type: string;
}

/** Where a debugger can hold a thread: before a line runs, or in the middle of one, as a call returns. */
export interface StopPosition extends SourceLine {
  thread: Index3;
  /** Counts the thread's stops from 0. */
  number: number;
  /** How many calls led here. */
  depth: number;
  /** Whether a call has just returned to this line. */
  resumed: boolean;
}

/** One running call of a thread that is held. */
export interface StackFrame extends SourceLine {
  variables: Record<string, Value>;
  /** As C++ spells them, by the variables' names. */
  types: Record<string, string>;
}

/** A thread that is held. */
export interface Pause extends StopPosition {
  block: Index3;
  /** Innermost first. */
  frames: StackFrame[];
}

/** One store to an element. */
export interface Write {
  block: Index3;
  thread: Index3;
  line: number;
  file?: string;
  value: Value;
  /** The global elements that the value was computed from, followed back through shared memory and shuffles. */
  reads: Access[];
  /** The global elements that chose where it, or one of its `reads`, was, as `i` does in `x[i[0]]`. Absent if none did. */
  indexReads?: Access[];
}
