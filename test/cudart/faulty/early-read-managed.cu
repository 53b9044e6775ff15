// expect: warning squares
#include <cstdio>

__global__ void square(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main() {
  int *squares;
  cudaMallocManaged(&squares, 32 * sizeof(int));
  square<<<1, 32>>>(squares);
  printf("%d\n", squares[5]); // here
  cudaFree(squares);
}
