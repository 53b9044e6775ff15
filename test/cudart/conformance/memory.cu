// Allocating and freeing device, pitched, pinned, registered, managed and stream-ordered memory.
#include "probe.h"

__global__ void add(int *values, int amount) { values[threadIdx.x] += amount + threadIdx.x; }

static void showPointer(const char *label, const void *pointer) {
  cudaPointerAttributes a;
  memset(&a, 0xff, sizeof a);
  if (!report(label, cudaPointerGetAttributes(&a, pointer))) return;
  auto relation = [&](const void *p) { return !p ? "null" : p == pointer ? "the same" : "another"; };
  printf("%s: type %d, device %d, device pointer %s, host pointer %s\n", label, a.type, a.device,
         relation(a.devicePointer), relation(a.hostPointer));
}

static void deviceMemory() {
  section("device");
  int *device = nullptr, onStack = 0;
  void *other = &onStack;
  CALL(cudaMalloc(&device, 1000));
  SHOW(uintptr_t(device) % 256);
  showPointer("device memory", device);
  showPointer("inside device memory", device + 10);
  showPointer("the stack", &onStack);
  showPointer("null", nullptr);
  CALL(cudaPointerGetAttributes(nullptr, device));
  CALL(cudaMalloc(&other, 0));
  SHOW(other == nullptr);
  CALL(cudaMalloc(&other, TOO_LARGE));
  CALL(cudaMalloc(&other, size_t(-1)));
  CALL(cudaMalloc((void **)nullptr, 16));
  CALL(cudaFree(nullptr));
  CALL(cudaFree(device + 1));
  CALL(cudaFree(&onStack));
  void *heap = malloc(64);
  CALL(cudaFree(heap));
  CALL(cudaFreeHost(heap));
  free(heap);
  CALL(cudaFreeHost(device));
  CALL(cudaFree(device));
  report("cudaFree(device) again", cudaFree(device));
  showPointer("freed device memory", device);
}

static void pitchedMemory() {
  section("pitched");
  void *rows = nullptr;
  size_t pitch = 0;
  for (size_t width : {1, 512, 513, 3000}) {
    SHOW(width);
    CALL(cudaMallocPitch(&rows, &pitch, width, 3));
    SHOW(pitch);
    CALL(cudaFree(rows));
  }
  CALL(cudaMallocPitch(&rows, &pitch, 0, 3));
  SHOW(rows == nullptr);
  CALL(cudaMallocPitch(&rows, &pitch, 16, 0));
  SHOW(rows == nullptr);
  CALL(cudaMallocPitch(&rows, &pitch, 1 << 24, 1 << 24));
  CALL(cudaMallocPitch((void **)nullptr, &pitch, 16, 3));
  CALL(cudaMallocPitch(&rows, nullptr, 16, 3));

  cudaPitchedPtr volume = {};
  CALL(cudaMalloc3D(&volume, make_cudaExtent(20, 3, 2)));
  SHOW(volume.pitch);
  SHOW(volume.xsize);
  SHOW(volume.ysize);
  CALL(cudaFree(volume.ptr));
  CALL(cudaMalloc3D(&volume, make_cudaExtent(20, 3, 0)));
  SHOW(volume.ptr == nullptr);
  CALL(cudaMalloc3D(nullptr, make_cudaExtent(20, 3, 2)));
}

static void pinnedMemory() {
  section("pinned");
  int *pinned = nullptr, *mapped = nullptr, onStack = 0;
  void *other = &onStack;
  unsigned flags = 99;
  CALL(cudaMallocHost((void **)&pinned, 64));
  showPointer("pinned memory", pinned);
  showPointer("inside pinned memory", pinned + 3);
  memset(pinned, 0, 64);
  CALL(cudaHostGetDevicePointer(&mapped, pinned + 2, 0));
  SHOW(mapped == pinned + 2);
  LAUNCH(add<<<1, 4>>>(mapped, 10));
  CALL(cudaDeviceSynchronize());
  showArray("written through the mapping", pinned, 8);
  CALL(cudaHostGetDevicePointer(&mapped, pinned, 1));
  CALL(cudaHostGetDevicePointer(&mapped, &onStack, 0));
  CALL(cudaHostGetDevicePointer((void **)nullptr, pinned, 0));
  CALL(cudaHostGetFlags(&flags, pinned));
  SHOW(flags);
  CALL(cudaHostGetFlags(&flags, &onStack));
  CALL(cudaFreeHost(pinned));
  report("cudaFreeHost(pinned) again", cudaFreeHost(pinned));
  CALL(cudaFreeHost(nullptr));

  for (unsigned asked : {cudaHostAllocDefault, cudaHostAllocPortable, cudaHostAllocMapped, cudaHostAllocWriteCombined}) {
    SHOW(asked);
    CALL(cudaHostAlloc(&pinned, 64, asked));
    CALL(cudaHostGetFlags(&flags, pinned));
    SHOW(flags);
    CALL(cudaFreeHost(pinned));
  }
  CALL(cudaMallocHost(&other, 0));
  SHOW(other == nullptr);
  CALL(cudaHostAlloc(&other, 64, BAD_FLAGS));
  CALL(cudaHostAlloc((void **)nullptr, 64, 0));
  CALL(cudaMallocHost((void **)nullptr, 64));

  MUST(cudaMallocHost(&pinned, 64));
  CALL(cudaFree(pinned));
  CALL(cudaFreeHost(pinned));
  MUST(cudaMallocHost(&pinned, 64));
  CALL(cudaFreeHost(pinned + 1));
  CALL(cudaFreeHost(pinned));
}

