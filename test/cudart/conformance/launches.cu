// Launch configurations, kernel attributes, occupancy and cooperative launches.
#include "probe.h"
#include <cooperative_groups.h>

struct Mixed {
  char small;
  double wide;
  short pair[2];
};

__global__ void count(int *out) { atomicAdd(out, 1); }
__global__ void __launch_bounds__(64) bounded(int *out) { atomicAdd(out, 1); }
__global__ void nothing() {}
__global__ void shape(int *out) {
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z > 0) return;
  out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
  out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
}
__global__ void arguments(char c, Mixed m, bool b, long long l, float4 v, int *out) {
  out[0] = c, out[1] = m.small + m.wide * m.pair[1], out[2] = b, out[3] = l >> 32, out[4] = v.w;
}
// One thread passes a value to another through the last word of dynamic shared memory.
__global__ void dynamicShared(int *out, int words) {
  extern __shared__ int dynamic[];
  if (threadIdx.x == 1) dynamic[words - 1] = words;
  __syncthreads();
  if (threadIdx.x == 0) *out = dynamic[words - 1];
}
__global__ void staticShared(int *out) {
  __shared__ int tile[1024];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) *out = tile[blockDim.x - 1];
}
__global__ void exchange(int *slots, int base) {
  if (threadIdx.x == 0) slots[blockIdx.x] = base + blockIdx.x;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) slots[2 + blockIdx.x] = slots[1 - blockIdx.x];
}
__global__ void greet(int number) { printf("printed by a kernel: %d %.1f %s\n", number, 0.5, "text"); }

static void rightLaunches(int *out) {
  section("right launches");
  LAUNCH(nothing<<<1, 1>>>());
  LAUNCH(count<<<1, 1024>>>(out));
  LAUNCH(count<<<dim3(2, 1, 2), dim3(1, 1, 64)>>>(out));
  LAUNCH(bounded<<<1, 64>>>(out));
  showDevice("threads", out, 1);
  LAUNCH(shape<<<dim3(3, 2, 1), dim3(4, 1, 2)>>>(out));
  showDevice("shape", out, 6);
  LAUNCH(arguments<<<1, 1>>>(-3, Mixed{1, 2.5, {0, 4}}, true, 7LL << 32, make_float4(1, 2, 3, 4), out));
  showDevice("arguments", out, 5);
  void *args[] = {&out};
  CALL(cudaLaunchKernel((const void *)shape, dim3(1, 2, 3), dim3(2), args, 0, 0));
  showDevice("shape", out, 6);
  CALL(cudaLaunchKernel((const void *)nothing, 1, 1, nullptr, 0, 0));
  void (*chosen)(int *) = shape;
  LAUNCH(chosen<<<2, 5>>>(out));
  showDevice("shape", out, 6);
  cudaLaunchConfig_t config = {dim3(1), dim3(2), 64};
  CALL(cudaLaunchKernelEx(&config, dynamicShared, out, 16));
  showDevice("words of shared memory", out, 1);
  greet<<<1, 1>>>(42);
  CALL(cudaDeviceSynchronize());
}

static void wrongLaunches(int *out) {
  section("wrong launches");
  MUST(cudaMemset(out, 0, 4));
  LAUNCH(count<<<0, 1>>>(out));
  LAUNCH(count<<<1, 0>>>(out));
  LAUNCH(count<<<dim3(1, 0, 1), 1>>>(out));
  LAUNCH(count<<<1, dim3(4, 4, 0)>>>(out));
  LAUNCH(count<<<1, 1025>>>(out));
  LAUNCH(count<<<1, dim3(32, 33)>>>(out));
  LAUNCH(count<<<1, dim3(1, 1, 65)>>>(out));
  LAUNCH(count<<<0x80000000u, 1>>>(out));
  LAUNCH(count<<<dim3(1, 65536), 1>>>(out));
  LAUNCH(count<<<dim3(1, 1, 65536), 1>>>(out));
  LAUNCH(count<<<1, 1, 48 * 1024 + 1>>>(out));
  LAUNCH(count<<<1, 1, 1 << 20>>>(out));
  LAUNCH(staticShared<<<1, 32, 45 * 1024>>>(out));
  LAUNCH(bounded<<<1, 65>>>(out));
  void *args[] = {&out};
  CALL(cudaLaunchKernel((const void *)count, 0, 1, args, 0, 0));
  CALL(cudaLaunchKernel((const void *)count, 1, 2048, args, 0, 0));
  CALL(cudaLaunchKernel((const void *)nullptr, 1, 1, args, 0, 0));
  cudaLaunchConfig_t config = {dim3(1), dim3(2048)};
  report("cudaLaunchKernelEx of 2048 threads", cudaLaunchKernelEx(&config, count, out));
  CALL(cudaDeviceSynchronize());
  showDevice("threads that ran", out, 1);
}

