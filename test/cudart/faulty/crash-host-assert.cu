// expect: crash -
#include <cassert>

__global__ void count(int *total) { atomicAdd(total, 1); }

int main() {
  int total, *d_total;
  cudaMalloc(&d_total, sizeof(int));
  cudaMemset(d_total, 0, sizeof(int));
  count<<<100 / 32, 32>>>(d_total);
  cudaMemcpy(&total, d_total, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(d_total);
  assert(total == 100); // here
}
