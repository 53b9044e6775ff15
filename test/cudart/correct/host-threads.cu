// Threads use their own streams and their own parts of one allocation, which another thread frees.
#include <cstdio>
#include <thread>
#include <vector>

__global__ void fill(int *x, int value) { x[threadIdx.x] = value; }

int main() {
  const int threads = 4, n = 32;
  int *d_x, x[threads * n] = {};
  cudaMalloc(&d_x, sizeof x);
  std::vector<std::thread> workers;
  for (int t = 0; t < threads; t++)
    workers.emplace_back([&, t] {
      cudaStream_t stream;
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      fill<<<1, n, 0, stream>>>(d_x + t * n, t + 1);
      cudaMemcpyAsync(x + t * n, d_x + t * n, n * sizeof(int), cudaMemcpyDeviceToHost, stream);
      cudaStreamSynchronize(stream);
      cudaStreamDestroy(stream);
    });
  for (auto &worker : workers) worker.join();
  std::thread([&] { cudaFree(d_x); }).join();
  for (int i = 0; i < threads * n; i++)
    if (x[i] != i / n + 1) return 1;
  puts("ok");
}
