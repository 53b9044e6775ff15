// expect: warning d_x
int main() {
  float *d_x;
  cudaMalloc(&d_x, 256);
  cudaFreeHost(d_x); // here
}
