// nvcc: --extended-lambda
// Kernels are template instances, and pointers reach them inside closures and functors.
#include <cstdio>

namespace {
template <class Body> __global__ void forEach(int n, Body body) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) body(i);
}

template <class T, int Factor> __global__ void scale(T *x) { x[threadIdx.x] *= Factor; }

struct AddInto {
  const int *from;
  double *to;
  __device__ void operator()(int i) const { to[i] += from[i]; }
};
} // namespace

int main() {
  const int n = 50;
  int *whole, wrong = 0;
  double *real;
  cudaMallocManaged(&whole, n * sizeof(int));
  cudaMallocManaged(&real, n * sizeof(double));
  forEach<<<2, 32>>>(n, [=] __device__(int i) { whole[i] = i, real[i] = 0.5 * i; });
  scale<int, 3><<<1, n>>>(whole);
  scale<double, 4><<<1, n>>>(real);
  forEach<<<2, 32>>>(n, AddInto{whole, real});
  cudaDeviceSynchronize();
  for (int i = 0; i < n; i++) wrong += real[i] != 5 * i;
  cudaFree(whole);
  cudaFree(real);
  if (wrong) return 1;
  puts("ok");
}
