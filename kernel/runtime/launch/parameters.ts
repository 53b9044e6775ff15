import type { Resource } from "../../ledger/index.ts";
import { NULL_PAGE_BYTES } from "../../ptx/index.ts";
import type { Region } from "../memory/region.ts";

/** What a bare pointer may reach. Without an `owner` and any bytes, it leads to the host's own memory. */
export interface Bounds {
  readonly start: number;
  readonly bytes: number;
  readonly owner: Resource | undefined;
}

/** For a number that may be an offset, or lead to memory that is not ours. */
export const UNBOUNDED: Bounds = { start: NULL_PAGE_BYTES, bytes: 2 ** 62, owner: undefined };

/** A place in the parameter block that can hold a pointer or a texture, and what it holds now. `region` gives a pointer its bounds. */
export interface Reference {
  readonly offset: number;
  /** Whether the kernel may write through it. */
  readonly writable: boolean;
  resource: Resource | undefined;
  region: Region | undefined;
  /** How many bytes into `region` the pointer points. */
  displacement: number;
  /** In place of a region, for a pointer that may lie anywhere in its allocation. */
  bounds: Bounds | undefined;
}

/** One kernel's arguments, at their C offsets. Made once, and reused by every launch. */
export class ParameterBlock {
  readonly bytes: Uint8Array;
  /** A pointer without one gets the bounds of the allocation that it points into. */
  readonly references: Reference[] = [];
  readonly #words: Int32Array;

  constructor(byteLength: number) {
    this.#words = new Int32Array(new ArrayBuffer(4 * Math.ceil(byteLength / 4)));
    this.bytes = new Uint8Array(this.#words.buffer, 0, byteLength);
  }

  addReference(offset: number, writable: boolean): Reference {
    const reference = {
      offset,
      writable,
      resource: undefined,
      region: undefined,
      displacement: 0,
      bounds: undefined,
    };
    this.references.push(reference);
    return reference;
  }

  /** Copies the block to the start of a longer one. The loop spares each launch a call of `set`. */
  copyTo(target: Int32Array): void {
    const words = this.#words;
    for (let index = 0; index < words.length; index++) target[index] = words[index];
  }
}
