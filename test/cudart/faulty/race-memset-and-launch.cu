// expect: warning mid
#include <cstdio>

__global__ void fill(int *mid) { mid[threadIdx.x] = 21; }
__global__ void twice(const int *mid, int *out) { out[threadIdx.x] = 2 * mid[threadIdx.x]; }

int main() {
  int *mid, *out;
  cudaStream_t a, b;
  cudaStreamCreate(&a);
  cudaStreamCreate(&b);
  cudaMalloc(&mid, 32 * sizeof(int));
  cudaMalloc(&out, 32 * sizeof(int));
  cudaMemsetAsync(mid, 0, 32 * sizeof(int), a); // here
  fill<<<1, 32, 0, b>>>(mid);
  cudaDeviceSynchronize();
  cudaStreamDestroy(a);
  cudaStreamDestroy(b);
  cudaFree(mid);
  cudaFree(out);
}