static void registeredMemory() {
  section("registered");
  int *pages = (int *)aligned_alloc(4096, 8192), *mapped = nullptr;
  memset(pages, 0, 8192);
  CALL(cudaHostUnregister(pages));
  CALL(cudaHostRegister(pages, 0, 0));
  CALL(cudaHostRegister(nullptr, 4096, 0));
  CALL(cudaHostRegister(pages, 4096, BAD_FLAGS));
  CALL(cudaHostRegister(pages, 8192, cudaHostRegisterMapped));
  CALL(cudaHostRegister(pages, 8192, cudaHostRegisterMapped));
  CALL(cudaHostRegister(pages + 1024, 4096, 0));
  cudaPointerAttributes attributes = {};
  CALL(cudaPointerGetAttributes(&attributes, pages));
  SHOW(attributes.type);
  if (CALL(cudaHostGetDevicePointer(&mapped, pages, 0))) LAUNCH(add<<<1, 4>>>(mapped, 20));
  CALL(cudaDeviceSynchronize());
  showArray("written through the mapping", pages, 4);
  CALL(cudaHostUnregister(pages));
  CALL(cudaHostUnregister(pages));
  CALL(cudaHostUnregister(nullptr));
  showPointer("no longer registered", pages);
  free(pages);
}

static void managedMemory() {
  section("managed");
  const size_t bytes = 4096;
  const cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0}, cpu = {cudaMemLocationTypeHost, 0};
  const cudaMemLocation nowhere = {cudaMemLocationTypeDevice, NO_DEVICE};
  int *managed = nullptr, *device = deviceZeros<int>(4), answer = -9;
  void *other = &answer;
  cudaStream_t stream;
  MUST(cudaStreamCreate(&stream));
  CALL(cudaMallocManaged(&managed, bytes));
  showPointer("managed memory", managed);
  for (int i = 0; i < 4; i++) managed[i] = 100 * i;
  CALL(cudaMemPrefetchAsync(managed, bytes, gpu, 0, stream));
  LAUNCH(add<<<1, 4, 0, stream>>>(managed, 1));
  CALL(cudaMemPrefetchAsync(managed, bytes, cpu, 0, stream));
  CALL(cudaStreamSynchronize(stream));
  showArray("after the kernel", managed, 4);
  CALL(cudaMemPrefetchAsync(managed, 0, gpu, 0, stream));
  CALL(cudaMemPrefetchAsync(managed, bytes, nowhere, 0, stream));
  CALL(cudaMemPrefetchAsync(managed, bytes, gpu, BAD_FLAGS, stream));
  CALL(cudaMemPrefetchAsync(device, 16, gpu, 0, stream));

  CALL(cudaMemAdvise(managed, bytes, cudaMemAdviseSetReadMostly, gpu));
  CALL(cudaMemRangeGetAttribute(&answer, 4, cudaMemRangeAttributeReadMostly, managed, bytes));
  SHOW(answer);
  CALL(cudaMemAdvise(managed, bytes, cudaMemAdviseUnsetReadMostly, gpu));
  CALL(cudaMemAdvise(managed, bytes, cudaMemAdviseSetPreferredLocation, cpu));
  CALL(cudaMemAdvise(managed, bytes, cudaMemAdviseSetAccessedBy, gpu));
  CALL(cudaMemAdvise(managed, bytes, cudaMemAdviseSetPreferredLocation, nowhere));
  CALL(cudaMemAdvise(managed, bytes, cudaMemoryAdvise(99), gpu));
  CALL(cudaMemAdvise(managed, 0, cudaMemAdviseSetReadMostly, gpu));
  CALL(cudaMemAdvise(device, 16, cudaMemAdviseSetReadMostly, gpu));

  CALL(cudaStreamAttachMemAsync(stream, managed, 0, cudaMemAttachSingle));
  LAUNCH(add<<<1, 4, 0, stream>>>(managed, 1));
  CALL(cudaStreamAttachMemAsync(stream, managed, 0, cudaMemAttachHost));
  CALL(cudaStreamSynchronize(stream));
  showArray("attached to the host", managed, 4);
  CALL(cudaStreamAttachMemAsync(stream, managed, bytes, cudaMemAttachGlobal));
  CALL(cudaStreamAttachMemAsync(stream, managed, 16, cudaMemAttachGlobal));
  CALL(cudaStreamAttachMemAsync(stream, managed, 0, BAD_FLAGS));
  CALL(cudaStreamAttachMemAsync(stream, device, 0, cudaMemAttachGlobal));
  CALL(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachSingle));
  CALL(cudaDeviceSynchronize());

  CALL(cudaFree(managed + 1));
  CALL(cudaFree(managed));
  report("cudaFree(managed) again", cudaFree(managed));
  CALL(cudaMallocManaged(&managed, 64, cudaMemAttachHost));
  CALL(cudaFreeHost(managed));
  CALL(cudaFree(managed));
  CALL(cudaMallocManaged(&other, 0));
  SHOW(other == nullptr);
  CALL(cudaMallocManaged(&other, 64, 0));
  CALL(cudaMallocManaged(&other, 64, cudaMemAttachSingle));
  CALL(cudaMallocManaged((void **)nullptr, 64));
  MUST(cudaStreamDestroy(stream));
  MUST(cudaFree(device));
}

