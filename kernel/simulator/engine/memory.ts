import { Arena } from "./arena.ts";
import { HOME } from "./home.ts";
import { createMemory, instantiate, type WasmMemory } from "./wasm.ts";

const MiB = 2 ** 20;
const WASM_PAGE_BYTES = 65536;

/**
 * The device address of offset 0. No host pointer falls here: V8 maps below 0x4000_0000_0000, and Linux
 * puts a program and its heap below 0x6600_0000_0000 and other mappings down from 0x6fff_0000_0000 or more.
 */
export const ADDRESS_BASE = 0x6a00_0000_0000n;
/** Offsets from here to `MEMORY_END` are the caller's to hand out; both are multiples of 2 MiB. */
export const MEMORY_START = 512 * MiB;
export const MEMORY_END = 4094 * MiB;
/** The granularity of `setAccessible`. */
export const PAGE_BYTES = 4096;
export const WASM_PAGES = MEMORY_END / WASM_PAGE_BYTES;

/** One byte per page, non-zero where kernels may touch it. */
export const PAGE_TABLE = MiB;
/** In that table: the host's threads can touch it too. */
export const HOST_PAGE = 2;
/** In that table: only part of it holds an array. Debug code asks the launch's host about such a page. */
export const EDGE_PAGE = 3;
export const TRACE_START = HOME + 2 * MiB;
export const UNDO_START = HOME + 4 * MiB;
const WORKSPACE_START = 8 * MiB;
export const WORKSPACE_ALIGNMENT = 64;

const FILL = `(module (import "env" "memory" (memory ${WASM_PAGES} ${WASM_PAGES} shared))
  (func (export "fill") (param i32 i32) (memory.fill (local.get 0) (i32.const 0) (local.get 1))))`;

/**
 * The simulated device's one memory. It has its full size from the start, so it never moves and its
 * views never go stale; the operating system supplies pages only when they are touched.
 */
export class DeviceMemory {
  readonly wasm: WasmMemory;
  readonly buffer: ArrayBufferLike;
  readonly bytes: Uint8Array;
  readonly words: Int32Array;
  readonly floats: Float32Array;
  readonly view: DataView;
  /** Holds the registers, stacks and shared memory of running blocks. */
  readonly workspace = new Arena(WORKSPACE_START, MEMORY_START - WORKSPACE_START, WORKSPACE_ALIGNMENT);
  /** Comes before any pages are made inaccessible. */
  beforeRevoke: () => void = () => {};

  private fill: ((offset: number, bytes: number) => void) | undefined;

  /** A worker is given the main thread's. */
  constructor(wasm: WasmMemory = createMemory(WASM_PAGES)) {
    this.wasm = wasm;
    this.buffer = wasm.buffer;
    this.bytes = new Uint8Array(this.buffer);
    this.words = new Int32Array(this.buffer);
    this.floats = new Float32Array(this.buffer);
    this.view = new DataView(this.buffer);
  }

  /** Much quicker than a view's `fill`, which takes a shared buffer an element at a time. */
  clear(offset: number, bytes: number): void {
    this.fill ??= instantiate(FILL, { memory: this.wasm }).fill as DeviceMemory["clear"];
    this.fill(offset, bytes);
  }

  /** Lets kernels reach every page that overlaps the range, or makes an access there an illegal address. */
  setAccessible(offset: number, bytes: number, accessible: boolean, toHostToo = false): void {
    if (!accessible) this.beforeRevoke();
    const first = Math.floor(offset / PAGE_BYTES);
    const end = Math.ceil((offset + bytes) / PAGE_BYTES);
    this.bytes.fill(accessible ? (toHostToo ? HOST_PAGE : 1) : 0, PAGE_TABLE + first, PAGE_TABLE + end);
  }

  isAccessible(offset: number): boolean {
    return (
      offset >= 0 && offset < MEMORY_END && this.bytes[PAGE_TABLE + Math.floor(offset / PAGE_BYTES)] !== 0
    );
  }
}

export function addressOf(offset: number): bigint {
  return ADDRESS_BASE + BigInt(offset);
}

/** The offset of a device address; outside `0 … MEMORY_END` if it is not one. */
export function offsetOf(address: bigint): number {
  return Number(address - ADDRESS_BASE);
}
