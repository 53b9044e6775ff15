// expect: warning in
__global__ void twice(const int *in, int *out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }

int main() {
  int *in, *out;
  cudaMallocManaged(&in, 32 * sizeof(int));
  cudaMalloc(&out, 32 * sizeof(int));
  for (int i = 0; i < 32; i++) in[i] = i;
  twice<<<1, 32>>>(in, out);
  in[3] = 0; // here
  cudaDeviceSynchronize();
  cudaFree(in);
  cudaFree(out);
}
