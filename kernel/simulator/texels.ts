import { CU } from "../driver/index.ts";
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

export function linearTexelLimit(profile: DeviceProfile, texelBytes: number): number {
  return profile.linearTextureTexels?.[texelBytes] ?? profile.attributes.MAXIMUM_TEXTURE1D_LINEAR_WIDTH ?? 0;
}
