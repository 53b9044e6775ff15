// expect: fault prices
#include <vector>

__global__ void discount(float *x, int n) {
  if (threadIdx.x < n) x[threadIdx.x] *= 0.9f;
}

int main() {
  std::vector<float> prices(20, 5.0f);
  discount<<<1, 32>>>(prices.data(), prices.size()); // here
  cudaDeviceSynchronize();
}
