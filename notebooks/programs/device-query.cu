// Lists each CUDA device, with the limits that shape a launch.
#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  exit(1);
}

static int attribute(cudaDeviceAttr which, int device) {
  int value;
  check(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

static const char *yesOrNo(int flag) { return flag ? "yes" : "no"; }

static void describe(int device) {
  const size_t KiB = 1024, MiB = 1024 * KiB;
  cudaDeviceProp p;
  size_t freeBytes, totalBytes;
  check(cudaSetDevice(device));
  check(cudaGetDeviceProperties(&p, device));
  check(cudaMemGetInfo(&freeBytes, &totalBytes));

  printf("\nDevice %d: %s\n", device, p.name);
  printf("  Compute capability        %d.%d\n", p.major, p.minor);
  printf("  Multiprocessors           %d at %d MHz\n", p.multiProcessorCount, attribute(cudaDevAttrClockRate, device) / 1000);
  printf("  Global memory             %zu MiB, of which %zu MiB is free\n", totalBytes / MiB, freeBytes / MiB);
  printf("  Memory bus                %d bits at %d MHz\n", p.memoryBusWidth, attribute(cudaDevAttrMemoryClockRate, device) / 1000);
  printf("  L2 cache                  %zu KiB\n", p.l2CacheSize / KiB);
  printf("  Constant memory           %zu KiB\n", p.totalConstMem / KiB);
  printf("  Warp                      %d threads\n", p.warpSize);
  printf("  A block holds             %d threads, %d registers, %zu KiB of shared memory (%zu KiB on request)\n",
         p.maxThreadsPerBlock, p.regsPerBlock, p.sharedMemPerBlock / KiB, p.sharedMemPerBlockOptin / KiB);
  printf("  A multiprocessor holds    %d threads, %d registers, %zu KiB of shared memory, %d blocks\n",
         p.maxThreadsPerMultiProcessor, p.regsPerMultiprocessor, p.sharedMemPerMultiprocessor / KiB,
         p.maxBlocksPerMultiProcessor);
  printf("  Largest block dimensions  %d, %d, %d\n", p.maxThreadsDim[0], p.maxThreadsDim[1], p.maxThreadsDim[2]);
  printf("  Largest grid dimensions   %d, %d, %d\n", p.maxGridSize[0], p.maxGridSize[1], p.maxGridSize[2]);
  printf("  Copy engines              %d\n", p.asyncEngineCount);
  printf("  Managed memory            %s\n", yesOrNo(p.managedMemory));
  printf("  Cooperative launches      %s\n", yesOrNo(p.cooperativeLaunch));
  printf("  Error correction (ECC)    %s\n", yesOrNo(p.ECCEnabled));
}

int main() {
  int count, driver, runtime;
  check(cudaGetDeviceCount(&count));
  check(cudaDriverGetVersion(&driver));
  check(cudaRuntimeGetVersion(&runtime));
  printf("CUDA driver %d.%d, runtime %d.%d, %d %s\n", driver / 1000, driver % 1000 / 10, runtime / 1000,
         runtime % 1000 / 10, count, count == 1 ? "device" : "devices");
  for (int device = 0; device < count; device++) describe(device);
}
