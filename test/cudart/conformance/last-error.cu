// How an error stays in cudaGetLastError and cudaPeekAtLastError, and that each host thread has its own.
#include "probe.h"
#include <thread>

__global__ void store(int *out, int value) { *out = value; }

int main() {
  void *huge;
  section("at the start");
  SHOW(cudaPeekAtLastError());
  SHOW(cudaGetLastError());
  int *out = deviceZeros<int>(1);

  section("peek keeps and get clears");
  SHOW(cudaSetDevice(NO_DEVICE));
  SHOW(cudaPeekAtLastError());
  SHOW(cudaPeekAtLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());

  section("a success does not clear");
  SHOW(cudaMalloc(&huge, TOO_LARGE));
  SHOW(cudaMemset(out, 0, 4));
  store<<<1, 1>>>(out, 7);
  SHOW(cudaDeviceSynchronize());
  showDevice("a launch runs despite an earlier error", out, 1);
  SHOW(cudaGetLastError());

  section("the later error wins");
  SHOW(cudaMalloc(&huge, TOO_LARGE));
  SHOW(cudaSetDevice(NO_DEVICE));
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());

  section("a wait does not return a failed launch's error");
  store<<<1, 2048>>>(out, 8);
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaStreamSynchronize(0));
  showDevice("the failed launch did not run", out, 1);
  SHOW(cudaPeekAtLastError());
  SHOW(cudaGetLastError());

  section("threads");
  SHOW(cudaMalloc(&huge, TOO_LARGE));
  std::thread([] {
    show("a new thread starts with", cudaPeekAtLastError());
    SHOW(cudaSetDevice(NO_DEVICE));
    show("that thread then has", cudaPeekAtLastError());
  }).join();
  std::thread([] { show("the next thread starts with", cudaGetLastError()); }).join();
  show("the main thread still has", cudaGetLastError());
  CALL(cudaFree(out));
}
