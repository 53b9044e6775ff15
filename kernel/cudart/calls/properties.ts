import type { DeviceAttributeName } from "../../driver/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { alignUp } from "../../ptx/index.ts";
import { read, Struct } from "../glue/memory.ts";

/** After the name, the UUID and the LUID, which are left empty. */
const TOTAL_MEMORY_AT = 288;
const BYTES: Record<number, number> = { 12: 1032, 13: 1008 };

/**
 * The later fields of `cudaDeviceProp`, as the attributes that they hold. `*` marks a `size_t`, and `12:` a field
 * that CUDA 13 dropped. `X_{A,B}` is `X_A X_B`.
 */
const FIELDS = `
  *MAX_SHARED_MEMORY_PER_BLOCK MAX_REGISTERS_PER_BLOCK WARP_SIZE *MAX_PITCH MAX_THREADS_PER_BLOCK
  MAX_BLOCK_DIM_{X,Y,Z} MAX_GRID_DIM_{X,Y,Z} 12:CLOCK_RATE *TOTAL_CONSTANT_MEMORY COMPUTE_CAPABILITY_{MAJOR,MINOR}
  *TEXTURE_ALIGNMENT *TEXTURE_PITCH_ALIGNMENT 12:GPU_OVERLAP MULTIPROCESSOR_COUNT 12:KERNEL_EXEC_TIMEOUT INTEGRATED
  CAN_MAP_HOST_MEMORY 12:COMPUTE_MODE MAXIMUM_TEXTURE1D_{WIDTH,MIPMAPPED_WIDTH} 12:MAXIMUM_TEXTURE1D_LINEAR_WIDTH
  MAXIMUM_TEXTURE2D_{WIDTH,HEIGHT} MAXIMUM_TEXTURE2D_MIPMAPPED_{WIDTH,HEIGHT}
  MAXIMUM_TEXTURE2D_LINEAR_{WIDTH,HEIGHT,PITCH} MAXIMUM_TEXTURE2D_GATHER_{WIDTH,HEIGHT}
  MAXIMUM_TEXTURE3D_{WIDTH,HEIGHT,DEPTH,WIDTH_ALTERNATE,HEIGHT_ALTERNATE,DEPTH_ALTERNATE} MAXIMUM_TEXTURECUBEMAP_WIDTH
  MAXIMUM_TEXTURE1D_LAYERED_{WIDTH,LAYERS} MAXIMUM_TEXTURE2D_LAYERED_{WIDTH,HEIGHT,LAYERS}
  MAXIMUM_TEXTURECUBEMAP_LAYERED_{WIDTH,LAYERS} MAXIMUM_SURFACE1D_WIDTH MAXIMUM_SURFACE2D_{WIDTH,HEIGHT}
  MAXIMUM_SURFACE3D_{WIDTH,HEIGHT,DEPTH} MAXIMUM_SURFACE1D_LAYERED_{WIDTH,LAYERS}
  MAXIMUM_SURFACE2D_LAYERED_{WIDTH,HEIGHT,LAYERS} MAXIMUM_SURFACECUBEMAP_{WIDTH,LAYERED_WIDTH,LAYERED_LAYERS}
  *SURFACE_ALIGNMENT CONCURRENT_KERNELS ECC_ENABLED PCI_{BUS_ID,DEVICE_ID,DOMAIN_ID} TCC_DRIVER ASYNC_ENGINE_COUNT
  UNIFIED_ADDRESSING 12:MEMORY_CLOCK_RATE GLOBAL_MEMORY_BUS_WIDTH L2_CACHE_SIZE MAX_PERSISTING_L2_CACHE_SIZE
  MAX_THREADS_PER_MULTIPROCESSOR STREAM_PRIORITIES_SUPPORTED GLOBAL_L1_CACHE_SUPPORTED LOCAL_L1_CACHE_SUPPORTED
  *MAX_SHARED_MEMORY_PER_MULTIPROCESSOR MAX_REGISTERS_PER_MULTIPROCESSOR MANAGED_MEMORY MULTI_GPU_{BOARD,BOARD_GROUP_ID}
  HOST_NATIVE_ATOMIC_SUPPORTED 12:SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO PAGEABLE_MEMORY_ACCESS CONCURRENT_MANAGED_ACCESS
  COMPUTE_PREEMPTION_SUPPORTED CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM COOPERATIVE_LAUNCH
  12:COOPERATIVE_MULTI_DEVICE_LAUNCH *MAX_SHARED_MEMORY_PER_BLOCK_OPTIN PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES
  DIRECT_MANAGED_MEM_ACCESS_FROM_HOST MAX_BLOCKS_PER_MULTIPROCESSOR MAX_ACCESS_POLICY_WINDOW_SIZE
  *RESERVED_SHARED_MEMORY_PER_BLOCK HOST_REGISTER_SUPPORTED SPARSE_CUDA_ARRAY_SUPPORTED READ_ONLY_HOST_REGISTER_SUPPORTED
  TIMELINE_SEMAPHORE_INTEROP_SUPPORTED MEMORY_POOLS_SUPPORTED GPU_DIRECT_RDMA_{SUPPORTED,FLUSH_WRITES_OPTIONS,WRITES_ORDERING}
  MEMPOOL_SUPPORTED_HANDLE_TYPES DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED IPC_EVENT_SUPPORTED CLUSTER_LAUNCH
  UNIFIED_FUNCTION_POINTERS NUMA_{CONFIG,ID} MPS_ENABLED HOST_NUMA_ID GPU_PCI_{DEVICE_ID,SUBSYSTEM_ID}
  HOST_NUMA_MULTINODE_IPC_SUPPORTED`;

function layoutFor(toolkit: number): Map<DeviceAttributeName, number> {
  const offsets = new Map<DeviceAttributeName, number>();
  let offset = TOTAL_MEMORY_AT + 8;
  for (const [, mark, stem, endings = ""] of FIELDS.matchAll(/(\*|12:)?([A-Z]\w+)(?:\{(.*?)\})?/g)) {
    const bytes = mark === "*" ? 8 : 4;
    for (const ending of mark === "12:" && toolkit !== 12 ? [] : endings.split(",")) {
      offset = alignUp(offset, bytes);
      offsets.set((stem + ending) as DeviceAttributeName, offset);
      offset += bytes;
    }
  }
  return offsets;
}

/** A `cudaDeviceProp`. Every `size_t` after the first fits its lower half. */
export function propertiesOf(device: DeviceFacts, toolkit: number): Struct {
  const properties = new Struct(BYTES[toolkit]).setWords(TOTAL_MEMORY_AT, device.totalBytes);
  properties.bytes.write(device.name, 0, 255);
  for (const [name, offset] of layoutFor(toolkit)) properties.setInts(offset, device.attribute(name));
  return properties;
}

/** How many of the wishes in the `cudaDeviceProp` at `address` a device meets. A field that is 0 is no wish. */
export function wishesMet(device: DeviceFacts, toolkit: number, address: number): number {
  const wished = read(address, BYTES[toolkit]);
  const met = [...layoutFor(toolkit)].filter(
    ([name, at]) => wished.int(at) > 0 && device.attribute(name) >= wished.int(at),
  );
  return met.length + Number(device.totalBytes >= wished.word(TOTAL_MEMORY_AT));
}
