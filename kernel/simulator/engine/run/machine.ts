import type { Tracker } from "../instructions/tracking.ts";
import {
  CONTROL,
  GANG,
  LOCAL_WINDOW,
  MAX_PARAMETER_BYTES,
  PARAMETERS,
  SHARED_WINDOW,
  THREAD,
} from "../layout.ts";
import { ADDRESS_BASE, type DeviceMemory, TRACE_START } from "../memory.ts";
import type { CodePosition, DeviceFault, LaunchHost } from "../types.ts";
import type { Probe } from "./probe.ts";

/** Thrown by an instruction that runs in JavaScript, to end the launch. */
export class ThreadFault {
  readonly kind: DeviceFault["kind"];
  readonly message: string;
  readonly position: CodePosition;
  /** The offset of the thread's storage. */
  readonly thread: number;

  constructor(kind: DeviceFault["kind"], message: string, position: CodePosition, thread: number) {
    this.kind = kind;
    this.message = message;
    this.position = position;
    this.thread = thread;
  }
}

/** What instructions that run in JavaScript can see of the device and of the launch that is running. */
export class Machine {
  readonly memory: DeviceMemory;
  readonly trace: Int32Array;
  readonly ranges: Int32Array;
  /** Only in a worker, whose generated code tells it of every access to global memory. */
  readonly tracker: Tracker | undefined;
  /** While debug code runs: what takes its events. */
  probe: Probe | undefined;
  private currentHost: LaunchHost | undefined;

  constructor(memory: DeviceMemory, tracker?: Tracker) {
    this.tracker = tracker;
    this.memory = memory;
    this.trace = memory.words.subarray(TRACE_START / 4);
    this.ranges = memory.words.subarray(GANG.ranges / 4, GANG.log / 4);
    // A kernel may take the generic address of a parameter.
    memory.setAccessible(PARAMETERS, MAX_PARAMETER_BYTES, true);
  }

  get host(): LaunchHost {
    if (!this.currentHost) throw new Error("No launch is running");
    return this.currentHost;
  }

  set host(host: LaunchHost | undefined) {
    this.currentHost = host;
  }

  /** The offset in memory of a generic address, as a thread of the running block sees it. */
  resolve(address: bigint, thread: number): number | undefined {
    const { words } = this.memory;
    const offset = Number(BigInt.asUintN(32, address));
    const window = address - BigInt(offset);
    if (window === ADDRESS_BASE && this.memory.isAccessible(offset)) return offset;
    if (window === SHARED_WINDOW && offset < words[CONTROL.sharedEnd / 4])
      return words[CONTROL.sharedBase / 4] + offset;
    return window === LOCAL_WINDOW && offset < words[CONTROL.stackBytes / 4]
      ? thread + THREAD.stack + offset
      : undefined;
  }

  /** The C string at an offset. */
  bytesUntilZero(offset: number): Buffer {
    const { bytes, buffer } = this.memory;
    let end = offset;
    while (bytes[end]) end++;
    return Buffer.from(buffer, offset, end - offset);
  }

  /** The three words at an offset. */
  triple(offset: number): [number, number, number] {
    const { words } = this.memory;
    return [words[offset / 4], words[offset / 4 + 1], words[offset / 4 + 2]];
  }

  threadIndex(thread: number): [number, number, number] {
    return this.triple(thread + THREAD.index);
  }
}
