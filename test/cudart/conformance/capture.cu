// Graphs captured from streams, and the calls that a capture forbids.
#include "probe.h"
#include <thread>

__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }

static int *numbers, *pinned;
static cudaStream_t stream, side;
static cudaEvent_t forked, joined;

static cudaStreamCaptureStatus statusOf(cudaStream_t of) {
  cudaStreamCaptureStatus status;
  MUST(cudaStreamIsCapturing(of, &status));
  return status;
}

static void endAndLaunch(int times) {
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  size_t nodes = 99, edges = 99;
  if (!CALL(cudaStreamEndCapture(stream, &graph))) return;
  MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
  MUST(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  SHOW(nodes);
  SHOW(edges);
  showDevice("before any launch", numbers, 2);
  MUST(cudaGraphInstantiate(&exec, graph));
  for (int i = 0; i < times; i++) CALL(cudaGraphLaunch(exec, stream));
  showDevice("after the launches", numbers, 2);
  MUST(cudaGraphExecDestroy(exec));
  MUST(cudaGraphDestroy(graph));
  MUST(cudaMemset(numbers, 0, 8));
  MUST(cudaDeviceSynchronize());
}

static void rightCaptures() {
  section("one stream");
  SHOW(statusOf(stream));
  CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(statusOf(stream));
  CALL(cudaMemsetAsync(numbers + 1, 0, 4, stream));
  for (int digit = 1; digit <= 2; digit++) LAUNCH(append<<<1, 1, 0, stream>>>(numbers, digit));
  CALL(cudaMemcpyAsync(pinned, numbers, 4, cudaMemcpyDeviceToHost, stream));
  CALL(cudaLaunchHostFunc(stream, [](void *data) { *(int *)data *= -1; }, pinned));
  CALL(cudaMemcpyAsync(numbers + 1, pinned, 4, cudaMemcpyHostToDevice, stream));
  endAndLaunch(2);
  SHOW(statusOf(stream));

  section("fork and join");
  CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  append<<<1, 1, 0, stream>>>(numbers + 1, 1);
  CALL(cudaEventRecord(forked, stream));
  SHOW(statusOf(side));
  CALL(cudaStreamWaitEvent(side, forked));
  SHOW(statusOf(side));
  cudaStreamCaptureStatus status;
  unsigned long long id = 1, sideId = 2;
  CALL(cudaStreamGetCaptureInfo(stream, &status, &id));
  CALL(cudaStreamGetCaptureInfo(side, &status, &sideId));
  SHOW(id == sideId);
  append<<<1, 1, 0, stream>>>(numbers, 2);
  append<<<1, 1, 0, side>>>(numbers + 1, 3);
  CALL(cudaEventRecord(joined, side));
  CALL(cudaStreamWaitEvent(stream, joined));
  append<<<1, 1, 0, stream>>>(numbers + 1, 4);
  endAndLaunch(1);
  SHOW(statusOf(side));

  section("a copy reads its source at the launch");
  *pinned = 1;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  CALL(cudaMemcpyAsync(numbers, pinned, 4, cudaMemcpyHostToDevice, stream));
  *pinned = 2;
  endAndLaunch(1);

  section("stream-ordered memory");
  int *scratch = nullptr;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CALL(cudaMallocAsync(&scratch, 4, stream));
  CALL(cudaMemsetAsync(scratch, 0, 4, stream));
  append<<<1, 1, 0, stream>>>(scratch, 8);
  CALL(cudaMemcpyAsync(numbers, scratch, 4, cudaMemcpyDeviceToDevice, stream));
  CALL(cudaFreeAsync(scratch, stream));
  endAndLaunch(2);

  section("nothing captured");
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  endAndLaunch(1);
}

// Does `action` in the middle of a capture, and shows what has become of the capture.
template <class Action>
void during(const char *title, Action action, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  section(title);
  MUST(cudaStreamBeginCapture(stream, mode));
  append<<<1, 1, 0, stream>>>(numbers, 1);
  action();
  SHOW(statusOf(stream));
  LAUNCH(append<<<1, 1, 0, stream>>>(numbers, 2));
  cudaGraph_t graph = nullptr;
  if (CALL(cudaStreamEndCapture(stream, &graph))) MUST(cudaGraphDestroy(graph));
  SHOW(statusOf(stream));
}

static void wrongCaptures() {
  section("beginning and ending");
  cudaGraph_t graph;
  CALL(cudaStreamEndCapture(stream, &graph));
  CALL(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureMode(9)));

  int host;
  void *memory[4] = {};
  during("beginning twice", [] { CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); });
  during("waiting for the stream", [] { CALL(cudaStreamSynchronize(stream)); });
  during("querying the stream", [] { CALL(cudaStreamQuery(stream)); });
  during("waiting for the device", [] { CALL(cudaDeviceSynchronize()); });
  during("a blocking copy", [&] { CALL(cudaMemcpy(&host, numbers, 4, cudaMemcpyDeviceToHost)); });
  during("a launch in the default stream", [] { LAUNCH(append<<<1, 1>>>(numbers + 1, 0)); });
  during("a launch in another stream", [] { LAUNCH(append<<<1, 1, 0, side>>>(numbers + 1, 5)); });
  during("a failed launch", [] { LAUNCH(append<<<1, 2048, 0, stream>>>(numbers, 0)); });
  during("allocating", [&] { CALL(cudaMalloc(&memory[0], 16)); });
  during("allocating in a relaxed capture", [&] { CALL(cudaMalloc(&memory[1], 16)); }, cudaStreamCaptureModeRelaxed);
  during("another thread allocates", [&] { std::thread([&] { CALL(cudaMalloc(&memory[2], 16)); }).join(); });
  during("another thread allocates in a thread-local capture",
         [&] { std::thread([&] { CALL(cudaMalloc(&memory[3], 16)); }).join(); }, cudaStreamCaptureModeThreadLocal);
  for (void *allocation : memory) MUST(cudaFree(allocation));
  during("waiting for a captured event", [] {
    MUST(cudaEventRecord(forked, stream));
    CALL(cudaEventSynchronize(forked));
  });
  during("querying a captured event", [] {
    MUST(cudaEventRecord(forked, stream));
    CALL(cudaEventQuery(forked));
  });
  MUST(cudaEventRecord(joined, side));
  MUST(cudaEventSynchronize(joined));
  during("depending on an event from outside", [] { CALL(cudaStreamWaitEvent(stream, joined)); });
  CALL(cudaDeviceSynchronize());
  showDevice("only the other stream's launch ran", numbers, 2);
  during("a fork that is never joined", [] {
    MUST(cudaEventRecord(forked, stream));
    MUST(cudaStreamWaitEvent(side, forked));
    append<<<1, 1, 0, side>>>(numbers + 1, 3);
  });
}

int main() {
  numbers = deviceZeros<int>(2);
  MUST(cudaMallocHost(&pinned, 4));
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamCreate(&side));
  MUST(cudaEventCreate(&forked));
  MUST(cudaEventCreate(&joined));
  // Loads the kernel before any capture.
  append<<<1, 1>>>(numbers, 0);
  MUST(cudaDeviceSynchronize());
  rightCaptures();
  wrongCaptures();
  section("afterwards");
  CALL(cudaEventDestroy(forked));
  CALL(cudaEventDestroy(joined));
  CALL(cudaStreamDestroy(side));
  CALL(cudaStreamDestroy(stream));
  CALL(cudaFreeHost(pinned));
  CALL(cudaFree(numbers));
}
