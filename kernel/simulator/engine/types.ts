import type { Observer } from "./observer.ts";

export type Dim3 = readonly [x: number, y: number, z: number];

/** Where an instruction came from. */
export interface CodePosition {
  /** The line of the PTX text. */
  ptxLine: number;
  /** The source line that `.loc` gives, where the PTX has line information. */
  source?: { file: string; line: number };
}

export interface ThreadPosition extends CodePosition {
  thread: Dim3;
  block: Dim3;
}

/** What ends a launch early. On a GPU a deadlock hangs, and the others ruin the process;
 * `out-of-memory` says that its threads do not fit the simulator. */
export interface DeviceFault extends ThreadPosition {
  kind:
    | "illegal-address"
    | "misaligned"
    | "illegal-instruction"
    | "assert"
    | "trap"
    | "deadlock"
    | "out-of-memory";
  message: string;
  /** For a deadlock: one thread at each of the other places where threads of the block wait. */
  others?: ThreadPosition[];
  /** For a deadlock at a warp-wide instruction: its mask, and the lanes in it that wait somewhere else. */
  awaited?: { at: ThreadPosition; mask: number; lanes: number };
}

/** The texels behind a texture or surface object, whatever their layout: arrays are pitched too. */
export interface Image {
  /** The device address of the first texel. */
  address: bigint;
  format: "uint8" | "uint16" | "uint32" | "int8" | "int16" | "int32" | "float16" | "float32";
  channels: number;
  /** In texels. `depth` counts slices or layers; absent dimensions are 1. */
  width: number;
  height: number;
  depth: number;
  /** Bytes per row; a slice takes `pitch * height`. */
  pitch: number;
}

export type AddressMode = "wrap" | "clamp" | "mirror" | "border";

export interface Texture extends Image {
  /** Over linear memory: fetched by index, never filtered, and zero outside. */
  linear: boolean;
  filter: "point" | "linear";
  addressModes: readonly [AddressMode, AddressMode, AddressMode];
  normalizedCoords: boolean;
  /** Whether 8- and 16-bit integers read as floats in [0, 1] or [-1, 1]. */
  readAsFloat: boolean;
  borderColor?: readonly number[];
}

/** What device `malloc` draws on. */
export interface Heap {
  /** A device address, or 0 when the heap is full. */
  malloc(bytes: number): bigint;
  /** False if `address` is not a live result of `malloc`. */
  free(address: bigint): boolean;
}

/** Part of the engine's memory. */
export interface Loan {
  offset: number;
  release(): void;
}

/** What a running kernel needs from the device around it. */
export interface LaunchHost {
  /** Receives the text of each `printf`, and the message of a failed `assert`. */
  print(text: string, stream: "stdout" | "stderr"): void;
  texture(handle: bigint): Texture | undefined;
  /** All that `texture` can find. Without it, kernels that use textures run on one core. */
  textures?(): ReadonlyMap<bigint, Texture>;
  surface(handle: bigint): Image | undefined;
  /** Asked for at each `malloc` and `free`, so it can be made on first use: see `createHeap`. */
  heap(): Heap;
  /** Spare device memory, out of kernels' reach, for a cooperative grid that outgrows the engine's workspace. */
  borrow?(bytes: number): Loan | undefined;
  /** Where the allocation that holds an offset starts and ends. */
  extentAt?(offset: number): readonly [start: number, end: number] | undefined;
}

export interface LaunchOptions {
  grid: Dim3;
  block: Dim3;
  dynamicSharedBytes: number;
  /** The packed parameters; copied before `launch` returns. */
  parameters: Uint8Array;
  /** Lets the grid synchronise. The caller has checked that it fits the device. */
  cooperative?: boolean;
  /** Only these blocks run, by their places in the grid, counted with x fastest. */
  blocks?: readonly number[];
  /** Only the blocks from `first` up to `end` run. */
  range?: { first: number; end: number };
  /** No block starts until the one before it has ended, even if that seems to wait for it. */
  oneAtATime?: boolean;
  /** Keeps it on one core. */
  serial?: boolean;
  /** For `%nsmid` and `%smid`. */
  multiprocessors: number;
  host: LaunchHost;
  observer?: Observer;
}

/**
 * - `running`: the slice ended with work left.
 * - `stalled`: the same, but threads spent it polling, so perhaps they wait for another stream.
 * - `done`, `faulted`: final; the launch has released what it held.
 */
export type LaunchState = "running" | "stalled" | "done" | "faulted";

export interface Launch {
  /** Runs one slice of about `budget` instructions; the default takes a few milliseconds. */
  run(budget?: number): LaunchState;
  /** Abandons an unfinished launch. Idempotent. */
  cancel(): void;
  readonly fault: DeviceFault | undefined;
  readonly blocksDone: number;
  readonly blockCount: number;
}

export interface EngineKernel {
  readonly name: string;
  readonly parameters: readonly { offset: number; size: number }[];
  readonly parameterBytes: number;
  readonly staticSharedBytes: number;
  readonly localBytes: number;
  /** Runs nothing and holds no device memory until the first `run`, so launches can be queued. */
  launch(options: LaunchOptions): Launch;
}

export interface ModuleVariable {
  address: bigint;
  bytes: number;
  space: "global" | "const";
}

export interface EngineModule {
  readonly kernelNames: readonly string[];
  readonly variables: ReadonlyMap<string, ModuleVariable>;
  /**
   * Undefined if there is none. Throws `LoadError` if it, or a function that it calls, cannot run. Saying that its
   * launches will be `observed` spares a translation.
   */
  kernel(name: string, observed?: boolean): EngineKernel | undefined;
}

/** Gives accessible device memory for one module variable. The caller frees it when the module goes. */
export type VariableAllocator = (bytes: number, managed: boolean, name: string) => bigint;

/** PTX that the simulator refuses: `unsupported` if a GPU would take it, else malformed. */
export class LoadError extends Error {
  override name = "LoadError";
  readonly position: CodePosition;
  readonly unsupported: boolean;

  constructor(problem: string, position: CodePosition, unsupported: boolean) {
    const { source, ptxLine } = position;
    const where = source ? `${source.file}, line ${source.line}; PTX line ${ptxLine}` : `PTX line ${ptxLine}`;
    super(`${problem} (${where})`);
    this.position = position;
    this.unsupported = unsupported;
  }
}
