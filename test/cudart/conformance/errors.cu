// The name and description of every error code.
#include "probe.h"

static void describe(int code) {
  printf("%d: %s, %s\n", code, cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
}

int main() {
  const int unknown = 12345;
  const char *noName = cudaGetErrorName(cudaError_t(unknown));
  for (int code = 0; code <= 1000; code++)
    if (strcmp(cudaGetErrorName(cudaError_t(code)), noName) != 0) describe(code);
  describe(unknown);
}
