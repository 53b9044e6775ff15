// What cudaDeviceReset takes away, and that the device works afterwards.
#include "probe.h"

__device__ int counter = 5;
__constant__ int step = 2;
__global__ void advance(int *out) { *out = counter += step; }

int main() {
  section("before any other call");
  CALL(cudaDeviceReset());
  CALL(cudaDeviceReset());

  section("in use");
  int *old = deviceZeros<int>(1), *pinned, ten = 10;
  cudaStream_t stream;
  cudaEvent_t event;
  MUST(cudaMallocHost(&pinned, 4));
  MUST(cudaStreamCreate(&stream));
  MUST(cudaEventCreate(&event));
  CALL(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  CALL(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  CALL(cudaMemcpyToSymbol(step, &ten, 4));
  CALL(cudaFuncSetAttribute(advance, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 * 1024));
  LAUNCH(advance<<<1, 1, 0, stream>>>(old));
  showDevice("counter", old, 1);
  SHOW(cudaSetDevice(NO_DEVICE));
  report("cudaDeviceReset() after an error", cudaDeviceReset());

  // Nothing is allocated before these, since a new allocation could take an old address.
  section("old memory");
  cudaPointerAttributes attributes = {};
  CALL(cudaDeviceSynchronize());
  CALL(cudaPointerGetAttributes(&attributes, old));
  SHOW(attributes.type);
  CALL(cudaMemcpy(old, &ten, 4, cudaMemcpyHostToDevice));
  CALL(cudaFree(old));
  CALL(cudaFreeHost(pinned));

  section("settings");
  int device = -1;
  unsigned flags = 99;
  size_t limit = 0;
  cudaFuncAttributes kernel = {};
  CALL(cudaGetDevice(&device));
  SHOW(device);
  CALL(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  CALL(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  SHOW(limit);
  CALL(cudaFuncGetAttributes(&kernel, advance));
  SHOW(kernel.maxDynamicSharedSizeBytes);

  section("in use again");
  int *fresh = deviceZeros<int>(1);
  CALL(cudaStreamCreate(&stream));
  LAUNCH(advance<<<1, 1, 0, stream>>>(fresh));
  showDevice("counter and step start afresh", fresh, 1);
  CALL(cudaDeviceReset());
}
