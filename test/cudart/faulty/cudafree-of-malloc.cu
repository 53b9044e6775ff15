// expect: warning h_x
#include <cstdlib>

int main() {
  float *h_x = (float *)malloc(256), *d_x;
  cudaMalloc(&d_x, 256);
  cudaFree(d_x);
  cudaFree(h_x); // here
}
