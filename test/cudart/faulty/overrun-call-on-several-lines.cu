// expect: fault d_positions
__global__ void place(float *xyz) {
  for (int axis = 0; axis < 3; axis++)
    xyz[3 * threadIdx.x + axis] = axis; // here
}

int main() {
  const int particles = 32;
  float *d_positions;
  cudaMalloc(
      reinterpret_cast<void **>(&d_positions),
      particles * sizeof(float));
  place<<<1, particles>>>(d_positions);
  cudaDeviceSynchronize();
  cudaFree(d_positions);
}
