// expect: fault d_values
__global__ void clear(float *values, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = 0;  // here
}

int main() {
  float *d_values;
  cudaMalloc(&d_values, 1000 * sizeof(float));
  clear<<<4, 256>>>(d_values, 1024);
  cudaFree(d_values);
}
