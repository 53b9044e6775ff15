// A query that succeeds is as good as a wait, and cudaErrorNotReady is no failure.
#include <cstdio>

__global__ void fill(int *x, int value) { x[threadIdx.x] = value; }

int main() {
  int *h_x, *d_x, *managed;
  cudaStream_t stream;
  cudaEvent_t done;
  cudaMallocHost(&h_x, 32 * sizeof(int));
  cudaMalloc(&d_x, 32 * sizeof(int));
  cudaMallocManaged(&managed, 32 * sizeof(int));
  cudaStreamCreate(&stream);
  cudaEventCreate(&done);

  fill<<<1, 32, 0, stream>>>(d_x, 5);
  cudaMemcpyAsync(h_x, d_x, 32 * sizeof(int), cudaMemcpyDeviceToHost, stream);
  cudaEventRecord(done, stream);
  while (cudaEventQuery(done) == cudaErrorNotReady) {}
  int sum = h_x[31];

  fill<<<1, 32, 0, stream>>>(managed, 6);
  while (cudaStreamQuery(stream) == cudaErrorNotReady) {}
  sum += managed[31];

  cudaEventDestroy(done);
  cudaStreamDestroy(stream);
  cudaFree(managed);
  cudaFree(d_x);
  cudaFreeHost(h_x);
  if (sum != 11) return 1;
  puts("ok");
}
