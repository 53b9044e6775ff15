import { CU } from "../../driver/index.ts";
import { describe, type Resource } from "../../ledger/index.ts";
import { TEXEL_FORMATS } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Call } from "../call.ts";
import type { Struct } from "../glue/memory.ts";
import { invalid, refuse } from "../refusal.ts";
import type { InArray } from "./copy.ts";
import { type Box, bytesIn } from "./sides.ts";
import { resourceWith } from "./streams.ts";

/** `cudaChannelFormatKind`, in order. */
const KINDS = ["int", "uint", "float"];

/** A `cudaChannelFormatDesc`, as the driver takes it. */
export interface Texels {
  /** Its five ints. */
  description: number[];
  format: number;
  channels: number;
  bytes: number;
  isFloat: boolean;
}

export interface CudaArray {
  resource: Resource;
  texels: Texels;
  /** Its width, height and depth in texels. An axis that it lacks is 0. */
  extent: number[];
  flags: number;
}

export const arrays: WeakMap<Resource, CudaArray> = new WeakMap();

export function texelsAt(struct: Struct, offset: number): Texels {
  const description = [0, 1, 2, 3, 4].map((field) => struct.int(offset + 4 * field));
  const [bits, kind] = [description[0], KINDS[description[4]]];
  const widths = description.slice(0, 4);
  const channels = widths.filter((width) => width !== 0).length;
  const format = TEXEL_FORMATS[`${kind}${bits}`];
  if (format === undefined || channels === 3 || widths.slice(0, channels).some((width) => width !== bits))
    refuse(
      "InvalidChannelDescriptor",
      `a texel has 1, 2 or 4 channels of one integer or float type, and these have ${widths.join(", ")} bits`,
    );
  return {
    description,
    format,
    channels,
    bytes: (channels * bits) / 8,
    isFloat: format >= CU.CU_AD_FORMAT_HALF,
  };
}

export function arrayWith(call: Call, handle: number): CudaArray {
  return arrays.get(
    resourceWith(call, handle, "cuda-array", "array", (each) => arrays.has(each)),
  ) as CudaArray;
}

/** One side of a copy, which is refused unless the box fits there. `x` counts bytes. */
export function placeIn(
  { resource, texels, extent }: CudaArray,
  x: number,
  y: number,
  z: number,
  box: Box,
): InArray {
  const reached = [x + box.width, y + box.height, z + box.depth];
  const limits = [extent[0] * texels.bytes, extent[1] || 1, extent[2] || 1];
  const axis = bytesIn(box) === 0 ? -1 : reached.findIndex((end, index) => end > limits[index]);
  if (axis >= 0) {
    const unit = ["bytes of a row", "rows", "slices"][axis];
    invalid(
      `it needs ${formatCount(reached[axis])} ${unit}, and ${describe(resource)} has ${formatCount(limits[axis])}`,
    );
  }
  return { array: resource, x, y, z };
}
