import { CU, MAX_VIEW_BYTES, type Memcpy3D, viewOf } from "../../driver/index.ts";
import type { Queue, Resource, WorkKind } from "../../ledger/index.ts";
import { checkWritten, stageFor } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Call } from "../call.ts";
import type { Site } from "../code/sites.ts";
import { glue, nativeAddress } from "../glue/glue.ts";
import { read } from "../glue/memory.ts";
import { type Memory, whatIs } from "../locate.ts";
import { invalid, refuse } from "../refusal.ts";
import type { Runtime } from "../runtime.ts";
import { NODE_TYPE, type Operation } from "./operation.ts";
import { type Box, bytesIn, type Linear, requireRoom, rowsOf, spanOf } from "./sides.ts";
import type { Stream } from "./streams.ts";

/** `cudaMemcpyKind`, in order. */
const KINDS = ["HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default"] as const;
/** The driver takes an upload this small along with the command, without waiting for the stream. */
const INLINE_BYTES = 64 * 2 ** 10;

/** A place in a CUDA array: bytes, rows and slices from its start. */
export interface InArray {
  array: Resource;
  x: number;
  y: number;
  z: number;
}

export type Side = Linear | InArray;

/** Refuses a kind that there is not, or that says "host" of a side that can only be on the device. */
export function requireKind(kind: number, onDevice?: "source" | "target"): void {
  const name = KINDS[kind] ?? refuse("InvalidMemcpyDirection", `${kind} is no cudaMemcpyKind`);
  if (onDevice && (onDevice === "source" ? /^Host/ : /Host$/).test(name))
    refuse(
      "InvalidMemcpyDirection",
      `its ${onDevice} is on the device, so cudaMemcpy${name} is the wrong way`,
    );
}

function isOnHost({ kind }: Memory): boolean {
  return kind === "pageable" || kind === "pinned";
}

export class Copy implements Operation {
  readonly type = NODE_TYPE.memcpy;
  readonly site: Site;
  readonly #runtime: Runtime;
  readonly #to: Side;
  #from: Side;
  readonly #box: Box;
  readonly #kind: number;
  #target!: Memory;
  #source!: Memory;
  #memoryVersion = -1;
  /** A copy of the source, which `#from` then points into. */
  #kept: Buffer | undefined;

  constructor(call: Call, to: Side, from: Side, box: Box, kind: number) {
    this.site = call.site;
    this.#runtime = call.runtime;
    this.#to = to;
    this.#from = from;
    this.#box = box;
    this.#kind = kind;
    requireKind(kind, "array" in to ? "target" : undefined);
    requireKind(kind, "array" in from ? "source" : undefined);
    if (bytesIn(box) === 0) return;
    for (const side of [to, from]) {
      if ("array" in side || box.height * box.depth === 1 || box.width <= side.pitch) continue;
      refuse(
        "InvalidPitchValue",
        `its rows are ${formatCount(box.width)} bytes wide, but those of ${side.spelled()} are only ${formatCount(side.pitch)} apart`,
        "Both the width and the pitch count bytes.",
      );
    }
    this.#locate();
  }

