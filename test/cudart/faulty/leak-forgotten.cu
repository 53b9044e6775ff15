// expect: warning d_b
int main() {
  float *d_a, *d_b;
  cudaMalloc(&d_a, 1024);
  cudaMalloc(&d_b, 1024); // here
  cudaMemset(d_a, 0, 1024);
  cudaMemcpy(d_b, d_a, 1024, cudaMemcpyDeviceToDevice);
  cudaFree(d_a);
}
