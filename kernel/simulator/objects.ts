// What handles stand for.

import type { ArrayDescriptor } from "../driver/index.ts";
import type { PtxFunction, PtxModule } from "../ptx/index.ts";
import type { EngineKernel, EngineModule, Heap, Image } from "./engine/types.ts";
import type { Allocation } from "./memory/space.ts";
import type { Limits } from "./profiles/profile.ts";
import type { Operation, Queue, Work } from "./scheduler.ts";

export interface Device {
  ordinal: number;
  limits: Limits;
  totalBytes: number;
  usedBytes: number;
  /** The primary context keeps its handle from one activation to the next. */
  primary: { handle?: bigint; retained: number; flags: number };
}

export interface Context {
  handle: bigint;
  /** A primary context gets a new one each time that it is reset. */
  id: bigint;
  device: Device;
  flags: number;
  /** False while a primary context is released or reset. */
  active: boolean;
  defaultStream: Stream;
  /** By `CU_LIMIT_*`. */
  limits: number[];
  peers: Set<Context>;
  heap?: Heap;
}

export interface Stream {
  context: Context;
  flags: number;
  queue: Queue;
  capture?: Capture;
}

/** How many nodes of each captured stream lie before a point. */
export type CapturePoint = Map<Stream, number>;

export interface Capture {
  origin: Stream;
  mode: number;
  invalidated: boolean;
  /** In the order captured, which respects every dependency. */
  nodes: Work[];
  /** Where each stream that takes part has got to. Empty once the capture has ended. */
  points: Map<Stream, CapturePoint>;
}

export interface Event {
  context: Context;
  flags: number;
  recorded?: Operation;
  captured?: { capture: Capture; point: CapturePoint };
}

export interface Graph {
  nodes: readonly Work[];
}

export interface KernelUsage {
  registers: number;
  localBytes?: number;
}

export interface Module {
  context: Context;
  ptx: PtxModule;
  code: EngineModule;
  entries: Map<string, PtxFunction>;
  functions: Map<string, bigint>;
  /** The PTX's target, such as 90. */
  target: number;
  /** Whether its code can come by addresses other than those in a launch's parameters. */
  loadsPointers: boolean;
  /** What the real assembler says, asked for only when it matters. */
  usage(entry: string): KernelUsage | undefined;
  variables: Allocation[];
}

export interface Kernel {
  handle: bigint;
  module: Module;
  entry: PtxFunction;
  code: EngineKernel;
  /** What `cuFuncSetAttribute` has set. */
  settings: Map<number, number>;
}

export interface CudaArray {
  context: Context;
  descriptor: ArrayDescriptor;
  image: Image;
}

export interface Owned<T> {
  context: Context;
  value: T;
}