  /** Puts it on a stream. The host waits if it asked to, or if the driver would make it. */
  submit(call: Call, stream: Stream, synchronous: boolean): void {
    const { scheduler, captures } = this.#runtime;
    if (bytesIn(this.#box) === 0) return;
    if (synchronous) captures.admitWait(call, [stream.capture]);
    const [target, source] = [this.#target, this.#source];
    const [to, from] = [target, source].map((memory) => (isOnHost(memory) ? ("host" as const) : "device"));
    call.copy = {
      from,
      to,
      bytes: bytesIn(this.#box),
      pinned: target.kind === "pinned" || source.kind === "pinned",
    };
    const isSmall = "address" in this.#from && spanOf(this.#from, this.#box) <= INLINE_BYTES;
    const waits = synchronous
      ? target.kind !== "device" || source.kind !== "device"
      : target.kind === "pageable" ||
        (isOnHost(target) && isOnHost(source)) ||
        (source.kind === "pageable" && !isSmall);
    if (stream.capture || !waits) {
      if (!stream.capture && source.kind === "pageable" && stream.heldUp) this.#keepSource();
      scheduler.submit(stream, this);
      return;
    }
    scheduler.waitForTurn(stream);
    scheduler.submit(stream, this);
    stream.queue.drain();
  }

  run({ queue }: Stream): void {
    const bytes = bytesIn(this.#box);
    if (bytes === 0) return;
    // A graph is launched long after it was made.
    if (this.#memoryVersion !== queue.ledger.memoryVersion) this.#locate();
    const [target, source] = [this.#target, this.#source];
    if (isOnHost(target) && isOnHost(source)) {
      queue.drain();
      this.#copyOnHost();
      return;
    }
    const kind: WorkKind = isOnHost(target) ? "download" : isOnHost(source) ? "upload" : "copy";
    const named = isOnHost(target) ? source : target;
    const subject = named.variable ? { label: named.variable } : { label: "copy", target: named.resource };
    for (const { resource } of [target, source]) if (resource) queue.use(resource);
    const staged = this.#staged(queue, kind);
    queue.submit({ kind, ...subject, bytes }, staged ?? (() => this.#callDriver(queue, kind)));
    this.#check(queue, kind);
  }

  /** Has the copy just queued looked at for races, and for results that nothing wrote. */
  #check(queue: Queue, kind: WorkKind): void {
    const { session, watch } = this.#runtime;
    const [written, read] = [this.#to, this.#from].map((side, index) => {
      const memory = index === 0 ? this.#target : this.#source;
      if ("array" in side) return [];
      const spans = rowsOf(side, this.#box, memory, index === 0);
      const isWhole = spanOf(side, this.#box) === bytesIn(this.#box);
      if (isWhole && (memory.kind === "pinned" || memory.kind === "managed"))
        watch.copying(this.site, queue, memory, side.address, bytesIn(this.#box), index === 0);
      return spans;
    });
    session.order.queued(queue, "copy", [...written, ...read]);
    for (const span of kind === "download" ? read : [])
      checkWritten({ span, verb: "copied to the host", site: this.site })(queue);
  }

  #locate(): void {
    const find = (side: Side, writes: boolean): Memory =>
      "array" in side
        ? { kind: "device", start: 0, bytes: side.array.bytes, resource: side.array }
        : requireRoom(this.#runtime, side, this.#box, writes);
    const [target, source] = [find(this.#to, true), find(this.#from, false)];
    const said = KINDS[this.#kind];
    // NVIDIA's runtime goes by the addresses, and minds only when "device" is said of ordinary host memory.
    for (const [claim, memory, side] of [
      [/^Device/, source, this.#from],
      [/Device$/, target, this.#to],
    ] as const) {
      if (!claim.test(said) || memory.kind !== "pageable") continue;
      const other = memory === source ? target : source;
      const actual = `cudaMemcpy${isOnHost(source) ? "Host" : "Device"}To${isOnHost(target) ? "Host" : "Device"}`;
      const isTurnedRound = other.kind !== "pageable" && said !== "DeviceToDevice";
      invalid(
        `cudaMemcpy${said} says that its ${memory === source ? "source" : "target"} is on the device, but ${whatIs(this.#runtime, memory, (side as Linear).spelled())}`,
        ...(isTurnedRound
          ? [
              `The target comes first, and ${whatIs(this.#runtime, other, "")}. Swap the two, or use ${actual}.`,
            ]
          : []),
      );
    }
    [this.#target, this.#source] = [target, source];
    this.#memoryVersion = this.#runtime.ledger.memoryVersion;
  }

  /** The caller may change ordinary memory as soon as the call returns. */
  #keepSource(): void {
    const from = this.#from as Linear;
    this.#kept = read(from.address, spanOf(from, this.#box)).bytes;
    this.#from = { ...from, address: nativeAddress(this.#kept) };
  }

  #copyOnHost(): void {
    const { width, height, depth } = this.#box;
    const at = ({ address, pitch, rows }: Linear, y: number, z: number): number =>
      address + (z * rows + y) * pitch;
    for (let z = 0; z < depth; z++)
      for (let y = 0; y < height; y++)
        glue().copy(at(this.#to as Linear, y, z), at(this.#from as Linear, y, z), width);
  }

  /** A large copy of ordinary memory is faster through the session's staging buffers, which need an idle stream. */
  #staged(queue: Queue, kind: WorkKind): (() => void) | undefined {
    const [to, from, { width }] = [this.#to, this.#from, this.#box];
    if ("array" in to || "array" in from || bytesIn(this.#box) > width || width > MAX_VIEW_BYTES)
      return undefined;
    const isPageable = this.#target.kind === "pageable" || this.#source.kind === "pageable";
    const stage = isPageable && !queue.busy && !queue.ledger.driver.simulated && stageFor(queue, width);
    if (!stage) return undefined;
    const [device, host] = kind === "upload" ? [to, from] : [from, to];
    const bytes = new Uint8Array(viewOf(BigInt(host.address), width));
    return () => stage[kind === "upload" ? "upload" : "download"](queue, BigInt(device.address), bytes);
  }

  #callDriver(queue: Queue, kind: WorkKind): void {
    const { ledger, handle } = queue;
    const [to, from, { width, height, depth }] = [this.#to, this.#from, this.#box];
    if ("array" in to || "array" in from || height * depth > 1) {
      const copy = {
        ...this.#describe("dst", to, this.#target),
        ...this.#describe("src", from, this.#source),
      };
      ledger.call(
        queue,
        "cuMemcpy3DAsync",
        { ...copy, WidthInBytes: width, Height: height, Depth: depth } as Memcpy3D,
        handle,
      );
      return;
    }
    const [target, source] = [BigInt(to.address), BigInt(from.address)];
    const [toContext, fromContext] = [this.#target, this.#source].map(
      ({ resource }) => resource?.context ?? queue.context,
    );
    if (kind === "upload") ledger.call(queue, "cuMemcpyHtoDAsync", target, source, width, handle);
    else if (kind === "download") ledger.call(queue, "cuMemcpyDtoHAsync", target, source, width, handle);
    else if (toContext.device === fromContext.device)
      ledger.call(queue, "cuMemcpyDtoDAsync", target, source, width, handle);
    else
      ledger.call(
        queue,
        "cuMemcpyPeerAsync",
        target,
        toContext.handle,
        source,
        fromContext.handle,
        width,
        handle,
      );
  }

  #describe(end: "src" | "dst", side: Side, memory: Memory): Partial<Memcpy3D> {
    const { width, height } = this.#box;
    const fields =
      "array" in side
        ? {
            MemoryType: CU.CU_MEMORYTYPE_ARRAY,
            Array: side.array.handle,
            XInBytes: side.x,
            Y: side.y,
            Z: side.z,
          }
        : {
            MemoryType: isOnHost(memory) ? CU.CU_MEMORYTYPE_HOST : CU.CU_MEMORYTYPE_DEVICE,
            [isOnHost(memory) ? "Host" : "Device"]: BigInt(side.address),
            Pitch: Math.max(side.pitch, width),
            Height: Math.max(side.rows, height),
          };
    return Object.fromEntries(Object.entries(fields).map(([name, value]) => [end + name, value]));
  }
}
