// Streams, their order, callbacks, events and calls from several host threads.
#include "probe.h"
#include <thread>
#include <vector>

// Appends a decimal digit, so the number spells the order in which kernels ran.
// The delay lets a kernel that is wrongly unordered overtake this one.
__global__ void append(int *number, int digit, int delay = 0) {
  int before = *(volatile int *)number;
  for (int i = 0; i < delay; i++) __nanosleep(1000);
  *number = before * 10 + digit;
}
constexpr int SLOW = 500;

static void showOrder(const char *label, int *number) {
  MUST(cudaDeviceSynchronize());
  showDevice(label, number, 1);
  MUST(cudaMemset(number, 0, 4));
  MUST(cudaDeviceSynchronize());
}

static void creating() {
  section("creating streams");
  cudaStream_t stream;
  unsigned flags = 9;
  int priority = 9, least = 9, greatest = 9;
  CALL(cudaStreamCreate(&stream));
  CALL(cudaStreamGetFlags(stream, &flags));
  SHOW(flags);
  CALL(cudaStreamGetPriority(stream, &priority));
  SHOW(priority);
  CALL(cudaStreamQuery(stream));
  CALL(cudaStreamSynchronize(stream));
  CALL(cudaStreamGetFlags(stream, nullptr));
  CALL(cudaStreamDestroy(stream));
  CALL(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CALL(cudaStreamGetFlags(stream, &flags));
  SHOW(flags);
  CALL(cudaStreamDestroy(stream));
  CALL(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  SHOW(least);
  SHOW(greatest);
  for (int asked : {-1, -100, 100}) {
    SHOW(asked);
    CALL(cudaStreamCreateWithPriority(&stream, cudaStreamDefault, asked));
    CALL(cudaStreamGetPriority(stream, &priority));
    SHOW(priority);
    MUST(cudaStreamDestroy(stream));
  }
  CALL(cudaStreamCreate(nullptr));
  CALL(cudaStreamCreateWithFlags(&stream, BAD_FLAGS));
  CALL(cudaStreamCreateWithPriority(&stream, BAD_FLAGS, 0));
  CALL(cudaStreamSynchronize(0));
  CALL(cudaStreamSynchronize(cudaStreamLegacy));
  CALL(cudaStreamSynchronize(cudaStreamPerThread));
  CALL(cudaStreamQuery(0));
  CALL(cudaStreamGetFlags(0, &flags));
  SHOW(flags);
  CALL(cudaStreamDestroy(0));
}

static void attributes(cudaStream_t stream, int *number) {
  section("attributes");
  cudaStreamAttrValue value = {}, answer = {};
  value.accessPolicyWindow = {number, 4, 0.5f, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
  CALL(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  CALL(cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &answer));
  SHOW(answer.accessPolicyWindow.hitProp);
  SHOW(answer.accessPolicyWindow.hitRatio);
  value.accessPolicyWindow.hitRatio = 2;
  report("a hit ratio of 2", cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  value = {};
  report("no window", cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  CALL(cudaStreamSetAttribute(stream, cudaStreamAttrID(999), &value));
}

static void ordering(cudaStream_t a, cudaStream_t b, int *number) {
  section("order");
  append<<<1, 1, 0, a>>>(number, 1, SLOW);
  append<<<1, 1, 0, a>>>(number, 2);
  showOrder("within a stream", number);
  append<<<1, 1, 0, a>>>(number, 1, SLOW);
  append<<<1, 1>>>(number, 2, SLOW);
  append<<<1, 1, 0, b>>>(number, 3);
  showOrder("the default stream waits and is waited for", number);
  append<<<1, 1, 0, cudaStreamPerThread>>>(number, 1, SLOW);
  append<<<1, 1, 0, cudaStreamLegacy>>>(number, 2, SLOW);
  append<<<1, 1, 0, cudaStreamPerThread>>>(number, 3);
  showOrder("the per-thread stream and the legacy stream", number);
  append<<<1, 1, 0, a>>>(number, 4, SLOW);
  showDevice("cudaMemcpy waits for a blocking stream", number, 1);
  append<<<1, 1, 0, a>>>(number, 5, SLOW);
  MUST(cudaMemset(number, 0, 4));
  append<<<1, 1, 0, b>>>(number, 6);
  showOrder("cudaMemset is in the default stream", number);

  cudaStream_t first, second;
  cudaEvent_t done;
  MUST(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  MUST(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  MUST(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  append<<<1, 1, 0, first>>>(number, 1, SLOW);
  CALL(cudaEventRecord(done, first));
  CALL(cudaStreamWaitEvent(second, done));
  append<<<1, 1, 0, second>>>(number, 2, SLOW);
  CALL(cudaEventRecord(done, second));
  CALL(cudaStreamWaitEvent(0, done));
  append<<<1, 1>>>(number, 3);
  CALL(cudaEventDestroy(done));
  showOrder("non-blocking streams joined by one event", number);
  append<<<1, 1, 0, first>>>(number, 7, SLOW);
  CALL(cudaStreamDestroy(first));
  showOrder("a destroyed stream finishes its work", number);
  MUST(cudaStreamDestroy(second));
}

struct Visit {
  int *number, seen;
  cudaStream_t stream;
  cudaError_t status;
};

static void hostFunction(void *data) {
  Visit *visit = (Visit *)data;
  visit->seen = *visit->number;
  *visit->number = visit->seen * 10 + 9;
}

static void callback(cudaStream_t stream, cudaError_t status, void *data) {
  ((Visit *)data)->stream = stream;
  ((Visit *)data)->status = status;
  hostFunction(data);
}

static void callbacks(cudaStream_t stream) {
  section("callbacks");
  int *pinned;
  MUST(cudaMallocHost(&pinned, 4));
  *pinned = 0;
  Visit one = {pinned}, two = {pinned, 0, nullptr, cudaErrorUnknown}, three = {pinned};
  append<<<1, 1, 0, stream>>>(pinned, 1, SLOW);
  CALL(cudaLaunchHostFunc(stream, hostFunction, &one));
  append<<<1, 1, 0, stream>>>(pinned, 2);
  CALL(cudaStreamAddCallback(stream, callback, &two, 0));
  append<<<1, 1, 0, stream>>>(pinned, 3);
  CALL(cudaStreamSynchronize(stream));
  SHOW(one.seen);
  SHOW(two.seen);
  SHOW(two.stream == stream);
  SHOW(two.status);
  SHOW(*pinned);
  CALL(cudaLaunchHostFunc(0, hostFunction, &three));
  CALL(cudaDeviceSynchronize());
  SHOW(three.seen);
  CALL(cudaStreamAddCallback(stream, callback, &two, 1));
  CALL(cudaDeviceSynchronize());
  MUST(cudaFreeHost(pinned));
}

static void events(cudaStream_t stream, int *number) {
  section("events");
  cudaEvent_t start, stop, untimed, blocking, other;
  float ms = -1;
  CALL(cudaEventCreate(&start));
  CALL(cudaEventCreateWithFlags(&stop, cudaEventDefault));
  CALL(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  CALL(cudaEventCreateWithFlags(&blocking, cudaEventBlockingSync));
  CALL(cudaEventCreate(nullptr));
  CALL(cudaEventCreateWithFlags(&other, BAD_FLAGS));
  CALL(cudaEventCreateWithFlags(&other, cudaEventInterprocess));

  section("unrecorded events");
  CALL(cudaEventQuery(start));
  CALL(cudaEventSynchronize(start));
  CALL(cudaStreamWaitEvent(stream, start));
  CALL(cudaEventElapsedTime(&ms, start, stop));
  CALL(cudaEventRecord(start, stream));
  CALL(cudaEventSynchronize(start));
  CALL(cudaEventElapsedTime(&ms, start, stop));

  section("recorded events");
  append<<<1, 1, 0, stream>>>(number, 1, SLOW);
  CALL(cudaEventRecordWithFlags(stop, stream, cudaEventRecordDefault));
  CALL(cudaEventRecord(untimed, stream));
  CALL(cudaEventRecord(blocking));
  CALL(cudaEventSynchronize(blocking));
  CALL(cudaEventQuery(stop));
  CALL(cudaEventElapsedTime(&ms, start, stop));
  // A simulated time is NaN, which is neither negative nor positive.
  SHOW(ms < 0);
  CALL(cudaEventElapsedTime(&ms, stop, start));
  SHOW(ms > 0);
  CALL(cudaEventElapsedTime(&ms, start, blocking));
  CALL(cudaEventElapsedTime(&ms, start, untimed));
  CALL(cudaEventElapsedTime(nullptr, start, stop));
  CALL(cudaEventRecordWithFlags(stop, stream, BAD_FLAGS));
  CALL(cudaStreamWaitEvent(stream, stop, BAD_FLAGS));

  section("null events");
  CALL(cudaEventRecord(nullptr, stream));
  CALL(cudaEventQuery(nullptr));
  CALL(cudaEventSynchronize(nullptr));
  CALL(cudaEventElapsedTime(&ms, nullptr, stop));
  CALL(cudaStreamWaitEvent(stream, nullptr));
  CALL(cudaEventDestroy(nullptr));
  for (cudaEvent_t event : {start, stop, untimed, blocking}) CALL(cudaEventDestroy(event));
}

static void threads() {
  section("host threads");
  int results[4] = {}, devices[4] = {-1, -1, -1, -1}, *kept[4];
  std::vector<std::thread> workers;
  for (int t = 0; t < 4; t++)
    workers.emplace_back([&, t] {
      cudaStream_t stream = cudaStreamPerThread;
      MUST(cudaGetDevice(&devices[t]));
      if (t % 2) MUST(cudaStreamCreate(&stream));
      MUST(cudaMalloc(&kept[t], 4));
      MUST(cudaMemsetAsync(kept[t], 0, 4, stream));
      for (int i = 1; i <= 3; i++) append<<<1, 1, 0, stream>>>(kept[t], t + i);
      MUST(cudaMemcpyAsync(&results[t], kept[t], 4, cudaMemcpyDeviceToHost, stream));
      MUST(cudaStreamSynchronize(stream));
      if (t % 2) MUST(cudaStreamDestroy(stream));
    });
  for (auto &worker : workers) worker.join();
  showArray("devices", devices, 4);
  showArray("results", results, 4);
  showDevice("memory outlives its thread", kept[3], 1);
  for (int *memory : kept) CALL(cudaFree(memory));
}

int main() {
  creating();
  int *number = deviceZeros<int>(1);
  cudaStream_t a, b;
  MUST(cudaStreamCreate(&a));
  MUST(cudaStreamCreate(&b));
  ordering(a, b, number);
  callbacks(a);
  events(a, number);
  attributes(b, number);
  threads();
  MUST(cudaStreamDestroy(a));
  MUST(cudaStreamDestroy(b));
  MUST(cudaFree(number));
}
