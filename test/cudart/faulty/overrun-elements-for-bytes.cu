// expect: fault d_squares
__global__ void square(int *out, int n) {
  int i = threadIdx.x;
  if (i < n) out[i] = i * i; // here
}

int main() {
  int n = 64;
  int *d_squares = NULL;
  cudaMalloc((void **)&d_squares, n);
  square<<<1, n>>>(d_squares, n);
  cudaDeviceSynchronize();
  cudaFree(d_squares);
  return 0;
}
