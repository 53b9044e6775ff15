// expect: warning clear
__global__ void clear(float *x) { x[threadIdx.y * blockDim.x + threadIdx.x] = 0; }

int main() {
  float *d_x;
  cudaMalloc(&d_x, 64 * 64 * sizeof(float));
  clear<<<1, dim3(64, 64)>>>(d_x); // here
  cudaDeviceSynchronize();
  cudaFree(d_x);
}
