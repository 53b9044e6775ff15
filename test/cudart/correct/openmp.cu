// nvcc: -Xcompiler -fopenmp
// Each OpenMP thread, the main one among them, allocates, launches and frees.
#include <cstdio>
#include <omp.h>

__global__ void square(int *out, int value) { *out = value * value; }

int main() {
  int sum = 0, threads = 0;
#pragma omp parallel num_threads(4) reduction(+ : sum, threads)
  {
    int result = 0, *d_result;
    cudaSetDevice(0);
    cudaMalloc(&d_result, sizeof result);
    square<<<1, 1>>>(d_result, omp_get_thread_num() + 1);
    cudaMemcpy(&result, d_result, sizeof result, cudaMemcpyDeviceToHost);
    cudaFree(d_result);
    sum += result;
    threads += 1;
  }
  if (sum != threads * (threads + 1) * (2 * threads + 1) / 6) return 1;
  puts("ok");
}
