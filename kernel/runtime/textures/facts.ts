// How each texture and surface was made, so that it can be made again on another driver.
import {
  type ArrayDescriptor,
  CU,
  type ResourceDescriptor,
  type TextureDescriptor,
} from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";
import { type ImageDescriptor, imageAt } from "../../simulator/index.ts";

export interface TextureFacts {
  /** What holds its texels. */
  memory: Resource;
  image: ImageDescriptor;
  /** If they are in a CUDA array. */
  hArray?: bigint;
  /** Absent for a surface. */
  sampling?: TextureDescriptor;
}

const arrays = new WeakMap<Resource, ArrayDescriptor>();
const textures = new WeakMap<Resource, TextureFacts>();

export function noteCudaArray(array: Resource, descriptor: ArrayDescriptor): Resource {
  arrays.set(array, descriptor);
  return array;
}

export function noteTexture(
  texture: Resource,
  memory: Resource,
  descriptor: ResourceDescriptor,
  sampling?: TextureDescriptor,
): Resource {
  const image = "hArray" in descriptor ? arrays.get(memory) : descriptor;
  const hArray = "hArray" in descriptor ? descriptor.hArray : undefined;
  if (image) textures.set(texture, { memory, image, hArray, sampling });
  return texture;
}

export function textureFacts(resource: Resource): TextureFacts | undefined {
  return textures.get(resource);
}

function arrayBehind(texture: Resource): {
  hArray?: bigint;
  WidthInBytes: number;
  Height: number;
  Depth: number;
} {
  const { image, hArray } = textures.get(texture) as TextureFacts;
  const { pitch, height, depth } = imageAt(0n, image);
  return { hArray, WidthInBytes: pitch, Height: height, Depth: depth };
}

/** The texels of a texture or surface over a CUDA array. */
export function readCudaArray(texture: Resource): Uint8Array {
  const { hArray, ...size } = arrayBehind(texture);
  const dstHost = new Uint8Array(size.WidthInBytes * size.Height * size.Depth);
  texture.ledger.call(texture, "cuMemcpy3D", {
    srcMemoryType: CU.CU_MEMORYTYPE_ARRAY,
    srcArray: hArray,
    dstMemoryType: CU.CU_MEMORYTYPE_HOST,
    dstHost,
    dstPitch: size.WidthInBytes,
    dstHeight: size.Height,
    ...size,
  });
  return dstHost;
}

export function writeCudaArray(texture: Resource, srcHost: Uint8Array): void {
  const { hArray, ...size } = arrayBehind(texture);
  texture.ledger.call(texture, "cuMemcpy3D", {
    srcMemoryType: CU.CU_MEMORYTYPE_HOST,
    srcHost,
    srcPitch: size.WidthInBytes,
    srcHeight: size.Height,
    dstMemoryType: CU.CU_MEMORYTYPE_ARRAY,
    dstArray: hArray,
    ...size,
  });
}
