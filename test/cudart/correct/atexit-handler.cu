// An exit handler still launches, copies and frees.
#include <cstdio>
#include <cstdlib>

static int *d_count;

__global__ void count(int *total) { atomicAdd(total, 1); }

static void finish() {
  int total = 0;
  count<<<1, 8>>>(d_count);
  cudaMemcpy(&total, d_count, sizeof total, cudaMemcpyDeviceToHost);
  if (cudaFree(d_count) != cudaSuccess || total != 40) _Exit(1);
  puts("ok");
}

int main() {
  cudaMalloc(&d_count, sizeof(int));
  cudaMemset(d_count, 0, sizeof(int));
  count<<<1, 32>>>(d_count);
  // Registered after the runtime has started, so it runs before the runtime's own handler.
  atexit(finish);
}
