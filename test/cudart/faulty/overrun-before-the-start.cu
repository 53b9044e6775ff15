// expect: fault d_signal
__global__ void difference(const float *in, float *out) {
  int i = threadIdx.x;
  out[i] = in[i] - in[i - 1]; // here
}

int main() {
  float *d_slope, *d_signal;
  cudaMalloc(&d_slope, 128 * sizeof(float));
  cudaMalloc(&d_signal, 128 * sizeof(float));
  cudaMemset(d_signal, 0, 128 * sizeof(float));
  difference<<<1, 128>>>(d_signal, d_slope);
  cudaDeviceSynchronize();
  cudaFree(d_signal);
  cudaFree(d_slope);
}
