import type { Analysis } from "./analysis.ts";
import type {
  ArrayDescriptor,
  HostMemory,
  LaunchDescriptor,
  Memcpy2D,
  Memcpy3D,
  ResourceDescriptor,
  TextureDescriptor,
} from "./descriptors.ts";

/**
 * The CUDA driver API under its C names, without version suffixes. A call returns its
 * out-parameters (several as a tuple) and throws `CudaError` on failure. Handles and addresses are
 * bigints, with `0n` for NULL and the default stream; a device is its ordinal; sizes are numbers.
 *
 * Nothing here is kinder than C: numbers are not validated, and a dead handle may crash the process.
 */
export interface DriverCalls {
  cuInit(flags: number): void;
  cuDriverGetVersion(): number;

  cuDeviceGetCount(): number;
  cuDeviceGet(ordinal: number): number;
  cuDeviceGetName(device: number): string;
  cuDeviceTotalMem(device: number): number;
  cuDeviceGetAttribute(attribute: number, device: number): number;
  cuDeviceGetTexture1DLinearMaxWidth(format: number, channels: number, device: number): number;
  cuDeviceCanAccessPeer(device: number, peer: number): boolean;

  cuDevicePrimaryCtxRetain(device: number): bigint;
  cuDevicePrimaryCtxRelease(device: number): void;
  cuDevicePrimaryCtxReset(device: number): void;
  cuDevicePrimaryCtxSetFlags(device: number, flags: number): void;
  cuDevicePrimaryCtxGetState(device: number): [flags: number, active: boolean];

  /** As in C, the new context is pushed on this thread's stack. */
  cuCtxCreate(flags: number, device: number): bigint;
  cuCtxDestroy(context: bigint): void;
  cuCtxPushCurrent(context: bigint): void;
  cuCtxPopCurrent(): bigint;
  cuCtxSetCurrent(context: bigint): void;
  cuCtxGetCurrent(): bigint;
  cuCtxGetDevice(): number;
  cuCtxGetFlags(): number;
  /** Unlike a handle, it is never reused. */
  cuCtxGetId(context: bigint): bigint;
  cuCtxSynchronize(): void;
  cuCtxGetLimit(limit: number): number;
  cuCtxSetLimit(limit: number, value: number): void;
  cuCtxEnablePeerAccess(peer: bigint, flags: number): void;
  cuCtxDisablePeerAccess(peer: bigint): void;

  cuMemGetInfo(): [free: number, total: number];
  cuMemAlloc(bytes: number): bigint;
  cuMemAllocPitch(widthBytes: number, height: number, elementBytes: number): [address: bigint, pitch: number];
  cuMemAllocManaged(bytes: number, flags: number): bigint;
  cuMemFree(address: bigint): void;
  cuMemGetAddressRange(address: bigint): [base: bigint, bytes: number];
  /** Every `CU_POINTER_ATTRIBUTE_*` comes back as a bigint. */
  cuPointerGetAttribute(attribute: number, address: bigint): bigint;

  cuMemAllocHost(bytes: number): bigint;
  cuMemHostAlloc(bytes: number, flags: number): bigint;
  cuMemFreeHost(address: bigint): void;
  /** Keep the array alive while it is registered. The simulator needs the array, not its address. */
  cuMemHostRegister(host: HostMemory, bytes: number, flags: number): void;
  cuMemHostUnregister(host: HostMemory): void;
  cuMemHostGetDevicePointer(host: HostMemory, flags: number): bigint;
  cuMemHostGetFlags(host: HostMemory): number;

