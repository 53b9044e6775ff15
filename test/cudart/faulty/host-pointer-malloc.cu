// expect: fault h_x
#include <cstdlib>

__global__ void twice(float *x) { x[threadIdx.x] *= 2; }

int main() {
  float *h_x = (float *)calloc(32, sizeof(float)), *d_x;
  cudaMalloc(&d_x, 32 * sizeof(float));
  cudaMemcpy(d_x, h_x, 32 * sizeof(float), cudaMemcpyHostToDevice);
  twice<<<1, 32>>>(h_x); // here
  cudaDeviceSynchronize();
  cudaFree(d_x);
  free(h_x);
}
