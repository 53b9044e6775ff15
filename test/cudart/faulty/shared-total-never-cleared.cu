// expect: warning total
__global__ void sum(float *values) {
  __shared__ float total;
  atomicAdd(&total, values[threadIdx.x]);  // here
  __syncthreads();
  if (threadIdx.x == 0) *values = total;
}

int main() {
  float values[64] = {1, 2, 300, 4}, *d_values;
  cudaMalloc(&d_values, sizeof values);
  cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice);
  sum<<<1, 64>>>(d_values);
  cudaMemcpy(values, d_values, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(d_values);
}
