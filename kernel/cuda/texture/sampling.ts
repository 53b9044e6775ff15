import { CU, type TextureDescriptor } from "../../driver/index.ts";
import { type Texels, type TextureLayout, textureRefusal } from "../../runtime/index.ts";
import { flag, keyOf } from "../../support/validate.ts";
import type { TypeInfo } from "../memory/dtypes.ts";

const FILTERS = { point: CU.CU_TR_FILTER_MODE_POINT, linear: CU.CU_TR_FILTER_MODE_LINEAR } as const;
const ADDRESS_MODES = {
  clamp: CU.CU_TR_ADDRESS_MODE_CLAMP,
  wrap: CU.CU_TR_ADDRESS_MODE_WRAP,
  mirror: CU.CU_TR_ADDRESS_MODE_MIRROR,
  border: CU.CU_TR_ADDRESS_MODE_BORDER,
} as const;

export interface Sampling {
  /** "point", the default, takes the nearest texel; "linear" blends its neighbours. */
  filter?: keyof typeof FILTERS;
  /** What lies outside; "clamp" by default. "wrap" and "mirror" need `normalizedCoords`. */
  addressMode?: keyof typeof ADDRESS_MODES;
  /** Coordinates run from 0 to 1. */
  normalizedCoords?: boolean;
  /** Reads 8- and 16-bit integers as floats from 0 (or −1) to 1. */
  readAsFloat?: boolean;
}

export const SAMPLING_OPTIONS = ["filter", "addressMode", "normalizedCoords", "readAsFloat"] as const;

/** The driver ignores some of these combinations without a word, so they are refused here. */
export function describeSampling(
  options: Sampling,
  { region }: Texels<TypeInfo>,
  layout: TextureLayout,
): TextureDescriptor {
  const filter = keyOf(options.filter ?? "point", "filter", FILTERS);
  const mode = keyOf(options.addressMode ?? "clamp", "addressMode", ADDRESS_MODES);
  const normalized = flag(options.normalizedCoords, "normalizedCoords");
  const { category, bytes, name } = region.layout.type;
  const asInteger = !flag(options.readAsFloat, "readAsFloat") && category === "integer";

  const conflicts: [boolean, ...string[]][] = [
    [
      category === "integer" && bytes === 4 && !asInteger,
      `readAsFloat is for 8- and 16-bit integers, not ${name}`,
      "Make the array float32.",
    ],
    [
      filter === "linear" && asInteger,
      `filter: "linear" blends floats, but the texels are ${name}`,
      bytes === 4 ? "Make the array float32." : "Add readAsFloat: true, and read floats in the kernel.",
    ],
    [
      layout === "linear" && (filter === "linear" || normalized),
      `A "linear" texture is read by index, with tex1Dfetch, so it has no ${normalized ? "normalized coordinates" : "filter"}`,
      'Use layout: "array", and read it with tex1D.',
    ],
    [
      (mode === "wrap" || mode === "mirror") && !normalized,
      `addressMode: "${mode}" works only with coordinates from 0 to 1; otherwise the device clamps`,
      "Add normalizedCoords: true.",
    ],
  ];
  for (const [applies, ...lines] of conflicts) if (applies) throw textureRefusal(...lines);

  return {
    addressMode: [ADDRESS_MODES[mode], ADDRESS_MODES[mode], ADDRESS_MODES[mode]],
    filterMode: FILTERS[filter],
    flags:
      (asInteger ? CU.CU_TRSF_READ_AS_INTEGER : 0) | (normalized ? CU.CU_TRSF_NORMALIZED_COORDINATES : 0),
  };
}
