// One kernel allocates from the device's heap, and a later one reads and frees.
#include <cstdio>

__global__ void build(int **lists) {
  int length = threadIdx.x + 1;
  int *list = lists[threadIdx.x] = (int *)malloc(length * sizeof(int));
  for (int i = 0; list && i < length; i++) list[i] = length;
}

__global__ void consume(int **lists, int *total) {
  int *list = lists[threadIdx.x];
  for (int i = 0; list && i <= threadIdx.x; i++) atomicAdd(total, list[i]);
  free(list);
}

int main() {
  int **d_lists, *d_total, total = 0;
  cudaDeviceSetLimit(cudaLimitMallocHeapSize, 8 << 20);
  cudaMalloc(&d_lists, 8 * sizeof(int *));
  cudaMalloc(&d_total, sizeof total);
  cudaMemset(d_total, 0, sizeof total);
  build<<<1, 8>>>(d_lists);
  consume<<<1, 8>>>(d_lists, d_total);
  cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost);
  cudaFree(d_lists);
  cudaFree(d_total);
  if (total != 204) return 1;
  puts("ok");
}
