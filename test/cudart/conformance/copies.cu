// Copies and fills of linear and pitched memory. A host buffer is always large enough, even for a wrong copy.
#include "probe.h"

constexpr auto UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost, ACROSS = cudaMemcpyDeviceToDevice;
static int source[1024], target[1024];

static void showTarget(const char *label, int count) {
  showArray(label, target, count);
  memset(target, 0, sizeof target);
}

static void linear(cudaStream_t stream) {
  section("linear");
  int *a = deviceZeros<int>(8), *b = deviceZeros<int>(8), *pinned, *managed;
  MUST(cudaMallocHost(&pinned, 32));
  MUST(cudaMallocManaged(&managed, 32));
  CALL(cudaMemcpy(a, source, 32, UP));
  CALL(cudaMemcpy(b + 2, a + 1, 16, ACROSS));
  CALL(cudaMemcpy(target, b, 32, DOWN));
  showTarget("up, across and down", 8);
  CALL(cudaMemcpy(target, source + 4, 16, cudaMemcpyHostToHost));
  showTarget("host to host", 5);
  CALL(cudaMemcpy((char *)target + 1, (char *)a + 4, 1, DOWN));
  showTarget("one byte", 2);
  CALL(cudaMemcpy(b, source + 10, 32, cudaMemcpyDefault));
  CALL(cudaMemcpy(managed, b, 32, cudaMemcpyDefault));
  CALL(cudaMemcpy(pinned, managed, 32, cudaMemcpyDefault));
  CALL(cudaMemcpy(target, pinned, 32, cudaMemcpyDefault));
  CALL(cudaDeviceSynchronize());
  showTarget("inferred directions", 8);
  CALL(cudaMemcpy(managed, source + 20, 32, UP));
  CALL(cudaMemcpy(target, managed, 32, DOWN));
  showTarget("managed memory as the device's", 8);
  CALL(cudaMemcpyPeer(b, 0, a, 0, 32));
  showDevice("peer to itself", b, 8);
  CALL(cudaMemcpyPeerAsync(b, 0, a + 4, 0, 16, stream));
  showDevice("peer to itself in a stream", b, 8);

  section("asynchronous");
  CALL(cudaMemcpyAsync(a, pinned, 32, UP, stream));
  CALL(cudaMemcpyAsync(b, a, 32, ACROSS, stream));
  CALL(cudaMemsetAsync(b + 6, 0, 8, stream));
  CALL(cudaMemcpyAsync(pinned, b, 32, DOWN, stream));
  CALL(cudaStreamSynchronize(stream));
  showArray("through pinned memory", pinned, 8);
  CALL(cudaMemcpyAsync(a, source + 30, 32, UP, stream));
  CALL(cudaMemcpyAsync(target, a, 32, DOWN, stream));
  CALL(cudaStreamSynchronize(stream));
  showTarget("through pageable memory", 8);

  section("fills");
  CALL(cudaMemset(a, 1, 32));
  CALL(cudaMemset(a + 1, 0x1ff, 4));
  CALL(cudaMemset((char *)a + 9, 0, 3));
  showDevice("filled by the byte", a, 4);
  CALL(cudaMemset(managed, 0, 8));
  CALL(cudaMemset(pinned, 0, 8));
  CALL(cudaDeviceSynchronize());
  showArray("managed", managed, 4);
  showArray("pinned", pinned, 4);

  section("nothing to do");
  CALL(cudaMemcpy(a, source, 0, UP));
  CALL(cudaMemcpy(nullptr, nullptr, 0, UP));
  CALL(cudaMemcpyAsync(nullptr, nullptr, 0, DOWN, stream));
  CALL(cudaMemset(nullptr, 0, 0));

  section("null and past the end");
  MUST(cudaMemset(a, 0, 32));
  CALL(cudaMemcpy(nullptr, source, 4, UP));
  CALL(cudaMemcpy(a, nullptr, 4, UP));
  CALL(cudaMemcpy(target, nullptr, 4, DOWN));
  CALL(cudaMemcpy(nullptr, a, 4, DOWN));
  CALL(cudaMemcpy(a, source, 33, UP));
  CALL(cudaMemcpy(a, source, 4096, UP));
  CALL(cudaMemcpy(a + 4, source, 32, UP));
  CALL(cudaMemcpy(target, a, 36, DOWN));
  CALL(cudaMemcpy(a, b + 4, 32, ACROSS));
  CALL(cudaMemcpyAsync(a, source, 36, UP, stream));
  CALL(cudaMemset(nullptr, 0, 4));
  CALL(cudaMemset(a, 1, 33));
  CALL(cudaMemsetAsync(a + 4, 1, 32, stream));
  CALL(cudaMemset(target, 0, 4));
  showDevice("after those", a, 8);
  CALL(cudaMemcpyPeer(b, NO_DEVICE, a, 0, 32));
  CALL(cudaMemcpyPeer(b, 0, a, NO_DEVICE, 32));

  section("wrong directions");
  CALL(cudaMemcpy(a, source, 32, cudaMemcpyKind(7)));
  CALL(cudaMemcpyAsync(a, source, 32, cudaMemcpyKind(7), stream));
  CALL(cudaMemcpy(a, source, 32, DOWN));
  CALL(cudaMemcpy(a, source, 32, ACROSS));
  CALL(cudaMemcpy(target, a, 32, UP));
  CALL(cudaMemcpy(target, a, 32, ACROSS));
  CALL(cudaMemcpy(target, source, 32, UP));
  CALL(cudaMemcpy(target, source, 32, DOWN));
  CALL(cudaMemcpy(a, b, 32, UP));
  CALL(cudaMemcpy(a, b, 32, DOWN));
  CALL(cudaMemcpy(a, pinned, 32, DOWN));
  CALL(cudaMemcpy(pinned, a, 32, UP));
  CALL(cudaMemcpy(pinned, a, 32, ACROSS));
  CALL(cudaMemcpy(managed, source, 32, DOWN));
  CALL(cudaMemcpyAsync(target, a, 32, UP, stream));
  CALL(cudaDeviceSynchronize());
  memset(target, 0, sizeof target);

  section("freed");
  MUST(cudaFree(a));
  CALL(cudaMemcpy(a, source, 32, UP));
  CALL(cudaMemset(a, 0, 32));
  MUST(cudaFree(b));
  MUST(cudaFree(managed));
  MUST(cudaFreeHost(pinned));
}

