// expect: fault bins
__device__ int bins[10];

__global__ void histogram() {
  int score = threadIdx.x;
  atomicAdd(&bins[score / 10], 1); // here
}

int main() {
  histogram<<<1, 101>>>();
  cudaDeviceSynchronize();
}
