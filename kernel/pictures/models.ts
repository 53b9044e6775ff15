// What the pictures draw: plain data that survives JSON. Addresses are numbers, since none needs
// more than 53 bits. A `cell` is an execution count, and is absent outside a notebook.

/** The first few of many things, by name, and their total. */
export interface Roll {
  count: number;
  bytes: number;
  names: string[];
  /** How many the names leave out. Without this, a name stands for one. */
  unlisted?: number;
}

/** As `cuda.memoryInfo()` has them. */
export interface Accounts {
  heldBytes: number;
  strandedBytes: number;
  cachedBytes: number;
  ownBytes: number;
}

/** One of the driver's blocks, which it takes back only when every allocation in it has gone. */
export interface KeptBlock {
  address: number;
  bytes: number;
  strandedBytes: number;
  pinnedBy: Roll;
  /** The parts in use, as fractions of the block. */
  used: [from: number, to: number][];
}

/** The driver's blocks on one device. */
export interface BlockUsage {
  count: number;
  bytes: number;
  /** Those that strand the most, in address order. */
  emptiest: KeptBlock[];
  /** Allocations that keep blocks to themselves, and leave them mostly empty. */
  keepers: { pinnedBy: Roll; blocks: number; bytes: number }[];
}

export interface DeviceUsage {
  ordinal: number;
  name: string;
  simulated: boolean;
  totalBytes: number;
  /** Absent when the driver cannot be asked: without a context, after a fault, or about the past. */
  freeBytes?: number;
  accounts?: Accounts;
  driverBlocks?: BlockUsage;
  /** The memory that loaded libraries took, by file name. */
  libraries?: Record<string, number>;
}

export interface ContextSummary {
  id: number;
  name: string;
  device: number;
  current: boolean;
  cell?: number;
  /** How many live resources other than memory it holds, by kind. */
  others: Record<string, number>;
}

export type MemoryKind = "device" | "managed" | "array" | "pinned" | "registered";

export interface Allocation {
  id: number;
  context: number;
  /** An `array` is a CUDA array behind a texture. It has no address. */
  kind: MemoryKind;
  name: string;
  address: number;
  /** Bytes that hold elements. */
  bytes: number;
  /** Bytes taken, with alignment, pitch and a pool's rounding. */
  reserved: number;
  /** Such as `64 × float32`. */
  type?: string;
  cell?: number;
  line?: number;
  /** The name of the pool that owns the block. */
  pool?: string;
  /** A pool's block that no array is using. */
  idle?: boolean;
  /** The running cell has replaced it, so it goes when the cell ends. */
  leaving?: boolean;
  /** Where kernels see mapped host memory. */
  deviceAddress?: number;
}

/** The addresses that a kernel tried to touch outside one array. */
export interface Overrun {
  kernel: string;
  access: "read" | "write" | "atomic";
  /** The name of the array that the pointer came from, and its bounds. They may be a subarray's. */
  array: string;
  arrayStart: number;
  arrayEnd: number;
  /** The lowest faulting address, and the end of the highest faulting access. */
  from: number;
  to: number;
}

/** When memory was looked at. */
export interface Moment {
  cell: number;
  ended: boolean;
  /** The names of the pushed contexts, outermost first. */
  stack: string[];
}

export interface MemoryState {
  moment?: Moment;
  /** The front end's id for the cell behind each execution count, where it is known. */
  cellIds?: Record<number, string>;
  devices: DeviceUsage[];
  contexts: ContextSummary[];
  allocations: Allocation[];
  /** The cell whose changes stand out, and what it released. */
  changedBy?: number;
  released: Allocation[];
  overruns: Overrun[];
}

/** A context, or allocations that are alike, from the execution that made them to the one that released them. */
export interface Life {
  name: string;
  /** A `pool` stands for the blocks that a pool took from the driver. */
  kind: MemoryKind | "context" | "pool";
  /** How many, if more than one. `bytes` is their sum. */
  count?: number;
  /** They were not all alive at once. */
  inTurn?: boolean;
  /** The id of its context; for a context, its own. */
  context: number;
  bytes: number;
  /** Indices into `History.executions`. `born` is -1 when that execution is no longer listed. */
  born: number;
  died?: number;
}

export interface Execution {
  cell?: number;
  launches: number;
  faults: number;
  /** Bytes held when it ended. */
  deviceBytes: number;
  pinnedBytes: number;
  peakDeviceBytes: number;
}

export interface History {
  simulated: boolean;
  /** A program's history has a column for each step, whose `cell` is a line of its source. */
  unit?: "line";
  executions: Execution[];
  lives: Life[];
  /** Resources that there was no room for. */
  forgotten: number;
  /** Executions before these. */
  earlier?: number;
}

/** A copy or a kernel on a stream. */
export interface StreamWork {
  kind: "kernel" | "upload" | "download" | "copy" | "fill" | "graph" | "foreign";
  label: string;
  bytes: number;
  cell: number;
  stream: number;
  streamLabel: string;
  /** Work with the same number shares a time axis, and counts from the first work on it. */
  axis: number;
  start: number;
  end: number;
  races?: boolean;
}

/** One call to the CUDA driver. */
export interface DriverCall {
  /** The C name, such as `cuMemAlloc`. */
  call: string;
  /** `CUDA_SUCCESS`, or the error's code. */
  result: string;
  /** The arguments, as text. */
  args: string;
  /** The resource or kernel that it was about. */
  subject?: string;
  /** The execution count and the line that made it; 0 outside a cell. */
  cell: number;
  line: number;
}

export interface TraceState {
  simulated: boolean;
  /** The cell that the trace was limited to. */
  cell?: number;
  calls: DriverCall[];
  /** Earlier calls that are no longer remembered. */
  forgotten: number;
  /** `ms` were measured on a GPU. A `step` only says what may overlap and what must wait. */
  unit: "ms" | "step";
  work: StreamWork[];
  /** Operations that have no place on the time axis. */
  untimed: number;
  /** Operations that will have one, once they are over. */
  unfinished: number;
}

/** What the first threads of a launch touched in one array, at one source line. */
export interface AccessSite {
  /** A parameter's or a shared variable's name. */
  array: string;
  space: "global" | "shared";
  access: "read" | "write" | "atomic";
  line?: number;
  source?: string;
  elementBytes: number;
  /** Pairs of a thread's linear index in its block and an element of the array. */
  touches: [thread: number, element: number][];
}

export interface AccessPattern {
  kernel: string;
  sites: AccessSite[];
}
