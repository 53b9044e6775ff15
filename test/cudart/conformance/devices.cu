// Choosing and describing a device; its flags, limits and peers. Assumes one device.
#include "probe.h"
#include <cuda_profiler_api.h>

static void choosing() {
  section("choosing");
  int count = -1, device = -1, version = -1;
  CALL(cudaGetDeviceCount(&count));
  SHOW(count);
  CALL(cudaGetDeviceCount(nullptr));
  CALL(cudaGetDevice(&device));
  SHOW(device);
  CALL(cudaGetDevice(nullptr));
  CALL(cudaSetDevice(0));
  CALL(cudaSetDevice(count));
  CALL(cudaSetDevice(-1));
  CALL(cudaGetDevice(&device));
  SHOW(device);
  CALL(cudaInitDevice(0, 0, 0));
  CALL(cudaInitDevice(NO_DEVICE, 0, 0));
  CALL(cudaDeviceSynchronize());

  cudaDeviceProp wanted = {};
  wanted.major = 7;
  device = -1;
  CALL(cudaChooseDevice(&device, &wanted));
  SHOW(device);
  wanted.major = 99;
  device = -1;
  CALL(cudaChooseDevice(&device, &wanted));
  show("the nearest to an impossible wish", device);
  CALL(cudaChooseDevice(nullptr, &wanted));
  CALL(cudaChooseDevice(&device, nullptr));

  CALL(cudaRuntimeGetVersion(&version));
  SHOW(version / 1000 == CUDART_VERSION / 1000);
  CALL(cudaDriverGetVersion(&version));
  SHOW(version >= 12000);
  CALL(cudaRuntimeGetVersion(nullptr));
  CALL(cudaDriverGetVersion(nullptr));
}

