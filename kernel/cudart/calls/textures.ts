import { CU, type ResourceDescriptor, type TextureDescriptor } from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";
import { createSurface, createTexture, SurfaceResource } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Call } from "../call.ts";
import { read, type Struct, writeWord } from "../glue/memory.ts";
import { locate, whatIs } from "../locate.ts";
import { invalid, refuse } from "../refusal.ts";
import { arrayWith, type Texels, texelsAt } from "../work/arrays.ts";
import { resourceWith } from "../work/streams.ts";
import { type Calls, serve } from "./served.ts";

/** Where the fields of `cudaResourceDesc` and `cudaTextureDesc` are. */
const RESOURCE = { pointer: 8, format: 16, size: 40, bytes: 64 };
const TEXTURE = { filter: 12, readMode: 16, border: 24, normalized: 40, seamless: 68, bytes: 72 };

/** The structs that each object was made from. */
const descriptions = new WeakMap<Resource, { resource: Struct; texture?: Struct }>();

function resourceOf(
  call: Call,
  struct: Struct,
): { memory: Resource; descriptor: ResourceDescriptor; texels: Texels } {
  const [resType, address] = [struct.int(0), struct.word(RESOURCE.pointer)];
  if (resType === CU.CU_RESOURCE_TYPE_ARRAY) {
    const { resource, texels } = arrayWith(call, address);
    return { memory: resource, descriptor: { resType, hArray: resource.handle }, texels };
  }
  if (resType !== CU.CU_RESOURCE_TYPE_LINEAR && resType !== CU.CU_RESOURCE_TYPE_PITCH2D)
    invalid("its resource must be an array, linear memory or pitched memory");
  const memory = locate(call.runtime, address);
  if (!memory.resource?.alive) invalid(whatIs(call.runtime, memory, "its memory"));
  const texels = texelsAt(struct, RESOURCE.format);
  const [width, height, pitchInBytes] = struct.words(RESOURCE.size, 3);
  const common = { devPtr: BigInt(address), format: texels.format, numChannels: texels.channels };
  const requireMultiple = (
    value: number,
    what: string,
    attribute: "TEXTURE_ALIGNMENT" | "TEXTURE_PITCH_ALIGNMENT",
  ): void => {
    const step = call.device.attribute(attribute);
    if (value % step !== 0)
      invalid(
        `its ${what} must be a multiple of ${step} bytes, and is ${formatCount(value % step)} past one`,
      );
  };
  requireMultiple(address, "start", "TEXTURE_ALIGNMENT");
  if (resType === CU.CU_RESOURCE_TYPE_LINEAR)
    return { memory: memory.resource, descriptor: { resType, ...common, sizeInBytes: width }, texels };
  requireMultiple(pitchInBytes, "pitch", "TEXTURE_PITCH_ALIGNMENT");
  return { memory: memory.resource, descriptor: { resType, ...common, width, height, pitchInBytes }, texels };
}

function samplingOf(
  struct: Struct,
  { isFloat, description: [bits] }: Texels,
  { resType }: ResourceDescriptor,
): TextureDescriptor {
  const [filterMode, asFraction] = [struct.int(TEXTURE.filter), struct.int(TEXTURE.readMode) !== 0];
  if (asFraction && (isFloat || bits > 16))
    refuse("InvalidNormSetting", "cudaReadModeNormalizedFloat is only for integers of 8 or 16 bits");
  if (
    filterMode === CU.CU_TR_FILTER_MODE_LINEAR &&
    !isFloat &&
    !asFraction &&
    resType !== CU.CU_RESOURCE_TYPE_LINEAR
  )
    refuse(
      "InvalidFilterSetting",
      "integers can be filtered only when they are read with cudaReadModeNormalizedFloat",
    );
  const flags =
    (isFloat || asFraction ? 0 : CU.CU_TRSF_READ_AS_INTEGER) |
    (struct.int(TEXTURE.normalized) ? CU.CU_TRSF_NORMALIZED_COORDINATES : 0) |
    (struct.int(TEXTURE.seamless) ? CU.CU_TRSF_SEAMLESS_CUBEMAP : 0);
  const borderColor = [0, 1, 2, 3].map((channel) => struct.bytes.readFloatLE(TEXTURE.border + 4 * channel));
  return { addressMode: struct.dim3(0), filterMode, flags, borderColor };
}

function isA(noun: "texture" | "surface"): (resource: Resource) => boolean {
  return (resource) => resource instanceof SurfaceResource === (noun === "surface");
}

function objectWith(call: Call, handle: number, noun: "texture" | "surface"): Resource {
  return resourceWith(call, handle, "texture", noun, isA(noun));
}

function destroy(call: Call, handle: number, noun: "texture" | "surface"): void {
  // Programs often free the memory first, which has taken the object with it.
  if (handle === 0 || call.ledger.handles.find(BigInt(handle), isA(noun))?.fate?.cause === "dependency")
    return;
  const object = objectWith(call, handle, noun);
  call.runtime.scheduler.waitForAll([object.context]);
  call.release([object]);
}

function describeAgain(
  call: Call,
  to: number,
  handle: number,
  noun: "texture" | "surface",
  part: "resource" | "texture",
): void {
  (
    descriptions.get(objectWith(call, handle, noun))?.[part] ?? invalid("it was not made by the CUDA runtime")
  ).storeAt(to);
}

export const TEXTURE_CALLS: Calls = {
  cudaCreateTextureObject: serve(
    "out pointer pointer pointer",
    (call, pointer, resourceAt, textureAt, view) => {
      if (view !== 0) refuse("NotSupported", "Warpbook has no resource views");
      const [resource, texture] = [read(resourceAt, RESOURCE.bytes), read(textureAt, TEXTURE.bytes)];
      const { memory, descriptor, texels } = resourceOf(call, resource);
      const made = call.own(
        createTexture(
          call.context,
          memory,
          descriptor,
          samplingOf(texture, texels, descriptor),
          call.resultName(),
        ),
      );
      descriptions.set(made, { resource, texture });
      writeWord(pointer, made.handle);
    },
  ),
  cudaDestroyTextureObject: serve("pointer", (call, handle) => destroy(call, handle, "texture")),
  cudaGetTextureObjectResourceDesc: serve("out pointer", (call, to, handle) =>
    describeAgain(call, to, handle, "texture", "resource"),
  ),
  cudaGetTextureObjectTextureDesc: serve("out pointer", (call, to, handle) =>
    describeAgain(call, to, handle, "texture", "texture"),
  ),

  cudaCreateSurfaceObject: serve("out pointer", (call, pointer, resourceAt) => {
    const resource = read(resourceAt, RESOURCE.bytes);
    if (resource.int(0) !== CU.CU_RESOURCE_TYPE_ARRAY) invalid("a surface can only be over an array");
    const { memory, descriptor } = resourceOf(call, resource);
    const made = call.own(createSurface(call.context, memory, descriptor));
    descriptions.set(made, { resource });
    writeWord(pointer, made.handle);
  }),
  cudaDestroySurfaceObject: serve("pointer", (call, handle) => destroy(call, handle, "surface")),
  cudaGetSurfaceObjectResourceDesc: serve("out pointer", (call, to, handle) =>
    describeAgain(call, to, handle, "surface", "resource"),
  ),
};
