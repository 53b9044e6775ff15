import { session, synchronizeContext } from "../../runtime/index.ts";
import { contextOf } from "../lifetimes/handle.ts";
import {
  type ArrayOptions,
  makeEmpty,
  makeFromValues,
  makeLike,
  makeRandom,
  makeZeros,
  type RandomOptions,
  type ToDeviceOptions,
} from "../memory/allocate.ts";
import type { CudaArray, DeviceArray, PinnedArray } from "../memory/array.ts";
import type { DType, DTypeOf, TypedArray, Values } from "../memory/dtypes.ts";
import type { PinnedOptions, RegisterOptions } from "../memory/pinned.ts";
import type { Pool } from "../memory/pool.ts";
import type { Shape } from "../memory/shape.ts";
import type { Event } from "../streams/event.ts";
import type { Stream } from "../streams/stream.ts";
import type { Context, NameOption } from "./context.ts";

// What works on the current context.

/** The current context: the one pushed last, or else the primary one, which is retained on first use. */
export function context(): Context {
  return contextOf(session.context());
}

/** A device array whose contents are not set. `shape` is a number, or a list such as `[height, width]`. */
export function empty<D extends DType>(dtype: D, shape: Shape, options?: ArrayOptions): DeviceArray<D> {
  return makeEmpty(undefined, dtype, shape, options);
}

/** A device array of zeros. `shape` is a number, or a list such as `[height, width]`. */
export function zeros<D extends DType>(dtype: D, shape: Shape, options?: ArrayOptions): DeviceArray<D> {
  return makeZeros(undefined, dtype, shape, options);
}

/** As `empty`, with the dtype, shape and context of `array`. It is pitched or managed only if `options` say so. */
export function emptyLike<D extends DType>(array: CudaArray<D>, options?: ArrayOptions): DeviceArray<D> {
  return makeLike("emptyLike", array, options);
}

/** As `zeros`, with the dtype, shape and context of `array`. It is pitched or managed only if `options` say so. */
export function zerosLike<D extends DType>(array: CudaArray<D>, options?: ArrayOptions): DeviceArray<D> {
  return makeLike("zerosLike", array, options);
}

/**
 * A device array with a copy of `values`: a typed array, nested plain lists, or another array.
 * Plain numbers become float32, bigints int64 and booleans bool, unless `dtype` says otherwise.
 */
export function toDevice<V extends Values, D extends DType = DTypeOf<V>>(
  values: V,
  options?: ToDeviceOptions<D>,
): DeviceArray<NoInfer<D>> {
  return makeFromValues(undefined, values, options);
}

/**
 * A device array of uniform values from `low` up to `high`, or with `distribution: "normal"` of normal ones. A seed
 * gives the same on every device and release. It is 0 by default, so give each array its own.
 */
export function random<D extends DType>(dtype: D, shape: Shape, options?: RandomOptions): DeviceArray<D> {
  return makeRandom(undefined, dtype, shape, options);
}

/** Zeros in page-locked host memory. `.data` is a typed array over it; a `mapped` one is a kernel argument. */
export function pinned<D extends DType>(dtype: D, shape: Shape, options?: PinnedOptions): PinnedArray<D> {
  return context().pinned(dtype, shape, options);
}

/** Pins the memory of a typed array in place, until the result is released. The typed array outlives that. */
export function register<V extends TypedArray, D extends DType = DTypeOf<V>>(
  array: V,
  options?: RegisterOptions<D>,
): PinnedArray<NoInfer<D>> {
  return context().register<V, D>(array, options);
}

/** A caching allocator for hot loops, to pass as `{ pool }`. Without one, each array is one driver allocation. */
export function createPool(options?: NameOption): Pool {
  return context().createPool(options);
}

/** The stream that takes the current context's launches when they name none. */
export function defaultStream(): Stream {
  return context().defaultStream();
}

/** A new stream, whose work may overlap with that of every other, the default one included. */
export function createStream(options?: NameOption): Stream {
  return context().createStream(options);
}

/** A new event, for `stream.record(event)`. */
export function createEvent(options?: NameOption): Event {
  return context().createEvent(options);
}

/** Waits for all work, in every context, and throws any fault that it left. */
export function synchronize(): void {
  for (const each of session.ledger?.contexts.all ?? []) synchronizeContext(each);
}
