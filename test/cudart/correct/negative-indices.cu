// A stencil gets a pointer past its halo, and reaches back into it.
#include <cstdio>

constexpr int N = 64, RADIUS = 3;

__global__ void stencil(const int *in, int *out) {
  int i = threadIdx.x, sum = 0;
  for (int offset = -RADIUS; offset <= RADIUS; offset++) sum += in[i + offset];
  out[i] = sum;
}

int main() {
  int in[N + 2 * RADIUS], out[N] = {}, *d_in, *d_out;
  for (int i = 0; i < N + 2 * RADIUS; i++) in[i] = i;
  cudaMalloc(&d_in, sizeof in);
  cudaMalloc(&d_out, sizeof in);
  cudaMemcpy(d_in, in, sizeof in, cudaMemcpyHostToDevice);
  stencil<<<1, N>>>(d_in + RADIUS, d_out + RADIUS);
  cudaMemcpy(out, d_out + RADIUS, sizeof out, cudaMemcpyDeviceToHost);
  cudaFree(d_in);
  cudaFree(d_out);
  for (int i = 0; i < N; i++)
    if (out[i] != (2 * RADIUS + 1) * (i + RADIUS)) return 1;
  puts("ok");
}
