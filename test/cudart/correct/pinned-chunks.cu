// Streams share one pinned array by offset. The host fills and reads chunks while others are under way.
#include <cstdio>

__global__ void negate(int *x) { x[threadIdx.x] = -x[threadIdx.x]; }

int main() {
  const int chunks = 3, n = 32, bytes = n * sizeof(int);
  int *h_x, *d_x, wrong = 0;
  cudaStream_t streams[chunks];
  cudaMallocHost(&h_x, chunks * bytes);
  cudaMalloc(&d_x, chunks * bytes);
  for (int k = 0; k < chunks; k++) {
    cudaStreamCreate(&streams[k]);
    for (int i = k * n; i < (k + 1) * n; i++) h_x[i] = i;
    cudaMemcpyAsync(d_x + k * n, h_x + k * n, bytes, cudaMemcpyHostToDevice, streams[k]);
    negate<<<1, n, 0, streams[k]>>>(d_x + k * n);
    cudaMemcpyAsync(h_x + k * n, d_x + k * n, bytes, cudaMemcpyDeviceToHost, streams[k]);
  }
  for (int k = 0; k < chunks; k++) {
    cudaStreamSynchronize(streams[k]);
    for (int i = k * n; i < (k + 1) * n; i++) wrong += h_x[i] != -i;
    cudaStreamDestroy(streams[k]);
  }
  cudaFree(d_x);
  cudaFreeHost(h_x);
  if (wrong) return 1;
  puts("ok");
}
