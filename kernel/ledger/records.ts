// What the ledger knows, as plain data that survives JSON: addresses are hexadecimal strings.

export type ResourceKind =
  | "context"
  | "device"
  | "pinned"
  | "pool"
  /** A driver allocation that a pool owns. While it is lent out, a "device" record needs it. */
  | "block"
  /** Opaque memory from a raw `cuArray3DCreate`. A texture that holds such a copy has its `bytes` itself. */
  | "cuda-array"
  | "stream"
  | "event"
  | "module"
  | "texture"
  | "graph"
  /** A handle that a library put in the ledger. */
  | "foreign";

/** A point in the notebook. Both are 0 outside any cell, as in a plain script. */
export interface Place {
  /** The execution count. */
  cell: number;
  line: number;
}

export type ReleaseCause =
  "dispose" | "release" | "driver" | "scope" | "unreachable" | "reset" | "shutdown" | "dependency";

export interface Fate extends Place {
  cause: ReleaseCause;
  /** For "dependency", the resource that took this one with it: its context, pool or memory. */
  with?: string;
  /** If C++ code released it: the call and its place, as in `cudaFree at line 60`. */
  by?: string;
}

export type MemoryTrait =
  "managed" | "pitched" | "pooled" | "mapped" | "writeCombined" | "portable" | "registered";

/** What an allocation holds. Raw allocations are one row of uint8. */
export interface Contents {
  dtype: string;
  shape: readonly number[];
  /** Bytes from one row to the next. */
  pitch: number;
  /** Bytes of a row that hold elements; the rest of the pitch is padding. */
  rowBytes: number;
}

export interface ResourceRecord {
  id: number;
  kind: ResourceKind;
  /** The name that was given, or else the variable that holds it. */
  name?: string;
  /** As requested, with row padding but without the driver's rounding. 0 for what holds no memory. */
  bytes: number;
  /** The id of its context; a context has its own. */
  context: number;
  /** Where kernels find it. Pinned memory has this only if it is mapped. */
  address?: string;
  /** Where the host finds pinned or managed memory. */
  hostAddress?: string;
  contents?: Contents;
  /** If C++ code made it: the call and its place. Its bytes then have no type. */
  origin?: string;
  traits: readonly MemoryTrait[];
  /** Ids of what must outlive it: a texture's memory, a pooled array's block, a block's pool. */
  needs: number[];
  /** One of Warpbook's own buffers, streams or events. */
  internal: boolean;
  created: Place;
  lastUsed: Place;
  released?: Fate;
}

export interface ContextRecord {
  id: number;
  /** `primary context`, or the like. */
  label: string;
  /** The ordinal of its device. */
  device: number;
  primary: boolean;
  flags: string[];
}

export interface DeviceRecord {
  ordinal: number;
  name: string;
  totalBytes: number;
  /** The driver's figure, which counts other processes. Absent when the device cannot be asked. */
  freeBytes?: number;
  /** The memory that loaded libraries took, by file name. Absent when none took any. */
  libraries?: Record<string, number>;
}

/** One execution of a cell. The lists of ids are cut at a few hundred; the counts are exact. */
export interface CellRecord {
  cell: number;
  /** The front end's id for the cell, if it sent one. */
  cellId?: string;
  created: number[];
  used: number[];
  released: number[];
  createdCount: number;
  releasedCount: number;
  launches: number;
  copies: number;
  /** Kernel faults and failures of the device that were reported during the cell. */
  faults: number;
  /** Bytes held when the cell ended, or now if it is still running. */
  deviceBytes: number;
  pinnedBytes: number;
  peakDeviceBytes: number;
  /** Ids of the pushed contexts when the cell ended, outermost first. */
  contextStack: number[];
}

export interface LedgerSnapshot {
  simulated: boolean;
  /** The execution count of the running cell, or else of the last one. */
  cell: number;
  /** The devices that have had a context. */
  devices: DeviceRecord[];
  /** Every context among `resources`. */
  contexts: ContextRecord[];
  /** All that is alive and the most recently released, by id. */
  resources: ResourceRecord[];
  /** Released resources that history no longer holds. */
  forgotten: number;
  /** The most recent executions, oldest first. */
  cells: CellRecord[];
}

/** One driver call. */
export interface CallRecord extends Place {
  /** Counts from 1 over the ledger's life. */
  sequence: number;
  call: string;
  /** `CUDA_SUCCESS`, or the error's code. */
  result: string;
  /** When it returned, in milliseconds on the host's clock since the process started. Outside the
   * trace file, a run of the same launch has the time of its first. */
  time: number;
  /** The arguments, as text. */
  args: string;
  /** Its out-parameters, as text. */
  returned?: string;
  /** The resource or kernel that it was about. */
  subject?: string;
  /** The id of that resource, and its kind. */
  resource?: number;
  kind?: ResourceKind;
  /** The id of that resource's context. */
  context?: number;
  /** A run of queries that found work unfinished is one record, with their number. */
  repeats?: number;
  /** Made for Warpbook's own bookkeeping. */
  internal: boolean;
}

export type WorkKind = "kernel" | "upload" | "download" | "copy" | "fill" | "graph" | "foreign";

/** One piece of queued work on a stream's time axis. */
export interface WorkSpan extends Place {
  kind: WorkKind;
  /** The kernel, or the array that was written. */
  label: string;
  bytes: number;
  context: number;
  /** The stream's id, and what to call it. */
  stream: number;
  streamLabel: string;
  /** Spans with the same number share a time axis. Each cell starts a new one, as does each look at the trace. */
  axis: number;
  /** From the first work on its axis, in the trace's `unit`. */
  start: number;
  end: number;
  /** It was found to race with other work, or with the host. */
  races?: boolean;
}

export interface TraceSnapshot {
  simulated: boolean;
  /** The most recent calls, oldest first. */
  calls: CallRecord[];
  /** Earlier calls that the trace no longer holds. */
  forgotten: number;
  /** Finished work. Only the first operations of each cell are timed, so that hot loops pay nothing. */
  spans: WorkSpan[];
  /** Timed operations that are left out, because some of them have not been seen to finish. */
  unfinished: number;
  /** Operations that were not timed. */
  untimed: number;
  /**
   * "ms" was measured with events on a GPU. The simulator has no time: there each operation takes
   * one "step", as early as its stream and events allow, which shows what may overlap.
   */
  unit: "ms" | "step";
}
