// expect: fault d_partial
__global__ void markBlocks(int *out) {
  if (threadIdx.x == 0) out[blockIdx.x] = 1; // here
}

int main() {
  const int n = 100, threads = 32;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  int *d_partial;
  cudaMallocAsync(&d_partial, n / threads * sizeof(int), stream);
  markBlocks<<<(n + threads - 1) / threads, threads, 0, stream>>>(d_partial);
  cudaFreeAsync(d_partial, stream);
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
}
