// expect: crash d_weights
#include <cstring>
#include <vector>

int main() {
  std::vector<float> weights(256, 1.0f);
  float *d_weights;
  cudaMalloc(&d_weights, weights.size() * sizeof(float));
  memcpy(d_weights, weights.data(), weights.size() * sizeof(float)); // here
  cudaFree(d_weights);
}