static long long attribute(cudaDeviceAttr which) {
  int value = -1;
  MUST(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

// A field of the properties, and beside it the attribute that says the same.
#define BOTH(field, name)                                                                                    \
  do {                                                                                                       \
    long long pair[] = {(long long)p.field, attribute(cudaDevAttr##name)};                                   \
    showArray(#field " and " #name, pair, 2);                                                                \
  } while (0)

static void describing() {
  section("describing");
  cudaDeviceProp p;
  memset(&p, 0xff, sizeof p);
  CALL(cudaGetDeviceProperties(&p, 0));
  BOTH(major, ComputeCapabilityMajor);
  BOTH(minor, ComputeCapabilityMinor);
  BOTH(warpSize, WarpSize);
  BOTH(maxThreadsPerBlock, MaxThreadsPerBlock);
  BOTH(maxThreadsDim[0], MaxBlockDimX);
  BOTH(maxThreadsDim[1], MaxBlockDimY);
  BOTH(maxThreadsDim[2], MaxBlockDimZ);
  BOTH(maxGridSize[0], MaxGridDimX);
  BOTH(maxGridSize[1], MaxGridDimY);
  BOTH(maxGridSize[2], MaxGridDimZ);
  BOTH(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  BOTH(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  BOTH(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  BOTH(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
  BOTH(totalConstMem, TotalConstantMemory);
  BOTH(regsPerBlock, MaxRegistersPerBlock);
  BOTH(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
  BOTH(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  BOTH(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  BOTH(memPitch, MaxPitch);
  BOTH(textureAlignment, TextureAlignment);
  BOTH(texturePitchAlignment, TexturePitchAlignment);
  BOTH(surfaceAlignment, SurfaceAlignment);
  BOTH(maxTexture1D, MaxTexture1DWidth);
  BOTH(maxTexture2D[0], MaxTexture2DWidth);
  BOTH(maxTexture2D[1], MaxTexture2DHeight);
  BOTH(maxTexture3D[2], MaxTexture3DDepth);
  BOTH(maxTexture2DLayered[2], MaxTexture2DLayeredLayers);
  BOTH(maxTextureCubemap, MaxTextureCubemapWidth);
  BOTH(maxSurface2D[0], MaxSurface2DWidth);
  BOTH(integrated, Integrated);
  BOTH(canMapHostMemory, CanMapHostMemory);
  BOTH(unifiedAddressing, UnifiedAddressing);
  BOTH(managedMemory, ManagedMemory);
  BOTH(concurrentManagedAccess, ConcurrentManagedAccess);
  BOTH(concurrentKernels, ConcurrentKernels);
  BOTH(streamPrioritiesSupported, StreamPrioritiesSupported);
  BOTH(cooperativeLaunch, CooperativeLaunch);
  BOTH(memoryPoolsSupported, MemoryPoolsSupported);
  SHOW(attribute(cudaDevAttrComputeMode));
  SHOW(p.multiProcessorCount > 0);
  SHOW(p.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
  SHOW(p.l2CacheSize == attribute(cudaDevAttrL2CacheSize));
  SHOW(p.memoryBusWidth == attribute(cudaDevAttrGlobalMemoryBusWidth));
  SHOW(p.asyncEngineCount == attribute(cudaDevAttrAsyncEngineCount));
  SHOW(p.name[0] != 0 && memchr(p.name, 0, sizeof p.name) != nullptr);

  size_t available = 0, total = 0;
  CALL(cudaMemGetInfo(&available, &total));
  SHOW(available > 0 && available <= total);
  SHOW(total == p.totalGlobalMem);

  int value;
  CALL(cudaGetDeviceProperties(&p, NO_DEVICE));
  CALL(cudaGetDeviceProperties(&p, -1));
  CALL(cudaGetDeviceProperties(nullptr, 0));
  CALL(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, NO_DEVICE));
  CALL(cudaDeviceGetAttribute(&value, cudaDeviceAttr(0), 0));
  CALL(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
  CALL(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
}

static void settings() {
  section("flags");
  unsigned flags = 99;
  CALL(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  CALL(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  CALL(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  CALL(cudaSetDeviceFlags(cudaDeviceMapHost));
  CALL(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  CALL(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield));
  CALL(cudaSetDeviceFlags(BAD_FLAGS));

  section("limits");
  size_t limit = 0;
  CALL(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
  SHOW(limit);
  CALL(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  CALL(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
  SHOW(limit);
  CALL(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  SHOW(limit);
  CALL(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  CALL(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  SHOW(limit);
  CALL(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 << 20));
  CALL(cudaDeviceGetLimit(&limit, cudaLimitPrintfFifoSize));
  SHOW(limit >= 16 << 20);
  CALL(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 0));
  CALL(cudaCtxResetPersistingL2Cache());
  CALL(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 30));
  CALL(cudaDeviceSetLimit(cudaLimit(99), 1));
  CALL(cudaDeviceGetLimit(&limit, cudaLimit(99)));
  CALL(cudaDeviceGetLimit(nullptr, cudaLimitStackSize));

  section("cache preference");
  cudaFuncCache cache = cudaFuncCachePreferEqual;
  CALL(cudaDeviceGetCacheConfig(&cache));
  SHOW(cache);
  CALL(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
  CALL(cudaDeviceGetCacheConfig(&cache));
  SHOW(cache);
  CALL(cudaDeviceSetCacheConfig(cudaFuncCache(99)));
}

static void peers() {
  section("peers");
  int can = -1;
  CALL(cudaDeviceCanAccessPeer(&can, 0, 0));
  SHOW(can);
  CALL(cudaDeviceCanAccessPeer(&can, 0, NO_DEVICE));
  CALL(cudaDeviceCanAccessPeer(&can, NO_DEVICE, 0));
  CALL(cudaDeviceEnablePeerAccess(0, 0));
  CALL(cudaDeviceEnablePeerAccess(NO_DEVICE, 0));
  CALL(cudaDeviceDisablePeerAccess(0));
  CALL(cudaDeviceDisablePeerAccess(NO_DEVICE));
}

int main() {
  choosing();
  describing();
  settings();
  peers();
  section("profiler");
  CALL(cudaProfilerStart());
  CALL(cudaProfilerStop());
}
