// expect: fault d_y
__global__ void fill(float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 1.0f / n; // here
}

int main() {
  const int n = 100;
  float *d_y;
  cudaMalloc(&d_y, n * sizeof(float));
  fill<<<(n + 63) / 64, 64>>>(d_y, n);
  cudaDeviceSynchronize();
  cudaFree(d_y);
}
