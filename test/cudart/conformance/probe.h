// Each program here prints lines of `label: result` that are the same on every Hopper GPU.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

// Should a program crash, its last line of output says how far it came.
static const int lineBuffered = setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);

constexpr size_t TOO_LARGE = size_t(1) << 50;
constexpr int NO_DEVICE = 99;
constexpr unsigned BAD_FLAGS = 0x40000000;

// Prints a call's code and then the last error, which it thereby clears.
inline bool report(const char *label, cudaError_t code) {
  cudaError_t last = cudaGetLastError();
  printf("%s: %s, last %s\n", label, cudaGetErrorName(code), cudaGetErrorName(last));
  return code == cudaSuccess;
}

// Prints a code and leaves the last error alone.
inline void show(const char *label, cudaError_t code) { printf("%s: %s\n", label, cudaGetErrorName(code)); }

template <class T> void printValue(T value) {
  if constexpr (std::is_same_v<T, bool>) printf(value ? " yes" : " no");
  else if constexpr (std::is_floating_point_v<T>) printf(" %g", double(value));
  else if constexpr (std::is_unsigned_v<T>) printf(" %llu", (unsigned long long)value);
  else printf(" %lld", (long long)value);
}

template <class T> void showArray(const char *label, const T *values, int count) {
  printf("%s:", label);
  for (int i = 0; i < count; i++) printValue(values[i]);
  printf("\n");
}

template <class T> void show(const char *label, T value) { showArray(label, &value, 1); }

// For a step that the rest depends on: silent when it works, and the program's end when it does not.
inline void require(const char *label, cudaError_t code) {
  if (code == cudaSuccess) return;
  show(label, code);
  exit(1);
}

#define CALL(...) report(#__VA_ARGS__, (__VA_ARGS__))
#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
#define MUST(...) require(#__VA_ARGS__, (__VA_ARGS__))
#define LAUNCH(...) (__VA_ARGS__, show(#__VA_ARGS__, cudaGetLastError()))

inline void section(const char *title) { printf("section: %s\n", title); }

// Reads through the legacy default stream, so a non-blocking stream must have been waited for.
template <class T> void showDevice(const char *label, const T *device, int count) {
  T *host = new T[count];
  MUST(cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost));
  showArray(label, host, count);
  delete[] host;
}

template <class T> T *deviceZeros(size_t count) {
  T *zeros;
  MUST(cudaMalloc(&zeros, count * sizeof(T)));
  MUST(cudaMemset(zeros, 0, count * sizeof(T)));
  MUST(cudaDeviceSynchronize());
  return zeros;
}
