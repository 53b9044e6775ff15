// expect: warning h_y
int main() {
  int h_y[32], *d_y;
  cudaMalloc(&d_y, sizeof h_y);
  cudaMemset(d_y, 0, sizeof h_y);
  cudaMemcpy(h_y, d_y, sizeof h_y, cudaMemcpyHostToDevice); // here
  cudaFree(d_y);
}
