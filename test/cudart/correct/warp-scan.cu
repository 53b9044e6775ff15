// A scan of four warps' totals reads all 32 slots. The unwritten ones lie above the data, and never reach it.
#include <cstdio>

__global__ void totals(int *out) {
  __shared__ int sums[32];
  int lane = threadIdx.x % 32;
  if (lane == 0) sums[threadIdx.x / 32] = 32;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  int sum = sums[lane];
  for (int step = 1; step < 32; step *= 2) {
    int below = __shfl_up_sync(~0u, sum, step);
    if (lane >= step) sum += below;
  }
  if (lane == 3) *out = sum;
}

int main() {
  int total = 0, *d_total;
  cudaMalloc(&d_total, sizeof total);
  totals<<<1, 128>>>(d_total);
  cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost);
  cudaFree(d_total);
  if (total != 128) return 1;
  puts("ok");
}
