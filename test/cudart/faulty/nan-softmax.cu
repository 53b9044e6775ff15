// expect: warning d_values
__global__ void softmax(float *values) {
  float e = expf(values[threadIdx.x]), sum = e;  // here
  for (int d = 2; d > 0; d /= 2) sum += __shfl_xor_sync(0xf, sum, d);
  values[threadIdx.x] = e / sum;
}

int main() {
  float values[64] = {1, 2, 300, 4}, *d_values;
  cudaMalloc(&d_values, sizeof values);
  cudaMemcpy(d_values, values, sizeof values, cudaMemcpyHostToDevice);
  softmax<<<1, 4>>>(d_values);
  cudaMemcpy(values, d_values, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(d_values);
}
