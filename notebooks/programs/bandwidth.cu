// Measures how fast bytes are copied to, from and within the device, and checks that they arrive.
// The optional argument is the size of a copy in MiB.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int REPEATS = 5;

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  exit(1);
}

static void measure(const char *label, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  // The first copy pays for setting up, so it is not timed.
  check(cudaMemcpy(to, from, bytes, kind));
  check(cudaEventRecord(start));
  for (int i = 0; i < REPEATS; i++) check(cudaMemcpyAsync(to, from, bytes, kind));
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  float ms;
  check(cudaEventElapsedTime(&ms, start, stop));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));

  // The simulator has no clock, and gives NaN.
  if (std::isnan(ms)) printf("  %-18s not timed\n", label);
  else printf("  %-18s %7.1f GB/s\n", label, double(bytes) * REPEATS / ms / 1e6);
}

// Sends `pattern` from `host` up, across the device and down again. Says whether it came back whole.
static bool roundTrip(const char *title, void *host, const void *pattern, size_t bytes) {
  void *d_first, *d_second;
  check(cudaMalloc(&d_first, bytes));
  check(cudaMalloc(&d_second, bytes));
  // New memory may still hold the last trip's bytes, which would hide a copy that did nothing.
  check(cudaMemset(d_first, 0, bytes));
  check(cudaMemset(d_second, 0, bytes));

  printf("%s\n", title);
  memcpy(host, pattern, bytes);
  measure("host to device", d_first, host, bytes, cudaMemcpyHostToDevice);
  measure("within the device", d_second, d_first, bytes, cudaMemcpyDeviceToDevice);
  memset(host, 0, bytes);
  measure("device to host", host, d_second, bytes, cudaMemcpyDeviceToHost);

  check(cudaFree(d_first));
  check(cudaFree(d_second));
  return memcmp(host, pattern, bytes) == 0;
}

int main(int argc, char **argv) {
  char *rest = nullptr;
  long mebibytes = argc > 1 ? strtol(argv[1], &rest, 10) : 32;
  if (argc > 2 || (rest && *rest) || mebibytes < 1 || mebibytes > 4096) {
    fprintf(stderr, "Give one size in MiB, a whole number from 1 to 4096.\n");
    return 2;
  }
  size_t bytes = size_t(mebibytes) << 20;
  std::vector<unsigned> pattern(bytes / sizeof(unsigned)), pageable(pattern.size());
  for (size_t i = 0; i < pattern.size(); i++) pattern[i] = i + 1;
  void *pinned;
  check(cudaMallocHost(&pinned, bytes));

  printf("Copies of %ld MiB, each rate the mean of %d\n", mebibytes, REPEATS);
  bool intact = roundTrip("Pageable host memory", pageable.data(), pattern.data(), bytes);
  intact &= roundTrip("Pinned host memory", pinned, pattern.data(), bytes);
  check(cudaFreeHost(pinned));
  puts(intact ? "Every byte arrived." : "Some bytes came back wrong.");
  return intact ? 0 : 1;
}
