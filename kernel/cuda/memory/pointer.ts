import { inspect } from "node:util";
import type { CudaArray } from "./array.ts";
import type { DType } from "./dtypes.ts";

/** A kernel's argument that points into an array, like `p + offset` in C. The kernel may reach all of the array. */
export class ArrayPointer<D extends DType = DType> {
  readonly array: CudaArray<D>;
  /** The element that it points at, counted flat. */
  readonly offset: number;

  /** Not for users: pointers come from `array.pointer(offset)`. */
  constructor(array: CudaArray<D>, offset: number) {
    this.array = array;
    this.offset = offset;
    Object.freeze(this);
  }

  toString(): string {
    return `Pointer to element ${this.offset} of ${this.array}`;
  }

  [inspect.custom](): string {
    return this.toString();
  }
}
