import { CU, type DriverCalls, type ResourceDescriptor, type TextureDescriptor } from "../driver/index.ts";
import { type Resource, releaseOne } from "../ledger/index.ts";
import {
  createCudaArray,
  createSurface,
  createTexture,
  type ElementType,
  Layout,
  Region,
  requireFit,
  requireTexels,
  SurfaceResource,
  session,
  TEXEL_FORMATS,
} from "../runtime/index.ts";
import { countOf } from "../support/shapes.ts";
import { checkOptions, finiteNumber, wholeNumber } from "../support/validate.ts";
import { deviceRange, expose, handleOf, invalidValue, pointer, uint } from "./lookup.ts";

/** Each context numbers its textures and surfaces from 1. */
function destroyObject(call: string, handle: unknown, surface: boolean): void {
  const context = session.context();
  const matches = (resource: Resource): boolean =>
    resource instanceof SurfaceResource === surface && (resource.context === context || !resource.alive);
  releaseOne(handleOf(call, "texture", handle, matches), "driver");
}

function typeOfFormat(call: string, format: unknown): ElementType {
  const name = Object.keys(TEXEL_FORMATS).find((type) => TEXEL_FORMATS[type] === uint(format, "format"));
  if (!name) throw invalidValue(call, `${format} is not a CU_AD_FORMAT_* that Warpbook knows`);
  return { name, bytes: Number(/\d+/.exec(name)) / 8 };
}

const ARRAY_FIELDS = ["Width", "Height", "Depth", "Format", "NumChannels", "Flags"] as const;
const RESOURCE_FIELDS = [
  "resType",
  "hArray",
  "devPtr",
  "format",
  "numChannels",
  "sizeInBytes",
  "width",
  "height",
  "pitchInBytes",
];

/** A checked `CUDA_RESOURCE_DESC`, and the memory that it describes. */
function readResource(call: string, descriptor: unknown): [ResourceDescriptor, Resource] {
  const given = checkOptions(descriptor as Record<string, unknown>, call, RESOURCE_FIELDS);
  const resType = uint(given.resType, "resType");
  if (resType === CU.CU_RESOURCE_TYPE_ARRAY) {
    const array = handleOf(call, "cuda-array", given.hArray);
    return [{ resType, hArray: array.handle }, array];
  }
  const type = typeOfFormat(call, given.format);
  const common = {
    devPtr: pointer(given.devPtr, "devPtr"),
    format: uint(given.format, "format"),
    numChannels: wholeNumber(given.numChannels, "numChannels", 1, 4),
  };
  const { devPtr, format, numChannels } = common;
  const size = (field: string): number => wholeNumber(given[field], field);
  const fit = (layout: Layout, as: "linear" | "pitch2d"): Resource => {
    const memory = deviceRange(call, devPtr, layout.extent - (layout.pitch - layout.rowBytes));
    if (!memory) throw invalidValue(call, "devPtr is not in memory that was allocated here");
    const [region, shape] = [new Region(memory, layout, devPtr), layout.shape.slice(0, -1)];
    requireTexels(region, numChannels);
    const bytes = numChannels * type.bytes;
    requireFit({ region, format, channels: numChannels, bytes, shape, count: countOf(shape) }, as);
    return memory;
  };
  if (resType === CU.CU_RESOURCE_TYPE_LINEAR) {
    const sizeInBytes = size("sizeInBytes");
    const layout = new Layout(type, [Math.floor(sizeInBytes / type.bytes / numChannels), numChannels]);
    return [{ resType, ...common, sizeInBytes }, fit(layout, "linear")];
  }
  if (resType !== CU.CU_RESOURCE_TYPE_PITCH2D)
    throw invalidValue(call, `${resType} is not a CU_RESOURCE_TYPE_* that Warpbook knows`);
  const [width, height, pitchInBytes] = [size("width"), size("height"), size("pitchInBytes")];
  const layout = new Layout(type, [height, width, numChannels], {
    rowBytes: width * numChannels * type.bytes,
    pitch: pitchInBytes,
  });
  return [{ resType, ...common, width, height, pitchInBytes }, fit(layout, "pitch2d")];
}

function readSampling(descriptor: TextureDescriptor | undefined): TextureDescriptor {
  const given = checkOptions(descriptor, "cuTexObjectCreate", [
    "addressMode",
    "filterMode",
    "flags",
    "borderColor",
  ]);
  const modes = Array.from(given.addressMode ?? [], (mode) => wholeNumber(mode, "addressMode", 0, 3));
  return {
    addressMode: modes.slice(0, 3),
    filterMode: wholeNumber(given.filterMode ?? 0, "filterMode", 0, 1),
    flags: uint(given.flags ?? 0, "flags"),
    borderColor: Array.from(given.borderColor ?? [], (part) => finiteNumber(part, "borderColor")).slice(0, 4),
  };
}

export const textureCalls = {
  cuArray3DCreate(descriptor) {
    const given = checkOptions(descriptor, "cuArray3DCreate", ARRAY_FIELDS);
    const [Width, Height, Depth, Format, NumChannels, Flags] = ARRAY_FIELDS.map((field) =>
      uint(given[field] ?? 0, field),
    );
    const texelBytes = NumChannels * typeOfFormat("cuArray3DCreate", Format).bytes;
    return expose(
      createCudaArray(session.context(), { Width, Height, Depth, Format, NumChannels, Flags }, texelBytes),
    );
  },
  cuArrayDestroy: (array) => releaseOne(handleOf("cuArrayDestroy", "cuda-array", array), "driver"),
  cuTexObjectCreate(resource, sampling) {
    const [descriptor, memory] = readResource("cuTexObjectCreate", resource);
    return expose(createTexture(session.context(), memory, descriptor, readSampling(sampling)));
  },
  cuTexObjectDestroy: (texture) => destroyObject("cuTexObjectDestroy", texture, false),
  cuSurfObjectCreate(resource) {
    const [descriptor, memory] = readResource("cuSurfObjectCreate", resource);
    return expose(createSurface(session.context(), memory, descriptor));
  },
  cuSurfObjectDestroy: (surface) => destroyObject("cuSurfObjectDestroy", surface, true),
} satisfies Partial<DriverCalls>;
