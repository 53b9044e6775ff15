// expect: fault d_state
__global__ void step(int *x) {
  x[threadIdx.x] += 1; // here
}

int main() {
  int *d_state;
  cudaMalloc(&d_state, 32 * sizeof(int));
  cudaMemset(d_state, 0, 32 * sizeof(int));
  for (int round = 0; round < 2; round++) {
    step<<<1, 32>>>(d_state);
    cudaDeviceSynchronize();
    if (round == 0) cudaFree(d_state);
  }
}
