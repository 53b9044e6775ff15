// expect: crash h_result
#include <cstdio>

int main() {
  float *h_result;
  cudaMallocHost(&h_result, 16 * sizeof(float));
  h_result[0] = 1;
  cudaFreeHost(h_result);
  printf("%f\n", h_result[0]); // here
}
