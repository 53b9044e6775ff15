// Each chunk's pointer is moved back by the chunk's first index, so it points into some other allocation.
#include <cstdio>

__global__ void number(int *byGlobalIndex, int first) {
  int i = first + threadIdx.x;
  byGlobalIndex[i] = i;
}

int main() {
  const int n = 128;
  int *d_chunk[3], all[3 * n] = {};
  for (int *&chunk : d_chunk) cudaMalloc(&chunk, n * sizeof(int));
  for (int k = 0; k < 3; k++) number<<<1, n>>>(d_chunk[k] - k * n, k * n);
  for (int k = 0; k < 3; k++) cudaMemcpy(all + k * n, d_chunk[k], n * sizeof(int), cudaMemcpyDeviceToHost);
  for (int *chunk : d_chunk) cudaFree(chunk);
  for (int i = 0; i < 3 * n; i++)
    if (all[i] != i) return 1;
  puts("ok");
}
