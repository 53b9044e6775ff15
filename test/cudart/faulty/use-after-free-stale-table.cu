// expect: fault old
__global__ void write(float **rows) {
  rows[0][threadIdx.x] = 9;  // here
}

int main() {
  float *old, *next, **d_rows;
  cudaMalloc(&d_rows, sizeof old);
  cudaMalloc(&old, 32 * sizeof(float));
  cudaMemcpy(d_rows, &old, sizeof old, cudaMemcpyHostToDevice);
  cudaFree(old);
  cudaMalloc(&next, 32 * sizeof(float));
  write<<<1, 32>>>(d_rows);
  cudaFree(next);
  cudaFree(d_rows);
}
