// expect: fault -
__global__ void allocate(int **lists) { lists[threadIdx.x] = (int *)malloc(64); }

__global__ void release(int **lists) {
  free(lists[threadIdx.x]);  // here
}

int main() {
  int **d_lists;
  cudaMalloc(&d_lists, 8 * sizeof(int *));
  allocate<<<1, 8>>>(d_lists);
  release<<<1, 8>>>(d_lists);
  release<<<1, 8>>>(d_lists);
  cudaFree(d_lists);
}
