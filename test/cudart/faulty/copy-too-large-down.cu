// expect: warning d_sums
int main() {
  const int n = 256, blocks = 4;
  float h_sums[n], *d_sums;
  cudaMalloc(&d_sums, blocks * sizeof(float));
  cudaMemset(d_sums, 0, blocks * sizeof(float));
  cudaMemcpy(h_sums, d_sums, n * sizeof(float), cudaMemcpyDeviceToHost); // here
  cudaFree(d_sums);
}
