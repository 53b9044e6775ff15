// expect: warning reverse
__global__ void reverse(double *x) {
  extern __shared__ double tile[];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

int main() {
  const int n = 8192;
  double *d_x;
  cudaMalloc(&d_x, n * sizeof(double));
  reverse<<<1, 64, n * sizeof(double)>>>(d_x); // here
  cudaDeviceSynchronize();
  cudaFree(d_x);
}
