// What the debugger finds, as plain data.

export type Index3 = [x: number, y: number, z: number];

/** A pointer, as a place in the array that it leads into. */
export interface Pointer {
  /** Absent if it leads into no array. */
  array?: string;
  /** In elements of the type that it points to. */
  offset: number;
  address: bigint;
}

/** A C++ value. Structs and vectors are objects, arrays are arrays, and 64-bit integers are bigints. */
export type Value = number | bigint | boolean | string | Pointer | Value[] | { [member: string]: Value };

/** One element that was read or written. */
export interface Access {
  /** The array's name or variable, or else the kernel's name for it. */
  array: string;
  /** Counted flat, from the start of the array or subarray. */
  index: number;
  value: Value;
}

/** One line, as one thread ran it. */
export interface ThreadStep {
  /** In the `%%cuda` cell or the compiled text, or else in `file`. */
  line: number;
  /** The header that `line` is in, if it is in one. */
  file?: string;
  function: string;
  /** The calls that led here, outermost first. It is empty in the kernel itself. */
  callers: { function: string; line: number; file?: string }[];
  /** By their source names, after the line. */
  variables: Record<string, Value>;
  reads: Access[];
  writes: Access[];
  /** How many steps of a long loop were left out just before this one. */
  skipped?: number;
}

/** One line, as the lanes of one warp ran it. */
export interface WarpRow {
  line: number;
  file?: string;
  function: string;
  /** For each lane: the variable after the line, `null` where it has no value, and `undefined` if the lane sat out. */
  lanes: (Value | null | undefined)[];
  /** How many rows of a long loop were left out just before this one. */
  skipped?: number;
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
}
