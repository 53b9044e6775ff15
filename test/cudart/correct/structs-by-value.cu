// A struct argument holds stray bytes in its padding, and pointers that the kernel never follows.
#include <cstdio>
#include <cstring>

struct Field {
  char tag;
  float *device;
  short count;
  float *host;
  const char *name;
  float *freed;
  float *neverSet;
};

__global__ void scale(Field field) {
  if (threadIdx.x < field.count) field.device[threadIdx.x] *= field.tag;
}

int main() {
  float values[20];
  for (int i = 0; i < 20; i++) values[i] = i;
  Field field;
  memset(&field, 0x7f, sizeof field);
  field.tag = 3;
  field.count = 20;
  field.host = values;
  field.name = "pressure";
  cudaMalloc(&field.device, sizeof values);
  cudaMalloc(&field.freed, 64);
  cudaFree(field.freed);
  cudaMemcpy(field.device, field.host, sizeof values, cudaMemcpyHostToDevice);
  scale<<<1, 32>>>(field);
  cudaMemcpy(field.host, field.device, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(field.device);
  for (int i = 0; i < 20; i++)
    if (values[i] != 3 * i) return 1;
  puts("ok");
}
