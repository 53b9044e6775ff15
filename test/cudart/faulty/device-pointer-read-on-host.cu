// expect: crash d_y
#include <cstdio>

__global__ void fill(float *y) { y[threadIdx.x] = threadIdx.x; }

int main() {
  float *d_y;
  cudaMalloc(&d_y, 32 * sizeof(float));
  fill<<<1, 32>>>(d_y);
  cudaDeviceSynchronize();
  printf("%f\n", d_y[3]); // here
  cudaFree(d_y);
}
