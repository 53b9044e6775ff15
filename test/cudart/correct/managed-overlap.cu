// While a kernel runs, the host writes another managed array and reads the kernel's input.
#include <cstdio>

__global__ void twice(const int *in, int *out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }

int main() {
  const int n = 64;
  int *in, *fromDevice, *fromHost, wrong = 0;
  cudaMallocManaged(&in, n * sizeof(int));
  cudaMallocManaged(&fromDevice, n * sizeof(int));
  cudaMallocManaged(&fromHost, n * sizeof(int));
  for (int i = 0; i < n; i++) in[i] = i + 1;
  twice<<<1, n>>>(in, fromDevice);
  for (int i = 0; i < n; i++) fromHost[i] = 2 * in[i];
  cudaDeviceSynchronize();
  for (int i = 0; i < n; i++) wrong += fromDevice[i] != fromHost[i];
  cudaFree(in);
  cudaFree(fromDevice);
  cudaFree(fromHost);
  if (wrong) return 1;
  puts("ok");
}
