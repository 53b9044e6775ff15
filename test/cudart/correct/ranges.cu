// A range's end is one past its allocation, where the next allocation often starts.
#include <cstdio>

__global__ void fill(int *begin, int *end, int value) {
  for (int *p = begin + threadIdx.x; p < end; p += blockDim.x) *p = value;
}

// This kernel gets only the end, and works backwards from it.
__global__ void sumBefore(const int *end, int count, int *total) {
  for (int i = 1 + threadIdx.x; i <= count; i += blockDim.x) atomicAdd(total, end[-i]);
}

int main() {
  // 512 bytes, so that the allocations can lie back to back.
  const int n = 128;
  int *d[3], *d_total, total = 0;
  for (int *&values : d) cudaMalloc(&values, n * sizeof(int));
  cudaMalloc(&d_total, sizeof(int));
  cudaMemset(d_total, 0, sizeof(int));
  for (int i = 0; i < 3; i++) fill<<<1, 32>>>(d[i], d[i] + n, i + 1);
  fill<<<1, 32>>>(d[0] + n, d[0] + n, 99);
  for (int *values : d) sumBefore<<<1, 32>>>(values + n, n, d_total);
  cudaMemcpy(&total, d_total, sizeof(int), cudaMemcpyDeviceToHost);
  for (int *values : d) cudaFree(values);
  cudaFree(d_total);
  if (total != 6 * n || cudaGetLastError() != cudaSuccess) return 1;
  puts("ok");
}