static void attributes(int *out) {
  section("attributes");
  cudaFuncAttributes a = {};
  CALL(cudaFuncGetAttributes(&a, staticShared));
  SHOW(a.sharedSizeBytes);
  SHOW(a.localSizeBytes);
  SHOW(a.maxThreadsPerBlock);
  SHOW(a.maxDynamicSharedSizeBytes);
  SHOW(a.preferredShmemCarveout);
  SHOW(a.ptxVersion);
  SHOW(a.binaryVersion);
  SHOW(a.numRegs > 0);
  CALL(cudaFuncGetAttributes(&a, bounded));
  SHOW(a.maxThreadsPerBlock);
  CALL(cudaFuncGetAttributes(nullptr, count));
  CALL(cudaFuncGetAttributes(&a, (const void *)nullptr));

  const auto LIMIT = cudaFuncAttributeMaxDynamicSharedMemorySize;
  LAUNCH(dynamicShared<<<1, 2, 48 * 1024>>>(out, 12 * 1024));
  showDevice("words of shared memory", out, 1);
  LAUNCH(dynamicShared<<<1, 2, 64 * 1024>>>(out, 16 * 1024));
  CALL(cudaFuncSetAttribute(dynamicShared, LIMIT, 64 * 1024));
  CALL(cudaFuncGetAttributes(&a, dynamicShared));
  SHOW(a.maxDynamicSharedSizeBytes);
  LAUNCH(dynamicShared<<<1, 2, 64 * 1024>>>(out, 16 * 1024));
  showDevice("words of shared memory", out, 1);
  CALL(cudaFuncSetAttribute(dynamicShared, LIMIT, 1024));
  LAUNCH(dynamicShared<<<1, 2, 2048>>>(out, 512));
  CALL(cudaFuncSetAttribute(dynamicShared, LIMIT, 227 * 1024));
  CALL(cudaFuncSetAttribute(dynamicShared, LIMIT, 227 * 1024 + 1));
  CALL(cudaFuncSetAttribute(staticShared, LIMIT, 227 * 1024));
  CALL(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  CALL(cudaFuncGetAttributes(&a, nothing));
  SHOW(a.preferredShmemCarveout);
  CALL(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  CALL(cudaFuncSetAttribute(nothing, cudaFuncAttribute(99), 0));
  CALL(cudaFuncSetCacheConfig(nothing, cudaFuncCachePreferShared));
  CALL(cudaFuncSetCacheConfig(nothing, cudaFuncCache(99)));
}

// These kernels use so few registers that threads, blocks or shared memory set the limit.
static void occupancy(int multiprocessors) {
  section("occupancy");
  int blocks = -1, grid = -1, block = -1;
  for (int threads : {1, 32, 96, 100, 256, 1024}) {
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, threads, 0));
    printf("blocks of %d threads: %d\n", threads, blocks);
  }
  for (int bytes : {1024, 10000, 32 * 1024, 48 * 1024}) {
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 64, bytes));
    printf("blocks with %d shared bytes: %d\n", bytes, blocks);
  }
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, (const void *)staticShared, 64, 16 * 1024));
  SHOW(blocks);
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, count, 128, 0, cudaOccupancyDisableCachingOverride));
  SHOW(blocks);
  if (CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 2048, 0))) SHOW(blocks);
  if (CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 64, 1 << 20))) SHOW(blocks);
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 0, 0));
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, count, 64, 0, BAD_FLAGS));
  CALL(cudaOccupancyMaxPotentialBlockSize(&grid, &block, count));
  SHOW(block);
  SHOW(grid / multiprocessors);
  CALL(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
  SHOW(block);
  SHOW(grid / multiprocessors);
  CALL(cudaOccupancyMaxPotentialBlockSize(&grid, &block, count, 0, 256));
  SHOW(block);
}

static void cooperative(int *out, int multiprocessors) {
  section("cooperative");
  int base = 10, blocks = 0;
  void *args[] = {&out, &base};
  CALL(cudaLaunchCooperativeKernel(exchange, 2, 32, args));
  showDevice("exchanged", out, 4);
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeCooperative;
  attribute.val.cooperative = 1;
  cudaLaunchConfig_t config = {dim3(2), dim3(32), 0, 0, &attribute, 1};
  CALL(cudaLaunchKernelEx(&config, exchange, out, 20));
  showDevice("exchanged", out, 4);
  MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 1024, 0));
  CALL(cudaLaunchCooperativeKernel(count, blocks * multiprocessors + 1, 1024, args));
  CALL(cudaLaunchCooperativeKernel(count, 0, 32, args));
  CALL(cudaLaunchCooperativeKernel(count, 1, 2048, args));
}

int main() {
  int multiprocessors, *out = deviceZeros<int>(8);
  MUST(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  rightLaunches(out);
  wrongLaunches(out);
  attributes(out);
  occupancy(multiprocessors);
  cooperative(out, multiprocessors);
  CALL(cudaFree(out));
}
