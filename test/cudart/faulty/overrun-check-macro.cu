// expect: fault d_sums
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                           \
  do {                                                        \
    cudaError_t status = (call);                              \
    if (status != cudaSuccess) {                              \
      fprintf(stderr, "%s\n", cudaGetErrorString(status));    \
      exit(1);                                                \
    }                                                         \
  } while (0)

__global__ void zero(double *out) {
  out[threadIdx.x] = 0; // here
}

int main() {
  double *d_sums;
  CHECK(cudaMalloc(&d_sums, 32 * sizeof(float)));
  zero<<<1, 32>>>(d_sums);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaFree(d_sums));
}
