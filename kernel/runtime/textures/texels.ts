import { CU, CudaError } from "../../driver/index.ts";
import { formatCount } from "../../support/format.ts";
import type { ElementType } from "../memory/layout.ts";
import type { Region } from "../memory/region.ts";

/** The `CU_AD_FORMAT_*` of each type that a channel can have. */
export const TEXEL_FORMATS: Record<string, number | undefined> = {
  uint8: CU.CU_AD_FORMAT_UNSIGNED_INT8,
  uint16: CU.CU_AD_FORMAT_UNSIGNED_INT16,
  uint32: CU.CU_AD_FORMAT_UNSIGNED_INT32,
  int8: CU.CU_AD_FORMAT_SIGNED_INT8,
  int16: CU.CU_AD_FORMAT_SIGNED_INT16,
  int32: CU.CU_AD_FORMAT_SIGNED_INT32,
  float16: CU.CU_AD_FORMAT_HALF,
  float32: CU.CU_AD_FORMAT_FLOAT,
  complex64: CU.CU_AD_FORMAT_FLOAT,
};

/** An array, as a texture sees it. */
export interface Texels<Type extends ElementType = ElementType> {
  region: Region<Type>;
  /** A `CU_AD_FORMAT_*`. */
  format: number;
  channels: number;
  bytes: number;
  /** The array's shape, less its channels. */
  shape: readonly number[];
  count: number;
}

/** The driver would refuse this texture. The lines say why, and what to do. */
export function textureRefusal(...lines: string[]): CudaError {
  return new CudaError("CUDA_ERROR_INVALID_VALUE", "cuTexObjectCreate", lines.join("\n  "));
}

/** Refuses a number of channels that no texel has, and a texture of nothing. */
export function requireTexels(region: Region, channels: number): void {
  if (![1, 2, 4].includes(channels)) {
    throw textureRefusal(
      `A texel has 1, 2 or 4 channels, but ${region.describe()} would give it ${formatCount(channels)}`,
      channels === 3 ? "Pad it to 4; cuda.loadImage does so by default." : "`channels` takes the last axis.",
    );
  }
  if (region.layout.length === 0)
    throw textureRefusal(`A texture cannot be empty, but ${region.describe()} is`);
}
