// expect: warning d_x
int main() {
  double h_x[100] = {};
  double *d_x;
  cudaMalloc(&d_x, 100 * sizeof(float));
  cudaMemcpy(d_x, h_x, sizeof h_x, cudaMemcpyHostToDevice); // here
  cudaFree(d_x);
}
