import {
  type ArrayDescriptor,
  CU,
  type ResourceDescriptor,
  type TextureDescriptor,
} from "../../driver/index.ts";
import { addressOf, offsetOf } from "../engine/index.ts";
import { CUBE_FACES } from "../engine/run/cubemap.ts";
import { texelBytes } from "../engine/run/sampling.ts";
import type { AddressMode, Image, Texture } from "../engine/types.ts";
import type { Machine } from "../machine.ts";
import type { Allocation } from "../memory/space.ts";
import type { Limits } from "../profiles/profile.ts";
import { refuse, requireFlags, requireValid } from "../refusal.ts";
import { imageAt, linearTexelLimit, texelOf } from "../texels.ts";
import { release } from "./memory.ts";
import type { Calls } from "./types.ts";

/** By `CU_TR_ADDRESS_MODE_*`. */
const ADDRESS_MODES: readonly AddressMode[] = ["wrap", "clamp", "mirror", "border"];

const ARRAY_FLAGS =
  CU.CUDA_ARRAY3D_LAYERED |
  CU.CUDA_ARRAY3D_SURFACE_LDST |
  CU.CUDA_ARRAY3D_CUBEMAP |
  CU.CUDA_ARRAY3D_TEXTURE_GATHER;

export function textureCalls(machine: Machine): Calls<`cu${"Array" | "TexObject" | "SurfObject"}${string}`> {
  const { arrays, textures, surfaces, space } = machine;
  return {
    cuArray3DCreate(descriptor) {
      const context = machine.current();
      machine.streams.forbidDuringCapture();
      const { Width: width, Height, Depth, Flags = 0 } = descriptor;
      texelOf(descriptor.Format, descriptor.NumChannels);
      requireFlags(Flags, ARRAY_FLAGS);
      const fits = ([widest, highest, deepest]: number[]): boolean =>
        width <= widest && Height <= highest && Depth <= deepest;
      requireValid(width > 0 && largestArrays(context.device.limits, descriptor).some(fits));
      const image = imageAt(0n, descriptor);
      image.address = addressOf(
        space.allocate("array", context, image.pitch * image.height * image.depth).offset,
      );
      return arrays.add(() => ({
        context,
        descriptor: { ...descriptor },
        image,
      }));
    },
    cuArrayDestroy(handle) {
      release(machine, space.find(offsetOf(arrays.get(handle).image.address)) as Allocation);
      arrays.take(handle);
    },
    cuTexObjectCreate(resource, sampling) {
      const context = machine.current();
      const image = imageOf(machine, resource);
      const value = sampled(image, sampling, resource.resType === CU.CU_RESOURCE_TYPE_LINEAR);
      return textures.add(() => ({ context, value }));
    },
    cuTexObjectDestroy(handle) {
      machine.current();
      textures.take(handle, "CUDA_ERROR_INVALID_VALUE");
    },
    cuSurfObjectCreate(resource) {
      const context = machine.current();
      requireValid(resource.resType === CU.CU_RESOURCE_TYPE_ARRAY);
      const { image } = arrays.get(resource.hArray);
      return surfaces.add(() => ({ context, value: image }));
    },
    cuSurfObjectDestroy(handle) {
      machine.current();
      surfaces.take(handle, "CUDA_ERROR_INVALID_VALUE");
    },
  };
}

