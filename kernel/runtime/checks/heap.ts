import { CU, CudaError } from "../../driver/index.ts";
import type { ContextResource, Resource } from "../../ledger/index.ts";
import { BLOCK, BLOCK_STATE, STATE } from "../../ptx/index.ts";
import { groupBy } from "../../support/lists.ts";
import { freeDeviceMemory } from "../memory/device.ts";
import type { DeviceState } from "./state.ts";

/** Half the heap's size has an entry for every 32 bytes of it, which is less than a GPU's smallest block takes. */
const INDEX_BYTES = { least: 2 ** 16, most: 2 ** 26 } as const;

/** The largest quarantined block is this part of the heap, so that all together take less than a tenth. */
const QUARANTINED_PART = 64;

/** The blocks that one line of one kernel has allocated and nothing has freed. */
export interface Holder {
  /** The low 16 bits of the monitor's number for the kernel, and of the site's. */
  kernel: number;
  site: number;
  blocks: number;
  bytes: number;
}

/** What the device has noted of its heap. */
export interface HeapFacts {
  /** All blocks so far lay between these addresses. */
  lowest: bigint;
  highest: bigint;
  /** The latest `malloc` that gave null. */
  refusal?: { bytes: number; launch: number };
  /** Whether there are blocks that `holders` lacks. */
  hasGaps: boolean;
}

/** The host's side of `ptx/checks/heap.ts`: it provides the index of one context's heap, and reads it after a fault. */
export class DeviceHeap {
  readonly #context: ContextResource;
  readonly #state: DeviceState;
  #index: Resource | undefined;
  /** Whether kernels are to leave the index alone, since it may list blocks that are gone. */
  #suspended = false;
  #hasGaps = false;

  constructor(context: ContextResource, state: DeviceState) {
    this.#context = context;
    this.#state = state;
  }

  get hasIndex(): boolean {
    return this.#index !== undefined;
  }

  get bytes(): number {
    const { ledger, bookkeeping } = this.#context;
    return ledger.call(bookkeeping, "cuCtxGetLimit", CU.CU_LIMIT_MALLOC_HEAP_SIZE);
  }

  /** Before a checked launch that uses the heap. An index can start afresh only while nothing runs. */
  track(): void {
    if (this.#suspended ? this.#context.busy : this.#index) return;
    const heapBytes = this.bytes;
    this.#index ??= this.#allocateIndex(heapBytes);
    if (!this.#index) {
      this.suspend();
      return;
    }
    const state = this.#state;
    const { handle, bytes } = this.#index;
    state.zero(handle, bytes);
    state.write(STATE.heapMask, Uint32Array.of(bytes / BLOCK.bytes / BLOCK.perBucket - 1));
    state.write(STATE.quarantineBytes, Uint32Array.of(Math.min(heapBytes / QUARANTINED_PART, 2 ** 31)));
    state.write(STATE.heapIndex, BigUint64Array.of(handle));
    this.#suspended = false;
  }

  /** Before a launch that may allocate or free blocks without keeping the index. */
  suspend(): void {
    if (!this.#hasGaps) this.#state.write(STATE.heapGaps, Uint32Array.of(1));
    if (this.#index && !this.#suspended) this.#state.write(STATE.heapIndex, BigUint64Array.of(0n));
    this.#hasGaps = this.#suspended = true;
  }

  /** Undefined if no checked kernel has used the heap. */
  facts(): HeapFacts | undefined {
    if (!this.#index) return undefined;
    const view = this.#state.read(this.#state.address, STATE.records);
    const launch = view.getUint32(STATE.heapRefusedIn, true);
    return {
      lowest: BigInt.asUintN(64, ~view.getBigUint64(STATE.heapLowest, true)),
      highest: view.getBigUint64(STATE.heapHighest, true),
      refusal: launch ? { bytes: Number(view.getBigUint64(STATE.heapRefused, true)), launch } : undefined,
      hasGaps: view.getUint32(STATE.heapGaps, true) !== 0,
    };
  }

  /** Those with the most bytes come first. */
  holders(): Holder[] {
    if (!this.#index?.alive || this.#suspended) return [];
    const view = this.#state.read(this.#index.handle, this.#index.bytes);
    const live: number[] = [];
    for (let at = 0; at < view.byteLength; at += BLOCK.bytes) {
      const start = view.getBigUint64(at + BLOCK.start, true);
      if (start !== 0n && (Number(start & 3n) & (BLOCK_STATE.freed | BLOCK_STATE.claimed)) === 0)
        live.push(at);
    }
    return Array.from(groupBy(live, (at) => view.getUint32(at + BLOCK.site, true)).values(), (entries) => ({
      kernel: view.getUint16(entries[0] + BLOCK.kernel, true),
      site: view.getUint16(entries[0] + BLOCK.site, true),
      blocks: entries.length,
      bytes: entries.reduce((sum, at) => sum + view.getUint32(at + BLOCK.size, true), 0),
    })).sort((a, b) => b.bytes - a.bytes);
  }

  /** A launch that would fit without checks must run, so it does without an index if there is no room for one. */
  #allocateIndex(heapBytes: number): Resource | undefined {
    const { least, most } = INDEX_BYTES;
    const bytes = Math.min(Math.max(2 ** Math.ceil(Math.log2(heapBytes / 2)), least), most);
    const spec = {
      kind: "device",
      name: "checks",
      internal: true,
      bytes,
      destroy: freeDeviceMemory,
    } as const;
    try {
      return this.#context.acquire(spec, (index) => index.ledger.call(index, "cuMemAlloc", bytes));
    } catch (error) {
      if (error instanceof CudaError && error.code === "CUDA_ERROR_OUT_OF_MEMORY") return undefined;
      throw error;
    }
  }
}
