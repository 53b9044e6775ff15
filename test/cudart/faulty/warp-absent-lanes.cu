// expect: warning -
__global__ void largest(float *values) {
  float v = -values[threadIdx.x] - 5;
  for (int d = 16; d > 0; d /= 2) v = fmaxf(v, __shfl_down_sync(~0u, v, d));  // here
  if (threadIdx.x == 0) *values = v;
}

int main() {
  float values[64] = {1, 2, 300, 4}, *d_values;
  cudaMalloc(&d_values, sizeof values);
  cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice);
  largest<<<1, 20>>>(d_values);
  cudaMemcpy(values, d_values, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(d_values);
}
