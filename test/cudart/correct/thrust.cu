// Thrust passes its pointers inside iterators, and allocates scratch memory of its own.
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

constexpr int N = 20000;

// 7919 and N share no factor, so this is a permutation.
struct Shuffle {
  __host__ __device__ int operator()(int i) const { return i * 7919 % N; }
};

int main() {
  thrust::device_vector<int> values(N), sums(N);
  thrust::sequence(values.begin(), values.end());
  thrust::transform(values.begin(), values.end(), values.begin(), Shuffle());
  if (values[1] != 7919) return 1;
  thrust::sort(values.begin(), values.end());
  if (thrust::reduce(values.begin(), values.end()) != N * (N - 1) / 2) return 1;
  thrust::inclusive_scan(values.begin(), values.end(), sums.begin());
  thrust::host_vector<int> result = sums;
  for (int i = 0; i < N; i++)
    if (result[i] != i * (i + 1) / 2) return 1;
  puts("ok");
}
