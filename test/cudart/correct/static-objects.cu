// Static objects allocate before main or on first use, and free after main.
#include <cstdio>

struct Buffer {
  int *data = nullptr;
  Buffer() { cudaMalloc(&data, 32 * sizeof(int)); }
  ~Buffer() { cudaFree(data); }
};

static Buffer input;

static Buffer &output() {
  static Buffer buffer;
  return buffer;
}

__global__ void addIndex(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] + threadIdx.x; }

int main() {
  int last = 0;
  cudaMemset(input.data, 0, 32 * sizeof(int));
  addIndex<<<1, 32>>>(input.data, output().data);
  cudaMemcpy(&last, output().data + 31, sizeof last, cudaMemcpyDeviceToHost);
  if (last != 31) return 1;
  puts("ok");
}
