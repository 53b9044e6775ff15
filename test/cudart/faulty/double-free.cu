// expect: warning d_old
int main() {
  float *d_old;
  cudaMalloc(&d_old, 256);
  float *current = d_old;
  cudaFree(d_old);
  cudaFree(current); // here
}
