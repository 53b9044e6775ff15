// expect: fault old
__device__ float *saved;
__global__ void save(float *array) { saved = array; }

__global__ void write() {
  saved[threadIdx.x] = 9;  // here
}

int main() {
  float *old, *next;
  cudaMalloc(&old, 32 * sizeof(float));
  save<<<1, 1>>>(old);
  cudaFree(old);
  cudaMalloc(&next, 32 * sizeof(float));
  write<<<1, 32>>>();
  cudaFree(next);
}
