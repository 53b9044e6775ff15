// expect: fault samples
__global__ void ramp(double *x, int n) {
  for (int i = threadIdx.x; i <= n; i += blockDim.x)
    x[i] = i; // here
}

int main() {
  double *samples;
  cudaMallocManaged(&samples, 100 * sizeof(double));
  ramp<<<1, 32>>>(samples, 100);
  cudaDeviceSynchronize();
  cudaFree(samples);
}