  cuMemcpyHtoD(target: bigint, source: HostMemory, bytes: number): void;
  cuMemcpyDtoH(target: HostMemory, source: bigint, bytes: number): void;
  cuMemcpyDtoD(target: bigint, source: bigint, bytes: number): void;
  cuMemcpyPeer(target: bigint, to: bigint, source: bigint, from: bigint, bytes: number): void;
  cuMemcpy2D(copy: Memcpy2D): void;
  /** As `cuMemcpy2D`, for device-to-device pitches that `cuMemAllocPitch` did not choose. */
  cuMemcpy2DUnaligned(copy: Memcpy2D): void;
  cuMemcpy3D(copy: Memcpy3D): void;
  /** From memory that is not pinned, the source is read before the call returns. */
  cuMemcpyHtoDAsync(target: bigint, source: HostMemory, bytes: number, stream: bigint): void;
  /** To memory that is not pinned, this blocks until the stream has done the copy. */
  cuMemcpyDtoHAsync(target: HostMemory, source: bigint, bytes: number, stream: bigint): void;
  cuMemcpyDtoDAsync(target: bigint, source: bigint, bytes: number, stream: bigint): void;
  cuMemcpyPeerAsync(
    target: bigint,
    to: bigint,
    source: bigint,
    from: bigint,
    bytes: number,
    stream: bigint,
  ): void;
  cuMemcpy2DAsync(copy: Memcpy2D, stream: bigint): void;
  cuMemcpy3DAsync(copy: Memcpy3D, stream: bigint): void;

  /** Memsets and device-to-device copies without a stream are queued on the default stream. */
  cuMemsetD8(target: bigint, value: number, count: number): void;
  cuMemsetD16(target: bigint, value: number, count: number): void;
  cuMemsetD32(target: bigint, value: number, count: number): void;
  cuMemsetD8Async(target: bigint, value: number, count: number, stream: bigint): void;
  cuMemsetD16Async(target: bigint, value: number, count: number, stream: bigint): void;
  cuMemsetD32Async(target: bigint, value: number, count: number, stream: bigint): void;
  cuMemsetD2D8Async(
    target: bigint,
    pitch: number,
    value: number,
    width: number,
    height: number,
    stream: bigint,
  ): void;
  cuMemsetD2D16Async(
    target: bigint,
    pitch: number,
    value: number,
    width: number,
    height: number,
    stream: bigint,
  ): void;
  cuMemsetD2D32Async(
    target: bigint,
    pitch: number,
    value: number,
    width: number,
    height: number,
    stream: bigint,
  ): void;

  /** PTX, a cubin or a fatbin; the simulator takes PTX only. A failure carries the JIT's `log`. */
  cuModuleLoadData(image: string | Uint8Array): bigint;
  cuModuleUnload(module: bigint): void;
  cuModuleGetFunction(module: bigint, name: string): bigint;
  cuModuleGetGlobal(module: bigint, name: string): [address: bigint, bytes: number];
  /** Needs CUDA 12.4. A call that the driver lacks fails with `CUDA_ERROR_NOT_SUPPORTED`. */
  cuModuleEnumerateFunctions(module: bigint): bigint[];
  /** Needs CUDA 12.3. */
  cuFuncGetName(fn: bigint): string;
  /** Needs CUDA 12.4. Past the last parameter it fails with `CUDA_ERROR_INVALID_VALUE`. */
  cuFuncGetParamInfo(fn: bigint, index: number): [offset: number, bytes: number];
  cuFuncGetAttribute(attribute: number, fn: bigint): number;
  cuFuncSetAttribute(fn: bigint, attribute: number, value: number): void;
  cuOccupancyMaxActiveBlocksPerMultiprocessor(fn: bigint, blockSize: number, sharedBytes: number): number;
  cuOccupancyMaxPotentialBlockSize(
    fn: bigint,
    sharedBytes: number,
    blockSizeLimit: number,
  ): [minGridSize: number, blockSize: number];

  /**
   * `parameters` holds the arguments at their C offsets and ends with the last one (no padding after
   * it). It is copied before the call returns, so one block can serve every launch.
   */
  cuLaunchKernel(
    fn: bigint,
    gridX: number,
    gridY: number,
    gridZ: number,
    blockX: number,
    blockY: number,
    blockZ: number,
    sharedBytes: number,
    stream: bigint,
    parameters: Uint8Array,
  ): void;
  /** For cooperative and cluster launches. */
  cuLaunchKernelEx(config: LaunchDescriptor, fn: bigint, parameters: Uint8Array): void;

