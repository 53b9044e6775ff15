// expect: fault t
// nvcc: -G
__global__ void total(const float *in, float *out) {
  float t[8], sum = 0;
  for (int i = 0; i < 8; i++) t[i] = in[i];
  for (int i = 0; i <= 8; i++) sum += t[i];  // here
  *out = sum;
}

int main() {
  float *d_values;
  cudaMalloc(&d_values, 9 * sizeof(float));
  cudaMemset(d_values, 0, 9 * sizeof(float));
  total<<<1, 1>>>(d_values, d_values + 8);
  cudaFree(d_values);
}
