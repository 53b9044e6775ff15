// expect: fault -
#include <cassert>

__global__ void root(float *x) {
  float value = 10.0f - threadIdx.x;
  assert(value >= 0); // here
  x[threadIdx.x] = sqrtf(value);
}

int main() {
  float *d_x;
  cudaMalloc(&d_x, 12 * sizeof(float));
  root<<<1, 12>>>(d_x);
  cudaDeviceSynchronize();
  cudaFree(d_x);
}
