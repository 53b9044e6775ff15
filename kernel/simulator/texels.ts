import { type ArrayDescriptor, CU, type ResourceDescriptor } from "../driver/index.ts";
import type { Image } from "./engine/types.ts";
import type { DeviceProfile } from "./profiles/profile.ts";
import { requireValid } from "./refusal.ts";

const FORMATS = new Map<number, [format: Image["format"], bytes: number]>([
  [CU.CU_AD_FORMAT_UNSIGNED_INT8, ["uint8", 1]],
  [CU.CU_AD_FORMAT_UNSIGNED_INT16, ["uint16", 2]],
  [CU.CU_AD_FORMAT_UNSIGNED_INT32, ["uint32", 4]],
  [CU.CU_AD_FORMAT_SIGNED_INT8, ["int8", 1]],
  [CU.CU_AD_FORMAT_SIGNED_INT16, ["int16", 2]],
  [CU.CU_AD_FORMAT_SIGNED_INT32, ["int32", 4]],
  [CU.CU_AD_FORMAT_HALF, ["float16", 2]],
  [CU.CU_AD_FORMAT_FLOAT, ["float32", 4]],
]);

export interface Texel {
  format: Image["format"];
  channels: number;
  bytes: number;
}

export function texelOf(formatCode: number, channels: number): Texel {
  const known = FORMATS.get(formatCode);
  requireValid(known && [1, 2, 4].includes(channels));
  return { format: known[0], channels, bytes: known[1] * channels };
}

/** A CUDA array, or texels in ordinary memory. */
export type ImageDescriptor = ArrayDescriptor | Exclude<ResourceDescriptor, { hArray: bigint }>;

export function imageAt(address: bigint, given: ImageDescriptor): Image {
  if ("Format" in given) {
    const { format, channels, bytes } = texelOf(given.Format, given.NumChannels);
    const { Width: width, Height, Depth } = given;
    return { address, format, channels, width, height: Height || 1, depth: Depth || 1, pitch: width * bytes };
  }
  const { format, channels, bytes } = texelOf(given.format, given.numChannels);
  if (given.resType !== CU.CU_RESOURCE_TYPE_LINEAR) {
    const { width, height, pitchInBytes: pitch } = given;
    return { address, format, channels, width, height, depth: 1, pitch };
  }
  const width = Math.floor(given.sizeInBytes / bytes);
  return { address, format, channels, width, height: 1, depth: 1, pitch: width * bytes };
}

export function linearTexelLimit(profile: DeviceProfile, texelBytes: number): number {
  return profile.linearTextureTexels?.[texelBytes] ?? profile.attributes.MAXIMUM_TEXTURE1D_LINEAR_WIDTH ?? 0;
}
