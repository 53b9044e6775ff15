// expect: warning h_y
#include <cstdio>

__global__ void fill(int *y) { y[threadIdx.x] = 1; }

int main() {
  int *h_y, *d_y;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMallocHost(&h_y, 32 * sizeof(int));
  cudaMalloc(&d_y, 32 * sizeof(int));
  fill<<<1, 32, 0, stream>>>(d_y);
  cudaMemcpyAsync(h_y, d_y, 32 * sizeof(int), cudaMemcpyDeviceToHost, stream);
  printf("%d\n", h_y[0]); // here
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
  cudaFree(d_y);
  cudaFreeHost(h_y);
}
