import type { Resource } from "../../ledger/index.ts";
import {
  createTexture,
  describeTexels,
  TEXTURE_LAYOUTS,
  type Texels,
  type TextureLayout,
  textureOverCopy,
} from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import { checkOptions, oneOf, optionalName, show } from "../../support/validate.ts";
import type { Context } from "../contexts/context.ts";
import { contextOf, Handle, resourceOf } from "../lifetimes/handle.ts";
import { type DeviceArray, regionOf } from "../memory/array.ts";
import type { TypeInfo } from "../memory/dtypes.ts";
import { describeSampling, SAMPLING_OPTIONS, type Sampling } from "./sampling.ts";
import { texelsOf } from "./texels.ts";

export interface TextureOptions extends Sampling {
  /** Takes the last axis as the 1, 2 or 4 channels of a texel: `[height, width, 2]` is float2. */
  channels?: number | boolean;
  /**
   * "linear" (the default for 1-D, read with tex1Dfetch) and "pitch2d" (for pitched arrays) use the
   * array's own memory. "array" (for the rest) takes a copy, which later writes do not reach.
   */
  layout?: TextureLayout;
  name?: string;
}

export let recipeOf: (texture: Texture) => TextureRecipe;

/** A texture object, to pass to a `cudaTextureObject_t` parameter. It holds the array that it reads. */
export class Texture extends Handle {
  readonly layout: TextureLayout;
  /** In texels, slowest axis first. */
  readonly shape: readonly number[];
  readonly channels: number;
  readonly #recipe: TextureRecipe;

  static {
    recipeOf = (texture) => texture.#recipe;
  }

  /** Not for users: a texture comes from `cuda.texture`. */
  constructor(resource: Resource, layout: TextureLayout, recipe: TextureRecipe) {
    super(resource, true);
    this.layout = layout;
    this.shape = Object.freeze([...recipe.texels.shape]);
    this.channels = recipe.texels.channels;
    this.#recipe = recipe;
  }

  /** The context that it belongs to. */
  get context(): Context {
    return contextOf(resourceOf(this).context);
  }

  override toString(): string {
    return `${super.toString()}: ${this.layout}, ${this.shape.map(formatCount).join(" × ")} texels`;
  }
}

/** How a texture was made, so that it can be made again on another driver. */
export interface TextureRecipe {
  texels: Texels<TypeInfo>;
  options: TextureOptions;
  /** The CUDA array that holds the values, for the layout "array". */
  hArray: bigint | undefined;
}

function defaultLayout({ region, shape }: Texels): TextureLayout {
  if (shape.length === 1) return "linear";
  return shape.length === 2 && region.resource.traits.includes("pitched") ? "pitch2d" : "array";
}

/** A texture object over a device array of 8-, 16- or 32-bit integers, float16 or float32. */
export function texture(array: DeviceArray, given?: TextureOptions): Texture {
  const options = checkOptions(given, "texture", [...SAMPLING_OPTIONS, "channels", "layout", "name"]);
  const region = regionOf(array as unknown);
  if (!region || region.onHost)
    throw new TypeError(
      `texture takes a device array, from cuda.toDevice or the like, but got ${show(array)}`,
    );
  region.touch();
  const name = optionalName(options.name);
  const texels = texelsOf(region, options.channels);
  const layout = oneOf(options.layout ?? defaultLayout(texels), "layout", TEXTURE_LAYOUTS);
  const sampling = describeSampling(options, texels, layout);
  const { resource: memory } = region;
  const [resource, hArray] =
    layout === "array"
      ? textureOverCopy(texels, sampling, name)
      : [createTexture(memory.context, memory, describeTexels(texels, layout), sampling, name)];
  const made = new Texture(resource, layout, { texels, options: { ...options, layout }, hArray });
  if (layout === "array") resource.context.defaultQueue.drain();
  return made;
}
