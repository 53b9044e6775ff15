// expect: warning h_staging
int main() {
  float *h_staging;
  cudaMallocHost(&h_staging, 256);
  cudaFree(h_staging); // here
}
