// expect: fault h_flags
__global__ void setFlags(int *out) {
  out[threadIdx.x] = 1; // here
}

int main() {
  int *h_flags, *mapped;
  cudaHostAlloc(&h_flags, 20 * sizeof(int), cudaHostAllocMapped);
  cudaHostGetDevicePointer(&mapped, h_flags, 0);
  setFlags<<<1, 32>>>(mapped);
  cudaDeviceSynchronize();
  cudaFreeHost(h_flags);
}
