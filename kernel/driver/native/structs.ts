import type { HostMemory, LaunchDescriptor, ResourceDescriptor } from "../descriptors.ts";
import { addressOf } from "../views.ts";

type FieldType = "u32" | "u64" | "f32";
type Scalar = number | HostMemory;

export interface StructLayout {
  bytes: number;
  /** By C member path. A field that is given a list is an array. */
  fields: Record<string, readonly [offset: number, type: FieldType]>;
}

/** The members that we set, on 64-bit Linux. A test holds every offset to cuda.h. */
export const STRUCTS = {
  CUDA_MEMCPY2D: {
    bytes: 128,
    fields: {
      srcXInBytes: [0, "u64"],
      srcY: [8, "u64"],
      srcMemoryType: [16, "u32"],
      srcHost: [24, "u64"],
      srcDevice: [32, "u64"],
      srcArray: [40, "u64"],
      srcPitch: [48, "u64"],
      dstXInBytes: [56, "u64"],
      dstY: [64, "u64"],
      dstMemoryType: [72, "u32"],
      dstHost: [80, "u64"],
      dstDevice: [88, "u64"],
      dstArray: [96, "u64"],
      dstPitch: [104, "u64"],
      WidthInBytes: [112, "u64"],
      Height: [120, "u64"],
    },
  },
  CUDA_MEMCPY3D: {
    bytes: 200,
    fields: {
      srcXInBytes: [0, "u64"],
      srcY: [8, "u64"],
      srcZ: [16, "u64"],
      srcMemoryType: [32, "u32"],
      srcHost: [40, "u64"],
      srcDevice: [48, "u64"],
      srcArray: [56, "u64"],
      srcPitch: [72, "u64"],
      srcHeight: [80, "u64"],
      dstXInBytes: [88, "u64"],
      dstY: [96, "u64"],
      dstZ: [104, "u64"],
      dstMemoryType: [120, "u32"],
      dstHost: [128, "u64"],
      dstDevice: [136, "u64"],
      dstArray: [144, "u64"],
      dstPitch: [160, "u64"],
      dstHeight: [168, "u64"],
      WidthInBytes: [176, "u64"],
      Height: [184, "u64"],
      Depth: [192, "u64"],
    },
  },
  CUDA_ARRAY3D_DESCRIPTOR: {
    bytes: 40,
    fields: {
      Width: [0, "u64"],
      Height: [8, "u64"],
      Depth: [16, "u64"],
      Format: [24, "u32"],
      NumChannels: [28, "u32"],
      Flags: [32, "u32"],
    },
  },
  CUDA_RESOURCE_DESC: {
    bytes: 144,
    fields: {
      resType: [0, "u32"],
      "res.array.hArray": [8, "u64"],
      "res.linear.devPtr": [8, "u64"],
      "res.linear.format": [16, "u32"],
      "res.linear.numChannels": [20, "u32"],
      "res.linear.sizeInBytes": [24, "u64"],
      "res.pitch2D.devPtr": [8, "u64"],
      "res.pitch2D.format": [16, "u32"],
      "res.pitch2D.numChannels": [20, "u32"],
      "res.pitch2D.width": [24, "u64"],
      "res.pitch2D.height": [32, "u64"],
      "res.pitch2D.pitchInBytes": [40, "u64"],
    },
  },
  CUDA_TEXTURE_DESC: {
    bytes: 104,
    fields: {
      addressMode: [0, "u32"],
      filterMode: [12, "u32"],
      flags: [16, "u32"],
      borderColor: [40, "f32"],
    },
  },
  CUlaunchAttribute: {
    bytes: 72,
    fields: { id: [0, "u32"], "value.cooperative": [8, "u32"], "value.clusterDim.x": [8, "u32"] },
  },
  CUlaunchConfig: {
    bytes: 56,
    fields: {
      gridDimX: [0, "u32"],
      blockDimX: [12, "u32"],
      sharedMemBytes: [24, "u32"],
      hStream: [32, "u64"],
      attrs: [40, "u64"],
      numAttrs: [48, "u32"],
    },
  },
} as const satisfies Record<string, StructLayout>;

const CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2;
const CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4;

const WRITERS: Record<FieldType, (view: DataView, offset: number, index: number, value: Scalar) => void> = {
  u32: (view, offset, index, value) => view.setUint32(offset + 4 * index, Number(value), true),
  f32: (view, offset, index, value) => view.setFloat32(offset + 4 * index, Number(value), true),
  u64: (view, offset, index, value) =>
    view.setBigUint64(offset + 8 * index, typeof value === "object" ? addressOf(value) : BigInt(value), true),
};

/** A zeroed struct with the given members set. A member's last name is its key in `values`. */
export function encode(layout: StructLayout, values: object, union = ""): Uint8Array {
  const view = new DataView(new ArrayBuffer(layout.bytes));
  for (const [key, value] of Object.entries(values) as [string, Scalar | Scalar[] | undefined][]) {
    const field = layout.fields[key] ?? layout.fields[union + key];
    if (field === undefined || value === undefined) continue;
    const [offset, type] = field;
    for (const [index, item] of (Array.isArray(value) ? value : [value]).entries()) {
      WRITERS[type](view, offset, index, item);
    }
  }
  return new Uint8Array(view.buffer);
}

const RESOURCE_UNIONS = { 0: "res.array.", 2: "res.linear.", 3: "res.pitch2D." };

export function encodeResource(resource: ResourceDescriptor): Uint8Array {
  return encode(STRUCTS.CUDA_RESOURCE_DESC, resource, RESOURCE_UNIONS[resource.resType]);
}

/** The config, followed in the same buffer by the attributes that it points to, so both live as long. */
export function encodeLaunch(launch: LaunchDescriptor): Uint8Array {
  const { CUlaunchConfig: config, CUlaunchAttribute: attribute } = STRUCTS;
  const attributes: object[] = [];
  if (launch.cooperative) attributes.push({ id: CU_LAUNCH_ATTRIBUTE_COOPERATIVE, "value.cooperative": 1 });
  if (launch.cluster) {
    attributes.push({ id: CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, "value.clusterDim.x": launch.cluster });
  }
  const bytes = new Uint8Array(new ArrayBuffer(config.bytes + attributes.length * attribute.bytes));
  const attrs = attributes.length > 0 ? bytes.subarray(config.bytes) : 0n;
  const { grid: gridDimX, block: blockDimX, sharedMemBytes, hStream } = launch;
  bytes.set(
    encode(config, { gridDimX, blockDimX, sharedMemBytes, hStream, attrs, numAttrs: attributes.length }),
  );
  for (const [index, values] of attributes.entries()) {
    bytes.set(encode(attribute, values), config.bytes + index * attribute.bytes);
  }
  return bytes;
}
