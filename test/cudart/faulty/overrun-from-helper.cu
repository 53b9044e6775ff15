// expect: fault d_offsets
static int *allocate(int n) {
  int *p;
  cudaMalloc(&p, n * sizeof(int));
  return p;
}

__global__ void layOut(int *lengths, int *starts) {
  lengths[threadIdx.x] = 4;
  starts[threadIdx.x + 1] = 4 * (threadIdx.x + 1); // here
}

int main() {
  int *d_lengths = allocate(16);
  int *d_offsets = allocate(16);
  layOut<<<1, 16>>>(d_lengths, d_offsets);
  cudaDeviceSynchronize();
  cudaFree(d_lengths);
  cudaFree(d_offsets);
}
