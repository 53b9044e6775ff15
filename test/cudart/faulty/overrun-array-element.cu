// expect: fault d[i]
__global__ void fill(int *chunk, int offset) {
  chunk[offset + threadIdx.x] = 7; // here
}

int main() {
  int *d[2];
  for (int i = 0; i < 2; i++) cudaMalloc((void **)&d[i], 32 * sizeof(int));
  for (int k = 0; k < 2; k++) fill<<<1, 32>>>(d[k], k * 32);
  cudaDeviceSynchronize();
  for (int *chunk : d) cudaFree(chunk);
}
