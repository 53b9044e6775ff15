// expect: crash d_x
#include <cstdlib>

int main() {
  float *d_x;
  cudaMalloc(&d_x, 256);
  free(d_x); // here
}