/** An array must fit within one of these shapes. */
function largestArrays(limits: Limits, { Width, Height, Depth, Flags = 0 }: ArrayDescriptor): number[][] {
  if (Flags & CU.CUDA_ARRAY3D_TEXTURE_GATHER) {
    if (Height === 0 || Flags & (CU.CUDA_ARRAY3D_LAYERED | CU.CUDA_ARRAY3D_CUBEMAP)) return [];
    return [[limits.MAXIMUM_TEXTURE2D_GATHER_WIDTH, limits.MAXIMUM_TEXTURE2D_GATHER_HEIGHT, 0]];
  }
  if (Flags & CU.CUDA_ARRAY3D_CUBEMAP) {
    if (Width !== Height || Depth === 0 || Depth % CUBE_FACES !== 0) return [];
    const [side, layers] =
      Flags & CU.CUDA_ARRAY3D_LAYERED
        ? [limits.MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH, limits.MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS]
        : [limits.MAXIMUM_TEXTURECUBEMAP_WIDTH, 1];
    return [[side, side, layers * CUBE_FACES]];
  }
  if (Flags & CU.CUDA_ARRAY3D_LAYERED) {
    if (Depth === 0) return [];
    if (Height === 0)
      return [[limits.MAXIMUM_TEXTURE1D_LAYERED_WIDTH, 0, limits.MAXIMUM_TEXTURE1D_LAYERED_LAYERS]];
    return [
      [
        limits.MAXIMUM_TEXTURE2D_LAYERED_WIDTH,
        limits.MAXIMUM_TEXTURE2D_LAYERED_HEIGHT,
        limits.MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
      ],
    ];
  }
  if (Height === 0) return [[limits.MAXIMUM_TEXTURE1D_WIDTH, 0, 0]];
  if (Depth === 0) return [[limits.MAXIMUM_TEXTURE2D_WIDTH, limits.MAXIMUM_TEXTURE2D_HEIGHT, 0]];
  return [
    [limits.MAXIMUM_TEXTURE3D_WIDTH, limits.MAXIMUM_TEXTURE3D_HEIGHT, limits.MAXIMUM_TEXTURE3D_DEPTH],
    [
      limits.MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE,
      limits.MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE,
      limits.MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE,
    ],
  ];
}

function imageOf(machine: Machine, resource: ResourceDescriptor): Image {
  if (resource.resType === CU.CU_RESOURCE_TYPE_ARRAY) return machine.arrays.get(resource.hArray).image;
  const { limits } = machine.current().device;
  const image = imageAt(resource.devPtr, resource);
  const { address, width, height, pitch } = image;
  requireValid(address !== 0n && address % BigInt(limits.TEXTURE_ALIGNMENT) === 0n);
  if (resource.resType === CU.CU_RESOURCE_TYPE_LINEAR) {
    requireValid(width <= linearTexelLimit(machine.profile, texelBytes(image)));
    return image;
  }
  requireValid(resource.resType === CU.CU_RESOURCE_TYPE_PITCH2D && width > 0 && height > 0);
  requireValid(
    width <= limits.MAXIMUM_TEXTURE2D_LINEAR_WIDTH && height <= limits.MAXIMUM_TEXTURE2D_LINEAR_HEIGHT,
  );
  requireValid(pitch % limits.TEXTURE_PITCH_ALIGNMENT === 0);
  requireValid(pitch <= limits.MAXIMUM_TEXTURE2D_LINEAR_PITCH);
  return image;
}

export function sampled(image: Image, sampling: TextureDescriptor, linear: boolean): Texture {
  const { addressMode = [], filterMode = 0, flags = 0, borderColor } = sampling;
  const normalizedCoords = (flags & CU.CU_TRSF_NORMALIZED_COORDINATES) !== 0;
  const seamless = (flags & CU.CU_TRSF_SEAMLESS_CUBEMAP) !== 0;
  if (seamless && filterMode === CU.CU_TR_FILTER_MODE_LINEAR)
    refuse("CUDA_ERROR_NOT_SUPPORTED", "The simulator does not support seamless filtering of cube maps.");
  const modeOf = (axis: number): AddressMode => {
    const mode = ADDRESS_MODES[addressMode[axis] ?? 0];
    requireValid(mode);
    // Wrapping and mirroring exist only for normalised coordinates.
    return !seamless && (normalizedCoords || mode === "border") ? mode : "clamp";
  };
  requireValid(filterMode === CU.CU_TR_FILTER_MODE_POINT || filterMode === CU.CU_TR_FILTER_MODE_LINEAR);
  return {
    ...image,
    linear,
    filter: filterMode === CU.CU_TR_FILTER_MODE_LINEAR ? "linear" : "point",
    addressModes: [modeOf(0), modeOf(1), modeOf(2)],
    normalizedCoords,
    readAsFloat: !(flags & CU.CU_TRSF_READ_AS_INTEGER) && /int(8|16)$/.test(image.format),
    borderColor: borderColor && [...borderColor],
  };
}
