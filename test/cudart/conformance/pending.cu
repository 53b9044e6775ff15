// What calls answer while a stream is certainly busy: a host function holds it until main lets go.
#include "probe.h"
#include <atomic>
#include <chrono>
#include <thread>

static std::atomic<bool> released, gaveUp;

static void hold(void *) {
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (!released && !(gaveUp = std::chrono::steady_clock::now() > deadline))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

int main() {
  cudaStream_t held, idle;
  cudaEvent_t start, stop;
  float ms;
  MUST(cudaStreamCreate(&held));
  MUST(cudaStreamCreateWithFlags(&idle, cudaStreamNonBlocking));
  MUST(cudaEventCreate(&start));
  MUST(cudaEventCreate(&stop));
  MUST(cudaEventRecord(start, held));
  MUST(cudaEventSynchronize(start));

  section("held");
  CALL(cudaLaunchHostFunc(held, hold, nullptr));
  CALL(cudaEventRecord(stop, held));
  CALL(cudaStreamQuery(held));
  CALL(cudaStreamQuery(idle));
  CALL(cudaEventQuery(start));
  CALL(cudaEventQuery(stop));
  CALL(cudaEventElapsedTime(&ms, start, stop));
  released = true;

  section("released");
  CALL(cudaStreamSynchronize(held));
  CALL(cudaStreamQuery(held));
  CALL(cudaEventQuery(stop));
  CALL(cudaEventElapsedTime(&ms, start, stop));
  SHOW(gaveUp.load());
  MUST(cudaEventDestroy(start));
  MUST(cudaEventDestroy(stop));
  MUST(cudaStreamDestroy(held));
  MUST(cudaStreamDestroy(idle));
}
