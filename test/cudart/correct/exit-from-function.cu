// The program ends in a nested call, with its output still in the buffer. The reset frees its memory.
#include <cstdio>
#include <cstdlib>

__global__ void store(int *out) { *out = 42; }

static void conclude(bool passed) {
  cudaDeviceReset();
  if (passed) printf("ok\n");
  exit(passed ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void runTest() {
  int value = 0, *d_value;
  cudaMalloc(&d_value, sizeof value);
  store<<<1, 1>>>(d_value);
  cudaMemcpy(&value, d_value, sizeof value, cudaMemcpyDeviceToHost);
  conclude(value == 42);
}

int main() {
  runTest();
  return 1;
}