  cuStreamCreate(flags: number): bigint;
  cuStreamDestroy(stream: bigint): void;
  cuStreamGetFlags(stream: bigint): number;
  /** False for `CUDA_ERROR_NOT_READY`. The simulator does a bounded slice of the work here. */
  cuStreamQuery(stream: bigint): boolean;
  cuStreamSynchronize(stream: bigint): void;
  cuStreamWaitEvent(stream: bigint, event: bigint, flags: number): void;

  cuEventCreate(flags: number): bigint;
  cuEventDestroy(event: bigint): void;
  cuEventRecord(event: bigint, stream: bigint): void;
  /** As `cuStreamQuery`. */
  cuEventQuery(event: bigint): boolean;
  cuEventSynchronize(event: bigint): void;
  /** Milliseconds; `NaN` on the simulator. */
  cuEventElapsedTime(start: bigint, end: bigint): number;

  cuStreamBeginCapture(stream: bigint, mode: number): void;
  cuStreamEndCapture(stream: bigint): bigint;
  /** A `CU_STREAM_CAPTURE_STATUS_*`. */
  cuStreamIsCapturing(stream: bigint): number;
  cuGraphInstantiate(graph: bigint, flags: number): bigint;
  cuGraphLaunch(executable: bigint, stream: bigint): void;
  cuGraphExecDestroy(executable: bigint): void;
  cuGraphDestroy(graph: bigint): void;

  cuArray3DCreate(descriptor: ArrayDescriptor): bigint;
  cuArrayDestroy(array: bigint): void;
  cuTexObjectCreate(resource: ResourceDescriptor, texture: TextureDescriptor): bigint;
  cuTexObjectDestroy(texture: bigint): void;
  cuSurfObjectCreate(resource: ResourceDescriptor): bigint;
  cuSurfObjectDestroy(surface: bigint): void;
}

/** Calls that change how fast work runs, and no result. The simulator has only `cuStreamAttachMemAsync`. */
export interface HintCalls {
  /** `device` is -1 for the host. */
  cuMemPrefetchAsync(address: bigint, bytes: number, device: number, stream: bigint): void;
  cuMemAdvise(address: bigint, bytes: number, advice: number, device: number): void;
  /** Without concurrent managed access, it also decides when the host may touch the memory. */
  cuStreamAttachMemAsync(stream: bigint, address: bigint, bytes: number, flags: number): void;
  cuCtxGetStreamPriorityRange(): [least: number, greatest: number];
  cuStreamCreateWithPriority(flags: number, priority: number): bigint;
}

/** A kernel that a simulator has begun and not finished. */
export interface RunningKernel {
  fn: bigint;
  parameters: Uint8Array;
  /** How long it has run, on the simulator's clock. */
  ms: number;
}

/** Copies between a simulator's device memory and typed arrays. */
export interface DeviceBytes {
  read(address: bigint, target: Uint8Array): void;
  write(address: bigint, source: Uint8Array): void;
}

/** Does one slice of its work for each value that it gives. */
export type HostWork = (memory: DeviceBytes) => Iterator<unknown>;

export interface Driver extends DriverCalls, Partial<HintCalls> {
  /** A simulator works only inside queries and blocking calls, so poll it without sleeping. */
  readonly simulated: boolean;
  readonly analysis?: Analysis;
  /** Only a simulator can tell. */
  runningKernels?(): RunningKernel[];
  /** Only a simulator can run JavaScript in a stream's order, where a kernel would run. */
  readonly enqueueOnHost?: (stream: bigint, work: HostWork) => void;
  /** The address of a typed array's first byte. Over a `hostBuffer`, it is the allocation's address. */
  hostAddress(view: ArrayBufferView): bigint;
  /**
   * Pinned or managed memory as an ArrayBuffer, with no copy. Pass it to `detach` before the memory is
   * freed. Throws a RangeError past `MAX_VIEW_BYTES`.
   */
  hostBuffer(address: bigint, bytes: number): ArrayBuffer;
}
