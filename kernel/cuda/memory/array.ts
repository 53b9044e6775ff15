import { inspect } from "node:util";
import { bufferOf, fill, mayBeLocked, Region, reportFaults, sessionOf } from "../../runtime/index.ts";
import { wholeNumber } from "../../support/validate.ts";
import type { Context } from "../contexts/context.ts";
import { contextOf, Handle } from "../lifetimes/handle.ts";
import { save } from "../npy/save.ts";
import { optionalQueue, type StreamOptions } from "../streams/options.ts";
import { downloadResult, nest, requireHeapFor, widen } from "./convert.ts";
import { copyInto, copyOutOf } from "./copy.ts";
import type { ArrayRegion, DType, Element, ElementLike, HostArray, RawArray, TypedArray } from "./dtypes.ts";
import { elementBytes, readElement, viewOf } from "./elements.ts";
import type { Nested } from "./nested.ts";
import { ArrayPointer } from "./pointer.ts";
import { firstValues, headline } from "./preview.ts";
import { extremeOf, type Mean, meanOf, refuseAxis, type Sum, sumOf } from "./reductions.ts";
import type { Shape } from "./shape.ts";
import { elementAt, reshaped, subregion, viewedAs } from "./views.ts";

/** Numbers, bigints, booleans or objects, in lists nested to any depth. */
export type PlainValues = readonly (number | bigint | boolean | object)[];

let readRegion: (value: object) => ArrayRegion | undefined;

/** What device arrays and pinned arrays have in common. */
export abstract class CudaArray<D extends DType = DType> extends Handle {
  readonly #region: ArrayRegion;
  /** What a view keeps alive; an array that owns its memory has itself. */
  readonly #root: object;
  #data: TypedArray | undefined;

