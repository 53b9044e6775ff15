// __device__, __constant__ and __managed__ variables.
#include "probe.h"

struct Scale {
  char tag;
  double factor;
};

__device__ int table[4] = {1, 2, 3, 4};
__device__ int untouched[2];
__device__ int *indirect;
__device__ int *third = &table[2];
__constant__ int weights[4] = {10, 20, 30, 40};
__constant__ Scale scale;
__managed__ int total = 5;
__managed__ int history[4];
namespace inner {
static __device__ short hidden = -3;
}
template <class T> __device__ T perType = T(2.5);
static int notASymbol[4];

__global__ void weigh(int *out) { out[threadIdx.x] = table[threadIdx.x] * weights[threadIdx.x]; }
__global__ void gather() {
  indirect[0] = *third;
  indirect[1] = scale.tag * scale.factor;
  indirect[2] = inner::hidden + untouched[1];
  indirect[3] = perType<int> * perType<float> * 10;
}
__global__ void accumulate() {
  history[threadIdx.x] += threadIdx.x;
  atomicAdd(&total, 10);
}
__global__ void increment(int *value) { ++*value; }

int main() {
  int host[8] = {}, fresh[8] = {5, 6, 7, 8};
  section("before any call");
  SHOW(total);
  int *out = deviceZeros<int>(4);
  cudaStream_t stream;
  MUST(cudaStreamCreate(&stream));

  section("copies");
  CALL(cudaMemcpyFromSymbol(host, table, 16));
  showArray("initial values", host, 4);
  CALL(cudaMemcpyFromSymbol(host, untouched, 8));
  showArray("with no initialiser", host, 2);
  CALL(cudaMemcpyToSymbol(table, fresh, 16));
  CALL(cudaMemcpyToSymbol(weights, fresh, 8, 4));
  LAUNCH(weigh<<<1, 4>>>(out));
  showDevice("weighed", out, 4);
  CALL(cudaMemcpyToSymbol(table, out, 8, 0, cudaMemcpyDeviceToDevice));
  CALL(cudaMemcpyFromSymbol(out, table, 12, 4, cudaMemcpyDeviceToDevice));
  showDevice("within the device", out, 4);
  CALL(cudaMemcpyToSymbolAsync(weights, fresh, 16, 0, cudaMemcpyDefault, stream));
  CALL(cudaMemcpyFromSymbolAsync(host, weights, 8, 8, cudaMemcpyDeviceToHost, stream));
  CALL(cudaStreamSynchronize(stream));
  showArray("in a stream", host, 2);
  Scale chosen = {4, 1.5};
  CALL(cudaMemcpyToSymbol(scale, &chosen, sizeof chosen));
  CALL(cudaMemcpyToSymbol(indirect, &out, sizeof out));
  LAUNCH(gather<<<1, 1>>>());
  showDevice("pointers, structs, statics and templates", out, 4);

  section("addresses and sizes");
  int *address = nullptr;
  size_t size = 0;
  cudaPointerAttributes attributes = {};
  CALL(cudaGetSymbolSize(&size, table));
  SHOW(size);
  CALL(cudaGetSymbolSize(&size, scale));
  SHOW(size);
  CALL(cudaGetSymbolSize(&size, inner::hidden));
  SHOW(size);
  CALL(cudaGetSymbolAddress((void **)&address, weights));
  showDevice("a constant by its address", address, 4);
  CALL(cudaGetSymbolAddress((void **)&address, table));
  CALL(cudaPointerGetAttributes(&attributes, address));
  SHOW(attributes.type);
  CALL(cudaMemset(address, 0, 8));
  LAUNCH(increment<<<1, 1>>>(address + 1));
  CALL(cudaMemcpyFromSymbol(host, table, 16));
  showArray("changed by its address", host, 4);

  section("managed");
  total += 1;
  history[3] = 100;
  LAUNCH(accumulate<<<1, 4>>>());
  LAUNCH(increment<<<1, 1>>>(&total));
  CALL(cudaDeviceSynchronize());
  SHOW(total);
  showArray("history", history, 4);
  CALL(cudaPointerGetAttributes(&attributes, &total));
  SHOW(attributes.type);
  CALL(cudaMemcpy(host, history, 16, cudaMemcpyDefault));
  showArray("copied as memory", host, 4);
  CALL(cudaMemcpyToSymbol(history, fresh, 16));
  CALL(cudaDeviceSynchronize());
  showArray("copied to as a symbol", history, 4);
  CALL(cudaGetSymbolSize(&size, history));
  SHOW(size);
  void *managedAddress = nullptr;
  CALL(cudaGetSymbolAddress(&managedAddress, history));
  SHOW(managedAddress == history);

  section("wrong uses");
  CALL(cudaMemcpyToSymbol(table, fresh, 0));
  CALL(cudaMemcpyToSymbol(table, fresh, 20));
  CALL(cudaMemcpyToSymbol(table, fresh, 8, 12));
  CALL(cudaMemcpyToSymbol(table, nullptr, 4));
  CALL(cudaMemcpyToSymbol(table, fresh, 16, 0, cudaMemcpyDeviceToHost));
  CALL(cudaMemcpyToSymbol(table, fresh, 16, 0, cudaMemcpyHostToHost));
  CALL(cudaMemcpyToSymbol(notASymbol, fresh, 16));
  CALL(cudaMemcpyToSymbol("table", fresh, 16));
  CALL(cudaMemcpyToSymbol(&table, fresh, 16));
  CALL(cudaMemcpyToSymbol((const void *)address, fresh, 16));
  CALL(cudaMemcpyToSymbol((const void *)nullptr, fresh, 16));
  CALL(cudaMemcpyFromSymbol(host, table, 20));
  CALL(cudaMemcpyFromSymbol(host, table, 4, 16));
  CALL(cudaMemcpyFromSymbol(host, table, 16, 0, cudaMemcpyHostToDevice));
  CALL(cudaMemcpyFromSymbol(host, notASymbol, 16));
  CALL(cudaMemcpyFromSymbolAsync(host, notASymbol, 16, 0, cudaMemcpyDeviceToHost, stream));
  CALL(cudaGetSymbolAddress(&managedAddress, notASymbol));
  CALL(cudaGetSymbolSize(&size, notASymbol));
  CALL(cudaMemcpy(table, fresh, 16, cudaMemcpyHostToDevice));
  CALL(cudaFree(address));
  MUST(cudaStreamDestroy(stream));
  MUST(cudaFree(out));
}
