import { requireTexels, TEXEL_FORMATS, type Texels } from "../../runtime/index.ts";
import { show } from "../../support/validate.ts";
import type { ArrayRegion, TypeInfo } from "../memory/dtypes.ts";

export function texelsOf(region: ArrayRegion, channelsOption: unknown): Texels<TypeInfo> {
  const { type, shape, length } = region.layout;
  const format = TEXEL_FORMATS[type.name];
  if (format === undefined) {
    throw new TypeError(
      `A texture holds ${Object.keys(TEXEL_FORMATS).join(", ")}, not ${type.name}; view(dtype) casts an array`,
    );
  }
  const taken = channelsTaken(region, channelsOption);
  const channels = taken * (type.category === "complex" ? 2 : 1);
  requireTexels(region, channels);
  const takesAxis =
    channelsOption !== undefined && channelsOption !== false && shape.length > 1 && shape.at(-1) === taken;
  const texelShape = takesAxis ? shape.slice(0, -1) : shape.length <= 1 ? [length / taken] : shape;
  return { region, format, channels, bytes: taken * type.bytes, shape: texelShape, count: length / taken };
}

/** How many elements make a texel. */
function channelsTaken(region: ArrayRegion, option: unknown): number {
  const { shape, length } = region.layout;
  const last = shape.at(-1) ?? 1;
  if (option === undefined || option === false || option === 1) return 1;
  if (option === true) return last;
  if (typeof option !== "number" || !Number.isInteger(option) || option < 1) {
    throw new TypeError(`channels must be 1, 2, 4 or true, but is ${show(option)}`);
  }
  if (option === last || (shape.length === 1 && length % option === 0)) return option;
  throw new RangeError(
    `channels is ${option}, and takes the last axis, but that of [${shape.join(", ")}] is ${last}`,
  );
}
