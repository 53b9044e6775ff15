// Device-wide CUB divides one scratch allocation into many arrays.
#include <cstdio>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <vector>

// CUB's first call only says how much scratch memory the second needs.
template <class Algorithm> bool withScratch(Algorithm algorithm) {
  void *d_scratch = nullptr;
  size_t bytes = 0;
  algorithm(d_scratch, bytes);
  cudaMalloc(&d_scratch, bytes);
  cudaError_t status = algorithm(d_scratch, bytes);
  return cudaFree(d_scratch) == cudaSuccess && status == cudaSuccess;
}

int main() {
  const int n = 10000, bytes = n * sizeof(int);
  std::vector<int> values(n);
  for (int i = 0; i < n; i++) values[i] = i * 7919 % n;
  int *d_values, *d_sorted, *d_total, total = 0;
  cudaMalloc(&d_values, bytes);
  cudaMalloc(&d_sorted, bytes);
  cudaMalloc(&d_total, sizeof total);
  cudaMemcpy(d_values, values.data(), bytes, cudaMemcpyHostToDevice);

  bool ran =
      withScratch([&](void *p, size_t &size) { return cub::DeviceRadixSort::SortKeys(p, size, d_values, d_sorted, n); }) &&
      withScratch([&](void *p, size_t &size) { return cub::DeviceReduce::Sum(p, size, d_sorted, d_total, n); }) &&
      withScratch([&](void *p, size_t &size) { return cub::DeviceScan::ExclusiveSum(p, size, d_sorted, d_values, n); });

  cudaMemcpy(values.data(), d_values, bytes, cudaMemcpyDeviceToHost);
  cudaMemcpy(&total, d_total, sizeof total, cudaMemcpyDeviceToHost);
  cudaFree(d_values);
  cudaFree(d_sorted);
  cudaFree(d_total);
  if (!ran || total != n * (n - 1) / 2) return 1;
  for (int i = 0; i < n; i++)
    if (values[i] != i * (i - 1) / 2) return 1;
  puts("ok");
}
