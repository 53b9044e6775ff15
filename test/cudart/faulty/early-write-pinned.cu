// expect: warning h_x
int main() {
  int *h_x, *d_x;
  cudaMallocHost(&h_x, 32 * sizeof(int));
  cudaMalloc(&d_x, 64 * sizeof(int));
  for (int half = 0; half < 2; half++) {
    for (int i = 0; i < 32; i++) h_x[i] = half; // here
    cudaMemcpyAsync(d_x + 32 * half, h_x, 32 * sizeof(int), cudaMemcpyHostToDevice);
  }
  cudaDeviceSynchronize();
  cudaFree(d_x);
  cudaFreeHost(h_x);
}
