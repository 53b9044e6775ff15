import type { CU, DriverCalls } from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";
import { type Attributes, deviceRange, hostRange, pointer, rawCalls } from "../../raw/index.ts";
import { Layout, Region } from "../../runtime/index.ts";
import { DeviceArray, PinnedArray } from "../memory/array.ts";
import { type DType, typeOf } from "../memory/dtypes.ts";
import { readShape, type Shape } from "../memory/shape.ts";

/** A view over memory from a raw allocation: to reach its `.data`, or to pass it to a kernel. */
export function arrayAt<D extends DType>(
  address: bigint,
  dtype: D,
  shape: Shape,
): DeviceArray<D> | PinnedArray<D> {
  const start = pointer(address, "address");
  const layout = new Layout(typeOf(dtype), readShape(shape));
  const onDevice = deviceRange("arrayAt", start, layout.byteLength);
  const resource = onDevice ?? (hostRange("arrayAt", start, layout.byteLength).resource as Resource);
  if (start % BigInt(layout.type.alignment) !== 0n) {
    throw new RangeError(`address must be a multiple of ${layout.type.alignment}, for ${layout.dtype}`);
  }
  const offset = start - (onDevice ? resource.address : resource.hostAddress);
  const more = { offset: Number(offset) };
  const region = new Region(resource, layout, resource.address && resource.address + offset, more);
  return new (region.onHost ? PinnedArray : DeviceArray)<D>(region, resource);
}

export type RawDriver = DriverCalls & typeof CU & Attributes & { arrayAt: typeof arrayAt };

/**
 * The driver API under its C names and constants, for transcribing a bug call by call. A call returns its
 * out-parameters (several as a tuple) and throws on failure. Handles and addresses are bigints. Arguments
 * are checked, and what is made is tracked like any other resource.
 */
export const driver: RawDriver = Object.freeze({ ...rawCalls, arrayAt });
