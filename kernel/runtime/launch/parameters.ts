import type { Resource } from "../../ledger/index.ts";
import type { Region } from "../memory/region.ts";

/** A place in the parameter block that can hold a pointer or a texture, and what it holds now. `region` gives a pointer its bounds. */
export interface Reference {
  readonly offset: number;
  /** Whether the kernel may write through it. */
  readonly writable: boolean;
  resource: Resource | undefined;
  region: Region | undefined;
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
    const reference = { offset, writable, resource: undefined, region: undefined };
    this.references.push(reference);
    return reference;
  }

  /** Copies the block to the start of a longer one. The loop spares each launch a call of `set`. */
  copyTo(target: Int32Array): void {
    const words = this.#words;
    for (let index = 0; index < words.length; index++) target[index] = words[index];
  }
}
