// expect: warning d_frame
#include <cstdlib>

#define CHECK(call) if ((call) != cudaSuccess) exit(1)

int main() {
  unsigned char *d_frame = nullptr;
  for (int frame = 0; frame < 5; frame++) {
    CHECK(cudaMalloc((void **)&d_frame, 64 * 64)); // here
    CHECK(cudaMemset(d_frame, frame, 64 * 64));
  }
  CHECK(cudaFree(d_frame));
}
