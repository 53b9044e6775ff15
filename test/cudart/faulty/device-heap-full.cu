// expect: fault -
__global__ void step() {
  volatile int *scratch = (int *)malloc(1024);
  scratch[0] = 1;  // here
}

int main() {
  cudaDeviceSetLimit(cudaLimitMallocHeapSize, 4 << 20);
  for (int i = 0; i < 40; i++) step<<<1, 256>>>();
  cudaDeviceSynchronize();
}
