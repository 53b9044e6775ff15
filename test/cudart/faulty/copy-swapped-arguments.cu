// expect: warning h_y
__global__ void fill(int *y) { y[threadIdx.x] = 1; }

int main() {
  int h_y[32] = {}, *d_y;
  cudaMalloc(&d_y, sizeof h_y);
  fill<<<1, 32>>>(d_y);
  cudaMemcpy(d_y, h_y, sizeof h_y, cudaMemcpyDeviceToHost); // here
  cudaFree(d_y);
}
