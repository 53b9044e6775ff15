// expect: fault sum
#include <cstdio>

__global__ void add(int a, int b, int *result) { *result = a + b; }

int main() {
  int sum = 0;
  add<<<1, 1>>>(2, 7, &sum); // here
  cudaDeviceSynchronize();
  printf("2 + 7 = %d\n", sum);
}
