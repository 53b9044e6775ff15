// expect: crash total
#include <cstdio>

__global__ void count(int *out) { atomicAdd(out, 1); }

int main() {
  int *total;
  cudaMallocManaged(&total, sizeof(int));
  *total = 0;
  count<<<1, 32>>>(total);
  cudaDeviceSynchronize();
  cudaFree(total);
  printf("%d threads\n", *total); // here
}
