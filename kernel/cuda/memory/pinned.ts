import type { ContextResource } from "../../ledger/index.ts";
import {
  allocatePinned,
  fillOnHost,
  HOST_FLAGS,
  HOST_TRAITS,
  Layout,
  Region,
  registerBytes,
  registrable,
} from "../../runtime/index.ts";
import { checkOptions, flag, optionalName } from "../../support/validate.ts";
import { PinnedArray } from "./array.ts";
import { formOf, requireLength } from "./convert.ts";
import { type DType, type TypedArray, typeOf, typeOfArray } from "./dtypes.ts";
import { layoutOf, readShape, type Shape } from "./shape.ts";

export interface PinnedOptions {
  /** Lets kernels take it as an argument, and read and write it in place. */
  mapped?: boolean;
  /** Faster for the device to read, and very slow for the host to. */
  writeCombined?: boolean;
  /** Counts as pinned in every context. */
  portable?: boolean;
  name?: string;
}

export interface RegisterOptions<D extends DType = DType> extends Omit<PinnedOptions, "writeCombined"> {
  shape?: Shape;
  /** Another dtype that the typed array can hold as it lies, such as a struct. */
  dtype?: D;
}

function flagsFrom(options: PinnedOptions): number {
  return HOST_TRAITS.reduce(
    (flags, trait) => (flag(options[trait], trait) ? flags | HOST_FLAGS[trait] : flags),
    0,
  );
}

export function makePinned<D extends DType>(
  context: ContextResource,
  dtype: D,
  shape: Shape,
  given?: PinnedOptions,
): PinnedArray<D> {
  const options = checkOptions(given, "pinned", [...HOST_TRAITS, "name"]);
  const layout = layoutOf(dtype, shape);
  const resource = allocatePinned(context, layout, flagsFrom(options), optionalName(options.name));
  const region = new Region(resource, layout, resource.address);
  const array = new PinnedArray<D>(region);
  // A typed array starts as zeros, and the driver hands out used pages.
  fillOnHost(region, Uint8Array.of(0));
  return array;
}

export function makeRegistered<D extends DType>(
  context: ContextResource,
  array: TypedArray,
  given?: RegisterOptions<D>,
): PinnedArray<D> {
  const options = checkOptions(given, "register", ["mapped", "portable", "name", "shape", "dtype"]);
  const registered = registrable(array, "The memory to register");
  const type = options.dtype === undefined ? typeOfArray(array) : typeOf(options.dtype);
  if (formOf(array, type, "The memory to register") !== "raw") {
    throw new TypeError(`Registered memory is never converted, so ${type.name} needs a ${type.Raw.name}`);
  }
  const length = array.byteLength / type.bytes;
  const layout = new Layout(type, readShape(options.shape ?? Math.floor(length)));
  requireLength("The memory to register", length, layout.shape, type);
  const resource = registerBytes(context, registered, layout, flagsFrom(options), optionalName(options.name));
  return new PinnedArray(new Region(resource, layout, resource.address));
}
