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
  // The default stream waits for both of the others, and they for it.
  fill<<<1, 32, 0, a>>>(mid);
  twice<<<1, 32>>>(mid, out);
  fill<<<1, 32, 0, b>>>(mid);
  cudaEvent_t filled;
  cudaEventCreate(&filled);
  cudaEventRecord(filled, b);
  cudaStreamWaitEvent(a, filled);
  twice<<<1, 32, 0, a>>>(mid, out);
  cudaEventRecord(filled, 0);
  cudaMemsetAsync(mid, 0, 16 * sizeof(int), b);
  fill<<<1, 16, 0, a>>>(mid + 16);
  cudaEventDestroy(filled);
  cudaDeviceSynchronize();
  cudaStreamDestroy(a);
  cudaStreamDestroy(b);
  cudaFree(mid);
  cudaFree(out);
  printf("ok\n");
}
