// nvcc: --default-stream per-thread
// With this option the program calls the runtime's functions under other names.
#include <cstdio>
#include <thread>

__global__ void fill(int *x, int value) { x[threadIdx.x] = value; }

static void work(int value, int *result) {
  int *d_x;
  cudaMalloc(&d_x, 32 * sizeof(int));
  cudaMemset(d_x, 0, 32 * sizeof(int));
  fill<<<1, 32>>>(d_x, value);
  cudaStreamSynchronize(0);
  cudaMemcpy(result, d_x + 31, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(d_x);
}

int main() {
  int first = 0, second = 0;
  std::thread other(work, 2, &second);
  work(1, &first);
  other.join();
  if (first != 1 || second != 2) return 1;
  puts("ok");
}