static void twoDimensions(cudaStream_t stream) {
  section("two dimensions");
  char *a, *b;
  size_t pitch;
  MUST(cudaMallocPitch(&a, &pitch, 16, 3));
  MUST(cudaMallocPitch(&b, &pitch, 16, 3));
  CALL(cudaMemcpy2D(a, pitch, source, 40, 16, 3, UP));
  CALL(cudaMemcpy2D(target, 16, a, pitch, 16, 3, DOWN));
  showTarget("three rows of four from rows of ten", 12);
  CALL(cudaMemset2D(b, pitch, 0, 16, 3));
  CALL(cudaMemcpy2D(b + pitch + 4, pitch, a, pitch, 8, 2, ACROSS));
  CALL(cudaMemcpy2D(target, 20, b, pitch, 16, 3, cudaMemcpyDefault));
  showTarget("a corner moved, in rows of five", 15);
  CALL(cudaMemset2DAsync(a + 4, pitch, 0xff, 4, 2, stream));
  CALL(cudaMemcpy2DAsync(target, 16, a, pitch, 16, 3, DOWN, stream));
  CALL(cudaStreamSynchronize(stream));
  showTarget("part of a column filled", 12);
  CALL(cudaMemcpy2D(target, 8, source, 40, 8, 2, cudaMemcpyHostToHost));
  showTarget("host to host", 4);
  CALL(cudaMemcpy2D(a, pitch, source, 16, 0, 3, UP));
  CALL(cudaMemcpy2D(a, pitch, source, 16, 16, 0, UP));
  CALL(cudaMemcpy2D(a, pitch, source, 8, 16, 3, UP));
  CALL(cudaMemcpy2D(a, 8, source, 16, 16, 3, UP));
  CALL(cudaMemcpy2D(a, pitch, source, 16, 16, 4, UP));
  CALL(cudaMemcpy2D(nullptr, pitch, source, 16, 16, 3, UP));
  CALL(cudaMemcpy2D(a, pitch, source, 16, 16, 3, cudaMemcpyKind(7)));
  CALL(cudaMemset2D(a, pitch, 0, 0, 3));
  CALL(cudaMemset2D(a, 8, 0, 16, 3));
  CALL(cudaMemset2D(a, pitch, 0, 16, 4));
  CALL(cudaMemset2D(nullptr, pitch, 0, 16, 3));
  MUST(cudaFree(a));
  MUST(cudaFree(b));
}

static void threeDimensions(cudaStream_t stream) {
  section("three dimensions");
  const cudaExtent whole = make_cudaExtent(12, 2, 2);
  cudaPitchedPtr volume;
  MUST(cudaMalloc3D(&volume, whole));
  cudaMemcpy3DParms up = {}, down = {};
  up.srcPtr = make_cudaPitchedPtr(source, 16, 16, 3);
  up.dstPtr = down.srcPtr = volume;
  down.dstPtr = make_cudaPitchedPtr(target, 12, 12, 2);
  up.extent = down.extent = whole;
  up.kind = UP;
  down.kind = DOWN;
  CALL(cudaMemcpy3D(&up));
  CALL(cudaMemcpy3D(&down));
  showTarget("3 x 2 x 2 from slices of 4 x 3", 12);
  CALL(cudaMemset3D(volume, 0, whole));
  up.srcPos = make_cudaPos(4, 1, 1);
  up.dstPos = make_cudaPos(4, 0, 1);
  up.extent = make_cudaExtent(8, 2, 1);
  CALL(cudaMemcpy3DAsync(&up, stream));
  CALL(cudaMemset3DAsync(volume, 0xff, make_cudaExtent(4, 1, 2), stream));
  CALL(cudaMemcpy3DAsync(&down, stream));
  CALL(cudaStreamSynchronize(stream));
  showTarget("a part, with positions", 12);

  cudaMemcpy3DParms wrong = down;
  wrong.extent.depth = 0;
  report("cudaMemcpy3D of no depth", cudaMemcpy3D(&wrong));
  wrong.extent.depth = 3;
  report("cudaMemcpy3D past the end", cudaMemcpy3D(&wrong));
  wrong = down;
  wrong.dstPtr.pitch = 8;
  report("cudaMemcpy3D wider than the pitch", cudaMemcpy3D(&wrong));
  wrong = down;
  wrong.srcPtr.ptr = nullptr;
  report("cudaMemcpy3D with no source", cudaMemcpy3D(&wrong));
  wrong = down;
  wrong.kind = cudaMemcpyKind(7);
  report("cudaMemcpy3D of no known kind", cudaMemcpy3D(&wrong));
  CALL(cudaMemcpy3D(nullptr));
  MUST(cudaFree(volume.ptr));
}

int main() {
  for (int i = 0; i < 1024; i++) source[i] = i + 1;
  cudaStream_t stream;
  MUST(cudaStreamCreate(&stream));
  linear(stream);
  twoDimensions(stream);
  threeDimensions(stream);
  MUST(cudaStreamDestroy(stream));
}
