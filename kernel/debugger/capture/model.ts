// A launch and all that it can reach, as plain data: it survives `structuredClone`. Addresses are the original ones.

import type { Compilation, Signature, Variable } from "../../compiler/index.ts";
import type { TextureDescriptor } from "../../driver/index.ts";
import type { Fate } from "../../ledger/index.ts";
import type { ImageDescriptor } from "../../simulator/index.ts";
import type { Index3 } from "../model.ts";

export interface ElementType {
  /** A dtype, unless it has members. */
  name: string;
  bytes: number;
  /** A member with a `length` is a fixed array. */
  members?: readonly { name: string; offset: number; type: ElementType; length?: number }[];
}

/** The part of an allocation that the launch can reach; or a module variable; or the texels of a CUDA array, at address 0. */
export interface CapturedBuffer {
  address: bigint;
  bytes: Uint8Array;
  /** The id of its allocation or its module, in the ledger. */
  resource: number;
  /** For a module variable: its name in the source. */
  variable?: string;
  /** The 64-bit words in it that point into a buffer, by their offsets. */
  pointers: number[];
  /** The runs of bytes that nothing has written. */
  unwritten: [offset: number, bytes: number][];
  /** Where its allocation was made. */
  created: { cell: number; line: number };
  /** How its allocation was released, if the launch has only a stale pointer to it. Its bytes then mean nothing. */
  released?: Fate;
}

/** An array or a subarray, in one of the buffers. */
export interface CapturedArray {
  /** Its name or variable, or else the kernel's name for it. */
  name: string;
  /** The kernel's name for it, if it is an argument: `out`, or `image.pixels`. */
  parameter?: string;
  buffer: number;
  address: bigint;
  element: ElementType;
  shape: readonly number[];
  /** Its rows hold `rowBytes` of elements, and lie `pitch` apart. */
  rowBytes: number;
  pitch: number;
}

/** A texture or surface object. */
export interface CapturedTexture {
  handle: bigint;
  /** Its places in the parameters. */
  offsets: number[];
  buffer: number;
  image: ImageDescriptor;
  /** Absent for a surface. */
  sampling?: TextureDescriptor;
}

/** A kernel as it was compiled with `-G`. */
export interface DebugBuild {
  ptx: string;
  symbol: string;
  variables: Variable[];
}

export interface CapturedLaunch {
  signature: Signature;
  /** The optimised code, and its source files. */
  code: Compilation;
  /** Absent where there is no source to compile again. */
  debug?: DebugBuild;
  /** The execution count of the cell that has its source, or 0. */
  cell: number;
  grid: Index3;
  block: Index3;
  sharedBytes: number;
  cooperative: boolean;
  multiprocessors: number;
  heapBytes: number;
  parameters: Uint8Array;
  /** The pointers among the parameters, each with the array that it belongs to. */
  pointers: { offset: number; array: number; writable: boolean }[];
  /** The offsets of those that lead to the host's ordinary memory, which a kernel cannot reach. */
  hostPointers: number[];
  /** Whether it can reach blocks that earlier launches took with `malloc`, which are not copied. */
  reachesHeap: boolean;
  buffers: CapturedBuffer[];
  arrays: CapturedArray[];
  textures: CapturedTexture[];
}
