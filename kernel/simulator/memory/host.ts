import type { HostMemory } from "../../driver/index.ts";
import { addressOf as nativeAddress, viewOf } from "../../driver/index.ts";
import { addressOf, type DeviceMemory, MEMORY_END, offsetOf } from "../engine/index.ts";
import type { Context } from "../objects.ts";
import { requireValid } from "../refusal.ts";
import type { AddressSpace, Allocation, MemoryKind } from "./space.ts";

/** Set in the addresses of ordinary memory, whose real ones could fall among the simulated device's. */
const ORDINARY = 1n << 47n;

const HOST_CAN_REACH: ReadonlySet<MemoryKind> = new Set(["pinned", "hidden", "managed"]);

/** A range of the program's own memory. Kernels get a mirror of it, since they cannot reach outside. */
export interface Registration {
  context: Context;
  address: bigint;
  /** Empty once the program has transferred its buffer, which leaves the range registered. */
  bytes: Uint8Array;
  length: number;
  flags: number;
  mirror?: Allocation;
}

/** Memory as a copy sees it. */
export interface Range {
  bytes: Uint8Array;
  /** Where it is in the engine's memory, if it is device memory, whose unwritten bytes are tracked. */
  offset?: number;
  pageable: boolean;
}

/** Keeps the engine's memory from being collected under a view of it. */
const owners = new WeakMap<ArrayBuffer, DeviceMemory>();

/** Host addresses and what lies behind them. */
export class HostSide {
  readonly registrations = new Set<Registration>();
  private readonly memory: DeviceMemory;
  private readonly space: AddressSpace;
  private readonly unified: boolean;
  private readonly base: bigint;

  constructor(memory: DeviceMemory, space: AddressSpace, unified: boolean) {
    this.memory = memory;
    this.space = space;
    this.unified = unified;
    this.base = nativeAddress(memory.bytes.subarray(0, 1));
  }

  /** The host's address for a byte of the engine's memory. With unified addressing, kernels use the same. */
  addressAt(offset: number): bigint {
    return this.unified ? addressOf(offset) : (this.base + BigInt(offset)) | ORDINARY;
  }

  addressOf(host: HostMemory): bigint {
    if (typeof host === "bigint") return host;
    const native = nativeAddress(host);
    if (native === 0n) return 0n;
    const offset = Number(native - this.base);
    return offset >= 0 && offset < MEMORY_END ? this.addressAt(offset) : native | ORDINARY;
  }

  /** The pinned or managed allocation at a host address, and the offset of that byte. */
  allocationAt(address: bigint): [Allocation, number] | undefined {
    const offset = this.unified ? offsetOf(address) : Number((address ^ ORDINARY) - this.base);
    const allocation = this.space.find(offset);
    return allocation && HOST_CAN_REACH.has(allocation.kind) ? [allocation, offset] : undefined;
  }

  /** A registration that overlaps the range. */
  registrationAt(address: bigint, bytes = 1): Registration | undefined {
    for (const held of this.registrations) {
      if (address < held.address + BigInt(held.length) && held.address < address + BigInt(bytes)) return held;
    }
    return undefined;
  }

  range(host: HostMemory, bytes: number): Range {
    const address = this.addressOf(host);
    const found = this.allocationAt(address);
    if (found) {
      const [allocation, offset] = found;
      requireValid(offset + bytes <= allocation.offset + allocation.bytes);
      return { bytes: this.memory.bytes.subarray(offset, offset + bytes), pageable: false };
    }
    requireValid(address & ORDINARY);
    const held = this.registrationAt(address);
    requireValid(!held || address + BigInt(bytes) <= held.address + BigInt(held.bytes.length));
    const pageable = !held;
    if (typeof host === "bigint")
      return { bytes: new Uint8Array(viewOf(address ^ ORDINARY, bytes)), pageable };
    requireValid(host.byteOffset + bytes <= host.buffer.byteLength);
    return { bytes: new Uint8Array(host.buffer, host.byteOffset, bytes), pageable };
  }

  buffer(address: bigint, bytes: number): ArrayBuffer {
    if (bytes === 0) return new ArrayBuffer(0);
    const [allocation, offset] = this.allocationAt(address) ?? [];
    if (!allocation || offset === undefined || offset + bytes > allocation.offset + allocation.bytes) {
      throw new RangeError(
        `There are not ${bytes} bytes of pinned or managed memory at 0x${address.toString(16)}`,
      );
    }
    const buffer = viewOf(this.base + BigInt(offset), bytes);
    owners.set(buffer, this.memory);
    return buffer;
  }

  /** Where the mirror's copy of the first byte is. It keeps the alignment that vector accesses care about. */
  mirrorOffset(registration: Registration): number {
    const skew = Number(registration.address % 16n);
    registration.mirror ??= this.space.allocate(
      "mirror",
      registration.context,
      registration.bytes.length + skew,
    );
    return registration.mirror.offset + skew;
  }

  /** Runs device work with these ranges mirrored in before it and out after it. */
  mirrored<T>(registrations: readonly Registration[], work: () => T): T {
    for (const held of registrations)
      if (held.bytes.length > 0) this.memory.bytes.set(held.bytes, this.mirrorOffset(held));
    const result = work();
    for (const held of registrations) {
      const offset = this.mirrorOffset(held);
      if (held.bytes.length > 0)
        held.bytes.set(this.memory.bytes.subarray(offset, offset + held.bytes.length));
    }
    return result;
  }

  /** The same bytes by the address that a kernel would use: registered memory is itself, not its mirror. */
  deviceRange(address: bigint, bytes: number): Range {
    if (this.unified && this.registrationAt(address)) return this.range(address, bytes);
    const offset = offsetOf(address);
    const allocation = this.space.find(offset);
    requireValid(
      allocation && allocation.kind !== "hidden" && offset + bytes <= allocation.offset + allocation.bytes,
    );
    for (const held of allocation.kind === "mirror" ? this.registrations : []) {
      if (held.mirror !== allocation) continue;
      const start = offset - this.mirrorOffset(held);
      return { bytes: held.bytes.subarray(start, start + bytes), pageable: false };
    }
    const tracked = allocation.kind === "device" ? offset : undefined;
    return { bytes: this.memory.bytes.subarray(offset, offset + bytes), offset: tracked, pageable: false };
  }

  unregister(registration: Registration): void {
    this.registrations.delete(registration);
    if (registration.mirror) this.space.free(registration.mirror);
  }
}
