// expect: fault first
__global__ void fill(float **rows) {
  rows[0][threadIdx.x + 256] = 1;  // here
}

int main() {
  float *first, *second, **d_rows;
  cudaMalloc(&first, 64 * sizeof(float));
  cudaMalloc(&second, 1024 * sizeof(float));
  cudaMalloc(&d_rows, sizeof first);
  cudaMemcpy(d_rows, &first, sizeof first, cudaMemcpyHostToDevice);
  fill<<<1, 32>>>(d_rows);
  cudaFree(d_rows);
  cudaFree(second);
  cudaFree(first);
}
