// expect: warning tile
#include <cuda_pipeline.h>

__global__ void reverse(float *values) {
  __shared__ float tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], &values[threadIdx.x], sizeof(float));  // here
  __pipeline_commit();
  __syncthreads();
  values[threadIdx.x] = tile[63 - threadIdx.x];
}

int main() {
  float values[64] = {1, 2, 300, 4}, *d_values;
  cudaMalloc(&d_values, sizeof values);
  cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice);
  reverse<<<1, 64>>>(d_values);
  cudaMemcpy(values, d_values, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(d_values);
}