static void streamOrderedMemory() {
  section("stream-ordered");
  int *values = nullptr, host[4] = {};
  void *other = host;
  cudaStream_t stream;
  MUST(cudaStreamCreate(&stream));
  CALL(cudaMallocAsync(&values, 16, stream));
  CALL(cudaMemsetAsync(values, 0, 16, stream));
  LAUNCH(add<<<1, 4, 0, stream>>>(values, 5));
  CALL(cudaMemcpyAsync(host, values, 16, cudaMemcpyDeviceToHost, stream));
  showPointer("stream-ordered memory", values);
  CALL(cudaFreeAsync(values, stream));
  CALL(cudaStreamSynchronize(stream));
  showArray("after the kernel", host, 4);
  CALL(cudaMallocAsync(&values, 16, stream));
  CALL(cudaStreamSynchronize(stream));
  CALL(cudaFree(values));
  CALL(cudaMalloc(&values, 16));
  CALL(cudaFreeAsync(values, stream));
  CALL(cudaFreeAsync(nullptr, stream));
  CALL(cudaMallocAsync(&other, 0, stream));
  SHOW(other == nullptr);
  CALL(cudaMallocAsync(&other, TOO_LARGE, stream));
  CALL(cudaMallocAsync((void **)nullptr, 16, stream));
  CALL(cudaStreamSynchronize(stream));

  section("pools");
  cudaMemPool_t standard = nullptr, current = nullptr, own = nullptr;
  uint64_t threshold = 1 << 20, answer = 9;
  CALL(cudaDeviceGetDefaultMemPool(&standard, NO_DEVICE));
  CALL(cudaDeviceGetDefaultMemPool(nullptr, 0));
  CALL(cudaDeviceGetDefaultMemPool(&standard, 0));
  CALL(cudaDeviceGetMemPool(&current, 0));
  SHOW(current == standard);
  CALL(cudaMemPoolGetAttribute(standard, cudaMemPoolAttrReleaseThreshold, &answer));
  SHOW(answer);
  CALL(cudaMemPoolSetAttribute(standard, cudaMemPoolAttrReleaseThreshold, &threshold));
  CALL(cudaMemPoolGetAttribute(standard, cudaMemPoolAttrReleaseThreshold, &answer));
  SHOW(answer);
  CALL(cudaMemPoolSetAttribute(standard, cudaMemPoolAttrUsedMemCurrent, &threshold));
  CALL(cudaMemPoolSetAttribute(standard, cudaMemPoolAttr(99), &threshold));
  cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  CALL(cudaMemPoolSetAccess(standard, &access, 1));
  access.location.id = NO_DEVICE;
  report("cudaMemPoolSetAccess for no device", cudaMemPoolSetAccess(standard, &access, 1));
  CALL(cudaMemPoolTrimTo(standard, 0));

  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  if (CALL(cudaMemPoolCreate(&own, &properties))) {
    CALL(cudaMallocFromPoolAsync(&values, 1024, own, stream));
    CALL(cudaStreamSynchronize(stream));
    CALL(cudaMemPoolGetAttribute(own, cudaMemPoolAttrUsedMemCurrent, &answer));
    SHOW(answer);
    CALL(cudaFreeAsync(values, stream));
    CALL(cudaStreamSynchronize(stream));
    CALL(cudaMemPoolGetAttribute(own, cudaMemPoolAttrUsedMemCurrent, &answer));
    SHOW(answer);
    CALL(cudaMemPoolDestroy(own));
  }
  CALL(cudaMemPoolDestroy(standard));
  MUST(cudaStreamDestroy(stream));
}

int main() {
  deviceMemory();
  pitchedMemory();
  pinnedMemory();
  registeredMemory();
  managedMemory();
  streamOrderedMemory();
}