  static {
    readRegion = (value) => (#region in value ? value.#region : undefined);
    // With a `length`, it passes for an array-like: `new Float32Array(array)` and `Array.from(array)` would
    // quietly give NaN and undefined. They start at element 0, as loops do.
    Object.defineProperty(CudaArray.prototype, 0, { get: refuseIndexing, set: refuseIndexing });
  }

  /** Not for users: arrays come from `cuda.empty`, `cuda.toDevice` and the like. */
  constructor(region: ArrayRegion, root?: object) {
    if (!(region instanceof Region))
      throw new TypeError("Make an array with cuda.empty, cuda.zeros, cuda.toDevice or cuda.pinned");
    super(region.resource, root === undefined);
    this.#region = region;
    this.#root = root ?? this;
  }

  /** The type of its elements. */
  get dtype(): D {
    return this.#region.layout.type.dtype as D;
  }

  /** The length of each axis, slowest first: `[height, width]`. */
  get shape(): readonly number[] {
    return Object.freeze(this.#region.layout.shape);
  }

  /** The number of elements, over all axes. */
  get length(): number {
    return this.#region.layout.length;
  }

  /** The size of its elements, without the padding of a pitched array. */
  get byteLength(): number {
    return this.#region.layout.byteLength;
  }

  /** Bytes from the start of one row to the next. In `[height, width, channels]`, a row has all its channels. */
  get pitch(): number {
    return this.#region.layout.pitch;
  }

  /** The context that it belongs to. */
  get context(): Context {
    return contextOf(this.#region.resource.context);
  }

  /**
   * Its raw address: on the device, or on the host for pinned memory that is not mapped. Once this has been
   * read, only `dispose()` or the end of its context frees the memory. `cuda.borrow` has no such effect.
   */
  get address(): bigint {
    const region = this.#region;
    region.touch();
    region.resource.exposed = true;
    region.resource.addressRead ??= region.resource.ledger.here();
    return addressOf(region);
  }

  /**
   * For pinned and managed memory, a typed array over it: no copy, no conversion and no wait for queued
   * work. When the memory is released, the typed array becomes empty.
   */
  get data(): RawArray<D> {
    const region = this.#region;
    region.touch();
    this.#data ??= typedArrayOver(region, this.#root);
    if (region.resource.inUse) sessionOf(region.resource).order.host.took(region, this.#data);
    return this.#data as RawArray<D>;
  }

  override get name(): string | undefined {
    return this.#region.symbol ?? super.name;
  }

  override get disposed(): boolean {
    return this.#region.fate !== undefined || super.disposed;
  }

  /** Frees the memory, after any work that needs it. Disposing of a view leaves its parent alive. */
  override dispose(): void {
    if (this.#root === this) super.dispose();
    else this.#region.fate ??= this.#region.resource.ledger.fateNow("dispose");
  }

  /** Sets every element to `value`. With a `stream` it is asynchronous. */
  fill(value: ElementLike<D>, options?: StreamOptions): this {
    const queue = optionalQueue(options, "fill");
    this.#region.touch();
    fill(this.#region, elementBytes(this.#region.layout.type, value), queue);
    if (!queue) reportFaults(this.#region.resource);
    return this;
  }

  /** A view of the same elements with another shape. */
  reshape(shape: Shape): this {
    return this.#viewOver(reshaped(this.#region, shape));
  }

  /** A 1-D view of the elements from `begin` up to `end`, counted flat. Out of range throws. */
  subarray(begin: number, end?: number): this {
    return this.#viewOver(subregion(this.#region, begin, end));
  }

  /**
   * A kernel's argument that points at this element, counted flat, like `p + offset` in C. Unlike a
   * `subarray`, it lets the kernel reach the elements before it. `length` points just past the end.
   */
  pointer(offset: number): ArrayPointer<D> {
    this.#region.touch();
    return new ArrayPointer(this, wholeNumber(offset, "offset", 0, this.length));
  }

  /** A view of the same bytes as another dtype, like a pointer cast. The last axis changes its length. */
  view<E extends DType>(dtype: E): CudaArray<E> {
    return this.#viewOver(viewedAs(this.#region, dtype)) as CudaArray<DType> as CudaArray<E>;
  }

  /**
   * A copy on the host, flat and unpadded, after the array's pending work. 64-bit integers come as
   * bigints, half types as float32, complex numbers interleaved and structs as bytes.
   */
  toHost(): HostArray<D> {
    return widen(this.#region.layout.type, this.#download()) as HostArray<D>;
  }

  /** A copy as nested plain values. Complex numbers come as `{ re, im }` and structs as objects. */
  toArray(): Nested<Element<D>> {
    const { type, shape } = this.#region.layout;
    requireHeapFor(this.#region.layout);
    return nest(type, shape, this.#download()) as Nested<Element<D>>;
  }

  /** One element, by its index on each axis. Negative indices count from the end, and out of range throws. */
  at(...indices: number[]): Element<D> {
    const element = elementAt(this.#region, indices);
    const raw = downloadResult(element, `read at [${indices.join(", ")}]`, true);
    return readElement(viewOf(raw), 0, element.layout.type) as Element<D>;
  }

  /**
   * The sum of all elements, computed on the device, with the same bits on every device. Floats are added
   * up in float64, and integers exactly. It waits, as `toHost()` does.
   */
  sum(...none: []): Sum<D> {
    refuseAxis("sum", none);
    return sumOf(this.#region) as Sum<D>;
  }

  /** `sum()` divided by `length`. NaN for an empty array. */
  mean(...none: []): Mean<D> {
    refuseAxis("mean", none);
    return meanOf(this.#region) as Mean<D>;
  }

  /** The least element, found on the device. NaN if any element is. An empty array throws. */
  min(...none: []): Element<D> {
    refuseAxis("min", none);
    return extremeOf(this.#region, "min") as Element<D>;
  }

  /** The greatest element, found on the device. NaN if any element is. An empty array throws. */
  max(...none: []): Element<D> {
    refuseAxis("max", none);
    return extremeOf(this.#region, "max") as Element<D>;
  }

  /**
   * Copies from an array of the same dtype and length. With a `stream` it is asynchronous; without, it
   * waits for the pending work of both. Only pinned memory overlaps with other work.
   */
  copyFrom(source: CudaArray<D> | HostArray<D> | RawArray<D> | PlainValues, options?: StreamOptions): this {
    copyInto(this.#region, regionOf(source) ?? source, optionalQueue(options, "copyFrom"));
    return this;
  }

  /** As `copyFrom`, the other way. It returns `target`. */
  copyTo<Target extends CudaArray<D> | HostArray<D> | RawArray<D>>(
    target: Target,
    options?: StreamOptions,
  ): Target {
    copyOutOf(this.#region, regionOf(target) ?? target, optionalQueue(options, "copyTo"));
    return target;
  }

  /** Writes it as one of NumPy's `.npy` files, which `cuda.load` reads too. A failure leaves the old file. */
  save(path: string | URL): void {
    save(this.#region, path);
  }

  override toString(): string {
    return headline(this.constructor.name, this.#region);
  }

  /** Inside another value, only the headline shows: a list of arrays should not cost a copy of each. */
  override [inspect.custom](depth?: number | null, options?: { depth?: number | null }): string {
    if (this.disposed || depth !== options?.depth) return this.toString();
    return `${this.toString()}\n${firstValues(this.#region)}`;
  }

  #download(): TypedArray {
    return downloadResult(this.#region, "downloaded");
  }

  #viewOver(region: ArrayRegion): this {
    return new (this.constructor as new (region: ArrayRegion, root: object) => this)(region, this.#root);
  }
}

/** An array in device memory, or a view of part of one. */
export class DeviceArray<D extends DType = DType> extends CudaArray<D> {
  /** A view of the same bytes as another dtype, like a pointer cast. The last axis changes its length. */
  override view<E extends DType>(dtype: E): DeviceArray<E> {
    return super.view(dtype);
  }
}

/** An array in page-locked host memory, which copies fast and asynchronously. `.data` is its contents. */
export class PinnedArray<D extends DType = DType> extends CudaArray<D> {
  /** Whether kernels can take it as an argument, and use it in place. */
  get mapped(): boolean {
    return readRegion(this)?.mapped === true;
  }

  /** A view of the same bytes as another dtype, like a pointer cast. The last axis changes its length. */
  override view<E extends DType>(dtype: E): PinnedArray<E> {
    return super.view(dtype) as PinnedArray<E>;
  }
}

/** The memory behind a device or pinned array; undefined for anything else. */
export function regionOf(value: CudaArray): ArrayRegion;
export function regionOf(value: unknown): ArrayRegion | undefined;
export function regionOf(value: unknown): ArrayRegion | undefined {
  return typeof value === "object" && value !== null ? readRegion(value) : undefined;
}

/** The device's address, or the host's for pinned memory that is not mapped. */
export function addressOf({ address, resource, offset, mapped }: ArrayRegion): bigint {
  return mapped || resource.hostAddress === 0n ? address : resource.hostAddress + BigInt(offset);
}

function refuseIndexing(this: CudaArray): undefined {
  const region = regionOf(this as unknown);
  if (!region) return undefined;
  const instead = region.onHost
    ? "index its .data"
    : "read it with toHost(), and write with copyFrom() or fill()";
  throw new TypeError(`${region.describe()} cannot be indexed like a JavaScript array: ${instead}`);
}

function typedArrayOver(region: ArrayRegion, root: object): TypedArray {
  const { resource, registered, offset, layout } = region;
  if (!region.onHost && !resource.traits.includes("managed")) {
    throw new TypeError(
      `${region.describe()} is in device memory, so it has no .data: toHost() gives a copy`,
    );
  }
  if (mayBeLocked(resource)) {
    throw new TypeError(
      `${region.describe()} has no .data on this device, where touching a library's managed memory while any kernel ` +
        "runs would crash the process\n  Use toHost() and copyFrom(), or give the library an array made with { managed: true }.",
    );
  }
  const { Raw } = layout.type;
  const length = layout.byteLength / Raw.BYTES_PER_ELEMENT;
  if (registered) return new Raw(registered.buffer, registered.byteOffset + offset, length);
  return new Raw(bufferOf(resource, root), offset, length);
}
