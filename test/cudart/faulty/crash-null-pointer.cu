// expect: crash -
int main() {
  float *h_x = nullptr, *d_x;
  cudaMalloc(&d_x, 32 * sizeof(float));
  h_x[0] = 1; // here
  cudaMemcpy(d_x, h_x, 32 * sizeof(float), cudaMemcpyHostToDevice);
  cudaFree(d_x);
}
