// expect: warning fill
__global__ void fill(int *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = i;
}

int main() {
  int n = 100, *d_x;
  cudaMalloc(&d_x, n * sizeof(int));
  fill<<<n / 256, 256>>>(d_x, n); // here
  cudaDeviceSynchronize();
  cudaFree(d_x);
}
