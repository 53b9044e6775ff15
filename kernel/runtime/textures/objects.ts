import {
  type ArrayDescriptor,
  CU,
  type ResourceDescriptor,
  type TextureDescriptor,
} from "../../driver/index.ts";
import { type ContextResource, Resource, releaseOne } from "../../ledger/index.ts";
import { beginSynchronous } from "../copies/pending.ts";
import { makingRoom } from "../memory/device.ts";
import { checkCeiling } from "../memory/limit.ts";
import { noteCudaArray, noteTexture } from "./facts.ts";
import { requireFit, rowPitchOf } from "./layouts.ts";
import type { Texels } from "./texels.ts";

/** The ledger counts a surface as a texture, but the driver numbers the two apart. */
export class SurfaceResource extends Resource {}

function destroyTexture(texture: Resource): void {
  texture.ledger.call(texture, "cuTexObjectDestroy", texture.handle);
}

/** `memory` is what `descriptor` points into, and outlives the texture. */
export function createTexture(
  context: ContextResource,
  memory: Resource,
  descriptor: ResourceDescriptor,
  sampling: TextureDescriptor,
  name?: string,
): Resource {
  const made = context.acquire(
    { kind: "texture", name, needs: [memory], destroy: destroyTexture },
    (texture) => context.ledger.call(texture, "cuTexObjectCreate", descriptor, sampling),
  );
  return noteTexture(made, memory, descriptor, sampling);
}

export function createSurface(
  context: ContextResource,
  memory: Resource,
  descriptor: ResourceDescriptor,
): Resource {
  const { ledger } = context;
  const destroy = (surface: Resource): void => ledger.call(surface, "cuSurfObjectDestroy", surface.handle);
  const made = ledger.enter(
    new SurfaceResource(ledger, context, { kind: "texture", needs: [memory], destroy }),
    (surface) => ledger.call(surface, "cuSurfObjectCreate", descriptor),
  );
  return noteTexture(made, memory, descriptor);
}

export function createCudaArray(
  context: ContextResource,
  descriptor: ArrayDescriptor,
  texelBytes: number,
  name?: string,
): Resource {
  const { ledger } = context;
  const bytes = descriptor.Width * (descriptor.Height || 1) * (descriptor.Depth || 1) * texelBytes;
  const destroy = (array: Resource): void => ledger.call(array, "cuArrayDestroy", array.handle);
  const create = (array: Resource): bigint => {
    checkCeiling(array, "cuArray3DCreate");
    return ledger.call(array, "cuArray3DCreate", descriptor);
  };
  const made = makingRoom(context, () =>
    context.acquire({ kind: "cuda-array", name, bytes, destroy }, create),
  );
  return noteCudaArray(made, descriptor);
}

/** Texels where they lie, as the driver takes them. Those that do not fit the layout are refused. */
export function describeTexels(texels: Texels, layout: "linear" | "pitch2d"): ResourceDescriptor {
  requireFit(texels, layout);
  const {
    region,
    format,
    channels: numChannels,
    shape: [height, width],
  } = texels;
  const common = { devPtr: region.address, format, numChannels };
  if (layout === "linear")
    return { resType: CU.CU_RESOURCE_TYPE_LINEAR, ...common, sizeInBytes: region.layout.byteLength };
  return {
    resType: CU.CU_RESOURCE_TYPE_PITCH2D,
    ...common,
    width,
    height,
    pitchInBytes: rowPitchOf(texels) as number,
  };
}

/** A texture over a CUDA array of its own, into which the texels are being copied. */
export function textureOverCopy(
  texels: Texels,
  sampling: TextureDescriptor,
  name: string | undefined,
): [texture: Resource, hArray: bigint] {
  requireFit(texels, "array");
  const { region, format: Format, channels: NumChannels } = texels;
  const { context, ledger } = region.resource;
  const [Width, Height = 0, Depth = 0] = texels.shape.toReversed();
  beginSynchronous(context, "Copying into a texture", [region.resource]);
  let hArray = 0n;
  const destroy = (texture: Resource): void => {
    try {
      if (texture.handle !== 0n) destroyTexture(texture);
    } finally {
      ledger.call(texture, "cuArrayDestroy", hArray);
    }
  };
  const create = (texture: Resource): bigint => {
    checkCeiling(texture, "cuArray3DCreate");
    hArray = ledger.call(texture, "cuArray3DCreate", { Width, Height, Depth, Format, NumChannels });
    try {
      return ledger.call(
        texture,
        "cuTexObjectCreate",
        { resType: CU.CU_RESOURCE_TYPE_ARRAY, hArray },
        sampling,
      );
    } catch (error) {
      destroy(texture);
      throw error;
    }
  };
  const bytes = region.layout.byteLength;
  const texture = makingRoom(context, () =>
    context.acquire({ kind: "texture", name, bytes, destroy }, create),
  );
  noteCudaArray(texture, { Width, Height, Depth, Format, NumChannels });
  noteTexture(texture, texture, { resType: CU.CU_RESOURCE_TYPE_ARRAY, hArray }, sampling);
  const copy = {
    srcMemoryType: CU.CU_MEMORYTYPE_DEVICE,
    srcDevice: region.address,
    srcPitch: rowPitchOf(texels),
    srcHeight: Height || 1,
    dstMemoryType: CU.CU_MEMORYTYPE_ARRAY,
    dstArray: hArray,
    WidthInBytes: Width * texels.bytes,
    Height: Height || 1,
    Depth: Depth || 1,
  };
  const queue = context.defaultQueue;
  try {
    region.use(queue);
    queue.submit({ kind: "copy", label: "copy", target: texture, bytes }, (stream) =>
      ledger.call(queue, "cuMemcpy3DAsync", copy, stream),
    );
  } catch (error) {
    releaseOne(texture, "dispose");
    throw error;
  }
  return [texture, hArray];
}
