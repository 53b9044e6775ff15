// expect: fault -
__global__ void allocate(int **lists) { lists[threadIdx.x] = new int[16]; }
__global__ void release(int **lists) { delete[] lists[threadIdx.x]; }

__global__ void clear(int **lists) {
  lists[threadIdx.x][3] = 0;  // here
}

int main() {
  int **d_lists;
  cudaMalloc(&d_lists, 8 * sizeof(int *));
  allocate<<<1, 8>>>(d_lists);
  release<<<1, 8>>>(d_lists);
  clear<<<1, 8>>>(d_lists);
  cudaFree(d_lists);
}
