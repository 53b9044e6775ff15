import { CU } from "../driver/index.ts";
import {
  type ContextResource,
  type DeviceFacts,
  type Ledger,
  type Resource,
  release,
} from "../ledger/index.ts";
import { plural } from "../support/format.ts";
import type { NumberedCall } from "./calls/table.ts";
import { nameOfResult } from "./code/names.ts";
import { NOWHERE, type Site } from "./code/sites.ts";
import { ERROR_CODES } from "./error-codes.ts";
import { glue } from "./glue/glue.ts";
import { SLOT, START_BUCKETS } from "./glue/layout.ts";
import type { FailedLaunch } from "./mistakes/warnings.ts";
import type { RuntimeCall } from "./program/calls.ts";
import { invalid, NOT_YET, type Refusal, refusalOf, refuse } from "./refusal.ts";
import type { Runtime } from "./runtime.ts";
import type { Capture } from "./work/capture.ts";
import type { Stream } from "./work/streams.ts";

/** What the CUDA runtime keeps for each host thread. */
export class HostThread {
  /** Undefined until it has chosen one. */
  device: number | undefined = undefined;
  lastError = 0;
  /** A `<<< >>>` gives no code, so its failure is explained when the thread asks, or can no longer ask. */
  failedLaunch: FailedLaunch | undefined = undefined;
  captureMode: number = CU.CU_STREAM_CAPTURE_MODE_GLOBAL;
  /** Its `cudaStreamPerThread` in each context. */
  readonly streams = new WeakMap<ContextResource, Stream>();
  readonly runsCallbacks: boolean;

  constructor(runsCallbacks: boolean = false) {
    this.runsCallbacks = runsCallbacks;
  }
}

/** One call of a native thread, which waits for the answer in `slot`. */
export class Call {
  readonly runtime: Runtime;
  readonly slot: number;
  readonly thread: HostThread;
  readonly number: number;
  /** The innermost place in the user's code. */
  readonly site: Site;
  name = "";
  /** The major version of CUDA that the caller was built with. */
  toolkit = 0;
  /** The capture that a failure of this call spoils. */
  capture: Capture | undefined = undefined;
  /** The kernel that it launches. */
  kernel: string | undefined = undefined;
  /** The stream that it names, and what it copies. */
  usedStream: Stream | undefined = undefined;
  copy: RuntimeCall["copy"] = undefined;
  /** The rest of its work, to be done right after the answer and before any other call. The slot is gone by then. */
  afterwards: (() => void) | undefined = undefined;
  #finished: (() => boolean) | undefined = undefined;

  constructor(runtime: Runtime, slot: number, thread: HostThread) {
    this.runtime = runtime;
    this.slot = slot;
    this.thread = thread;
    const { slots } = glue();
    const at = slot * SLOT.words;
    this.number = slots[at + SLOT.call];
    this.site = runtime.sites.innermost(slots, at + SLOT.frames, slots[at + SLOT.depth]) ?? NOWHERE;
  }

  args(count: number): number[] {
    const { slots } = glue();
    const args: number[] = [];
    for (let i = 0; i < count; i++) args.push(slots[this.slot * SLOT.words + SLOT.args + i]);
    return args;
  }

  /** Return addresses, innermost first. */
  get frames(): number[] {
    const { slots } = glue();
    const at = this.slot * SLOT.words;
    return [...slots.subarray(at + SLOT.frames, at + SLOT.frames + slots[at + SLOT.depth])];
  }

  /** Gives the function's result, or throws why it fails or cannot finish yet. */
  perform({ name, toolkit, served: { count, outs, handler } }: NumberedCall): number {
    this.name = name;
    this.toolkit = toolkit;
    let result = 0;
    if (!this.#finished) {
      const args = this.args(count);
      for (const out of outs) if (args[out] === 0) invalid("the pointer for its result is null");
      result = handler(this, ...args) ?? 0;
    }
    if (this.#finished?.() === false) throw NOT_YET;
    return result;
  }

  /** For a call that has done its work, and must then wait. `finished` may throw as a handler does. */
  returnWhen(finished: () => boolean): void {
    this.#finished = finished;
  }

  /** Call once it has been answered. */
  complete(): void {
    try {
      this.afterwards?.();
    } catch (error) {
      this.fail(refusalOf(error));
    }
  }

  /** Gives the code to return. */
  fail(refusal: Refusal): number {
    if (this.capture && refusal.code !== ERROR_CODES.IllegalState) this.capture.spoil(this);
    this.runtime.warnings.failed(this, refusal);
    this.thread.lastError = refusal.code;
    return refusal.code;
  }

  get ledger(): Ledger {
    return this.runtime.ledger;
  }

  get ordinal(): number {
    return this.thread.device ?? this.runtime.home?.device.ordinal ?? this.ledger.ordinal;
  }

  get device(): DeviceFacts {
    return this.ledger.device(this.ordinal);
  }

  /** The context of the thread's device, which is made on first use. */
  get context(): ContextResource {
    return this.runtime.contextOf(this.ordinal);
  }

  /** The driver's handle of that context. A library such as cuBLAS would make the same one. */
  get contextIfAny(): bigint | undefined {
    return this.runtime.session.ledger && this.runtime.peekContext(this.ordinal)?.handle;
  }

  requireDevice(ordinal: number): DeviceFacts {
    const count = this.runtime.deviceCount;
    if (ordinal < 0 || ordinal >= count)
      refuse(
        "InvalidDevice",
        `there is no device ${ordinal}: this machine has ${plural(count, "device")}, counted from 0`,
      );
    return this.ledger.device(ordinal);
  }

  /** The context of a device that the caller has named. */
  contextOn(ordinal: number): ContextResource {
    return this.runtime.contextOf(this.requireDevice(ordinal).ordinal);
  }

  /** The stream that work is to go to. */
  stream(handle: number): Stream {
    const stream = this.anyStream(handle);
    this.capture = stream.capture;
    if (this.runtime.captures.size > 0) this.runtime.captures.admit(this, stream);
    return stream;
  }

  /** As `stream`, whatever is being captured. */
  anyStream(handle: number): Stream {
    const perThread = glue().slots[this.slot * SLOT.words + SLOT.perThread] !== 0;
    this.usedStream = this.runtime.streams.find(this, handle, perThread);
    return this.usedStream;
  }

  /** `cudaMalloc at line 41`. */
  get origin(): string {
    return `${this.site.frames[0]?.written(this.name)?.callee ?? this.name}${this.site.at}`;
  }

  /** `` `d_x` ``, if that is how the source spells an argument of this call. */
  argument(index: number): string | undefined {
    const name = this.site.argument(this.name, index);
    return name && `\`${name}\``;
  }

  /** The variable that receives what this call makes. */
  resultName(): string | undefined {
    return nameOfResult(this.name, this.runtime.sites.all(this.frames));
  }

  /** Notes that the caller has made a resource. Native code holds it, so it is never collected. */
  own<R extends Resource>(resource: R): R {
    resource.origin = this.origin;
    resource.exposed = true;
    this.site.object?.own(resource);
    for (const start of [resource.address, resource.hostAddress])
      if (start !== 0n) glue().starts[Math.floor(Number(start) / 256) % START_BUCKETS] = 1;
    this.runtime.observer?.made(resource);
    return resource;
  }

  /** Releases resources, and what depends on them, in the name of this call. */
  release(resources: Resource[]): void {
    this.runtime.release(resources, this.origin, () => release(resources, "driver"));
  }
}
