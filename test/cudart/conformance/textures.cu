// Arrays, textures and surfaces. Filtered reads use weights of a half, which every GPU computes exactly.
#include "probe.h"
#pragma nv_diag_suppress 1444
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

constexpr auto UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost, ACROSS = cudaMemcpyDeviceToDevice;
static const cudaChannelFormatDesc FLOAT = cudaCreateChannelDesc<float>();
static float source[256], target[256], *out;

__global__ void fetch(cudaTextureObject_t t, float *out) { out[threadIdx.x] = tex1Dfetch<float>(t, threadIdx.x); }
__global__ void fetchColour(cudaTextureObject_t t, float *out) { *(float4 *)out = tex1Dfetch<float4>(t, 1); }
__global__ void read1D(cudaTextureObject_t t, float *out) { out[threadIdx.x] = tex1D<float>(t, threadIdx.x + 0.5f); }
__global__ void read2D(cudaTextureObject_t t, float *out, float x, float step, float y) {
  out[threadIdx.x] = tex2D<float>(t, x + step * threadIdx.x, y);
}
__global__ void read3D(cudaTextureObject_t t, float *out) {
  out[threadIdx.x] = tex3D<float>(t, 1.5f, 0.5f, threadIdx.x + 0.5f);
}
__global__ void readLayers(cudaTextureObject_t t, float *out) {
  out[threadIdx.x] = tex2DLayered<float>(t, 0.5f, 1.5f, threadIdx.x);
}
__global__ void readFaces(cudaTextureObject_t t, float *out) {
  int axis = threadIdx.x / 2;
  float sign = threadIdx.x % 2 ? -1 : 1;
  out[threadIdx.x] = texCubemap<float>(t, axis == 0 ? sign : 0.5f, axis == 1 ? sign : 0.5f, axis == 2 ? sign : 0.5f);
}
__global__ void negate(cudaSurfaceObject_t s) {
  surf2Dwrite(-surf2Dread<float>(s, threadIdx.x * 4, threadIdx.y), s, threadIdx.x * 4, threadIdx.y);
}

static void showTarget(const char *label, int count) {
  showArray(label, target, count);
  memset(target, 0, sizeof target);
}

static void showFormat(const char *label, cudaChannelFormatDesc format) {
  int fields[] = {format.x, format.y, format.z, format.w, format.f};
  showArray(label, fields, 5);
}

static cudaResourceDesc over(cudaArray_t array) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

static cudaTextureDesc sampling(cudaTextureAddressMode mode = cudaAddressModeClamp, bool normalized = false,
                                cudaTextureFilterMode filter = cudaFilterModePoint) {
  cudaTextureDesc description = {};
  for (auto &axis : description.addressMode) axis = mode;
  description.normalizedCoords = normalized;
  description.filterMode = filter;
  return description;
}

// Makes a texture, has `launch` read it into `out`, and prints `count` values.
template <class Launch>
void sample(const char *label, cudaResourceDesc resource, cudaTextureDesc description, int count, Launch launch) {
  cudaTextureObject_t texture = 0;
  if (!report(label, cudaCreateTextureObject(&texture, &resource, &description, nullptr))) return;
  launch(texture);
  showDevice(label, out, count);
  MUST(cudaDestroyTextureObject(texture));
}

static void tryTexture(const char *label, cudaResourceDesc resource, cudaTextureDesc description) {
  cudaTextureObject_t texture = 0;
  if (report(label, cudaCreateTextureObject(&texture, &resource, &description, nullptr)))
    MUST(cudaDestroyTextureObject(texture));
}

static void arrays() {
  section("formats");
  showFormat("float", FLOAT);
  showFormat("uchar4", cudaCreateChannelDesc<uchar4>());
  showFormat("short2", cudaCreateChannelDesc(16, 16, 0, 0, cudaChannelFormatKindSigned));

  section("arrays");
  cudaArray_t a = nullptr, b = nullptr, other = nullptr;
  cudaChannelFormatDesc format = {};
  cudaExtent extent = {};
  unsigned flags = 9;
  CALL(cudaMallocArray(&a, &FLOAT, 4, 3));
  CALL(cudaMallocArray(&b, &FLOAT, 4, 3));
  CALL(cudaArrayGetInfo(&format, &extent, &flags, a));
  showFormat("its format", format);
  SHOW(extent.width);
  SHOW(extent.height);
  SHOW(extent.depth);
  SHOW(flags);
  format = {};
  CALL(cudaGetChannelDesc(&format, a));
  showFormat("its format", format);
  CALL(cudaMemcpy2DToArray(a, 0, 0, source, 40, 16, 3, UP));
  CALL(cudaMemcpy2DFromArray(target, 16, a, 0, 0, 16, 3, DOWN));
  showTarget("three rows of four from rows of ten", 12);
  CALL(cudaMemcpy2DFromArray(out, 8, a, 4, 1, 8, 2, ACROSS));
  showDevice("a part, to device memory", out, 4);
  CALL(cudaMemcpyToArray(b, 0, 0, source, 48, UP));
  CALL(cudaMemcpyToArray(b, 8, 0, source + 100, 16, UP));
  CALL(cudaMemcpyFromArray(target, b, 0, 0, 48, DOWN));
  showTarget("a run of bytes goes on in the next row", 12);
  CALL(cudaMemcpy2DArrayToArray(b, 0, 0, a, 8, 2, 8, 1));
  CALL(cudaMemcpy2DToArrayAsync(b, 12, 2, source + 50, 4, 4, 1, UP));
  CALL(cudaMemcpy2DFromArrayAsync(target, 16, b, 0, 0, 16, 3, DOWN));
  CALL(cudaDeviceSynchronize());
  showTarget("from an array and in a stream", 12);

  CALL(cudaMemcpy2DToArray(a, 0, 0, source, 20, 20, 3, UP));
  CALL(cudaMemcpy2DToArray(a, 0, 1, source, 16, 16, 3, UP));
  CALL(cudaMemcpy2DToArray(a, 0, 0, source, 8, 16, 3, UP));
  CALL(cudaMemcpy2DToArray(a, 0, 0, source, 16, 0, 3, UP));
  CALL(cudaMemcpy2DToArray(a, 0, 0, source, 16, 16, 3, DOWN));
  CALL(cudaMemcpy2DToArray(nullptr, 0, 0, source, 16, 16, 3, UP));
  CALL(cudaMemcpy2DFromArray(target, 16, a, 0, 0, 16, 4, DOWN));
  CALL(cudaMemcpy2DFromArray(target, 16, a, 0, 0, 16, 3, UP));
  CALL(cudaMemcpyToArray(a, 0, 0, source, 64, UP));
  const auto threeChannels = cudaCreateChannelDesc(32, 32, 32, 0, cudaChannelFormatKindFloat);
  const auto unevenChannels = cudaCreateChannelDesc(8, 16, 0, 0, cudaChannelFormatKindSigned);
  const auto eightBitFloat = cudaCreateChannelDesc(8, 0, 0, 0, cudaChannelFormatKindFloat);
  CALL(cudaMallocArray(&other, &threeChannels, 4, 3));
  CALL(cudaMallocArray(&other, &unevenChannels, 4, 3));
  CALL(cudaMallocArray(&other, &eightBitFloat, 4, 3));
  CALL(cudaMallocArray(&other, &FLOAT, 0, 3));
  CALL(cudaMallocArray(&other, &FLOAT, 1 << 20, 3));
  CALL(cudaMallocArray(&other, &FLOAT, 4, 3, BAD_FLAGS));
  CALL(cudaMallocArray(nullptr, &FLOAT, 4, 3));
  CALL(cudaMalloc3DArray(&other, &FLOAT, make_cudaExtent(4, 0, 2)));
  CALL(cudaMalloc3DArray(&other, &FLOAT, make_cudaExtent(4, 4, 0), cudaArrayLayered));
  CALL(cudaMalloc3DArray(&other, &FLOAT, make_cudaExtent(4, 4, 5), cudaArrayCubemap));
  CALL(cudaMalloc3DArray(&other, &FLOAT, make_cudaExtent(4, 2, 6), cudaArrayCubemap));
  CALL(cudaFreeArray(nullptr));
  CALL(cudaFreeArray(a));
  CALL(cudaFreeArray(b));
}

static void overLinearMemory() {
  section("textures over linear memory");
  float *values;
  size_t pitch;
  MUST(cudaMallocPitch(&values, &pitch, 16, 3));
  MUST(cudaMemcpy2D(values, pitch, source, 16, 16, 3, UP));
  cudaResourceDesc line = {}, rows = {};
  line.resType = cudaResourceTypeLinear;
  line.res.linear = {values, FLOAT, 16};
  sample("fetched", line, sampling(), 4, [](auto t) { fetch<<<1, 4>>>(t, out); });
  rows.resType = cudaResourceTypePitch2D;
  rows.res.pitch2D = {values, FLOAT, 4, 3, pitch};
  sample("pitched", rows, sampling(), 5, [](auto t) { read2D<<<1, 5>>>(t, out, 0.5f, 1, 2.5f); });

  const unsigned char colours[] = {1, 2, 3, 4, 0, 255, 255, 0};
  MUST(cudaMemcpy(values, colours, 8, UP));
  cudaResourceDesc bytes = line;
  bytes.res.linear = {values, cudaCreateChannelDesc<uchar4>(), 8};
  cudaTextureDesc asFraction = sampling();
  asFraction.readMode = cudaReadModeNormalizedFloat;
  sample("bytes as fractions", bytes, asFraction, 4, [](auto t) { fetchColour<<<1, 1>>>(t, out); });

  tryTexture("floats as fractions", line, asFraction);
  line.res.linear.devPtr = values + 1;
  tryTexture("a misaligned start", line, sampling());
  line.res.linear.devPtr = nullptr;
  tryTexture("a null start", line, sampling());
  rows.res.pitch2D.pitchInBytes = 20;
  tryTexture("a misaligned pitch", rows, sampling());
  rows.res.pitch2D = {values, cudaCreateChannelDesc<int>(), 4, 3, pitch};
  tryTexture("filtered integers", rows, sampling(cudaAddressModeClamp, false, cudaFilterModeLinear));
  MUST(cudaFree(values));
}

static void overArrays() {
  section("textures over arrays");
  cudaArray_t array;
  MUST(cudaMallocArray(&array, &FLOAT, 4));
  CALL(cudaMemcpy2DToArray(array, 0, 0, source, 16, 16, 1, UP));
  sample("one dimension", over(array), sampling(), 5, [](auto t) { read1D<<<1, 5>>>(t, out); });
  MUST(cudaFreeArray(array));

  MUST(cudaMallocArray(&array, &FLOAT, 4, 2));
  MUST(cudaMemcpy2DToArray(array, 0, 0, source, 16, 16, 2, UP));
  auto byTexel = [](auto t) { read2D<<<1, 8>>>(t, out, -1.5f, 1, 1.5f); };
  auto byFraction = [](auto t) { read2D<<<1, 8>>>(t, out, -0.375f, 0.25f, 0.75f); };
  sample("clamp", over(array), sampling(), 8, byTexel);
  sample("border", over(array), sampling(cudaAddressModeBorder), 8, byTexel);
  sample("wrap without normalized coordinates", over(array), sampling(cudaAddressModeWrap), 8, byTexel);
  sample("wrap", over(array), sampling(cudaAddressModeWrap, true), 8, byFraction);
  sample("mirror", over(array), sampling(cudaAddressModeMirror, true), 8, byFraction);
  sample("filtered", over(array), sampling(cudaAddressModeClamp, false, cudaFilterModeLinear), 4,
         [](auto t) { read2D<<<1, 4>>>(t, out, 0.5f, 0.5f, 1); });

  cudaResourceDesc resource = over(array), resourceAnswer = {};
  cudaTextureDesc description = sampling(cudaAddressModeMirror, true), descriptionAnswer = {};
  cudaTextureObject_t texture = 0;
  CALL(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  SHOW(texture != 0);
  CALL(cudaGetTextureObjectResourceDesc(&resourceAnswer, texture));
  SHOW(resourceAnswer.res.array.array == array);
  CALL(cudaGetTextureObjectTextureDesc(&descriptionAnswer, texture));
  SHOW(descriptionAnswer.addressMode[1]);
  SHOW(descriptionAnswer.normalizedCoords);
  CALL(cudaDestroyTextureObject(texture));
  CALL(cudaDestroyTextureObject(0));
  CALL(cudaCreateTextureObject(&texture, nullptr, &description, nullptr));
  MUST(cudaFreeArray(array));
}

// An array of 2 x 2 x depth that holds 1, 2, 3 and so on.
static cudaArray_t filledVolume(size_t depth, unsigned flags) {
  cudaMemcpy3DParms copy = {};
  copy.extent = make_cudaExtent(2, 2, depth);
  copy.srcPtr = make_cudaPitchedPtr(source, 8, 2, 2);
  copy.kind = UP;
  MUST(cudaMalloc3DArray(&copy.dstArray, &FLOAT, copy.extent, flags));
  CALL(cudaMemcpy3D(&copy));
  return copy.dstArray;
}

static void volumes() {
  section("volumes, layers and cubemaps");
  cudaArray_t volume = filledVolume(3, 0), layers = filledVolume(3, cudaArrayLayered);
  cudaArray_t cube = filledVolume(6, cudaArrayCubemap);
  sample("three dimensions", over(volume), sampling(), 4, [](auto t) { read3D<<<1, 4>>>(t, out); });
  sample("layers", over(layers), sampling(), 3, [](auto t) { readLayers<<<1, 3>>>(t, out); });
  sample("faces", over(cube), sampling(cudaAddressModeClamp, true), 6, [](auto t) { readFaces<<<1, 6>>>(t, out); });
  cudaMemcpy3DParms copy = {};
  copy.srcArray = volume;
  copy.srcPos = make_cudaPos(1, 0, 1);
  copy.dstPtr = make_cudaPitchedPtr(target, 4, 1, 2);
  copy.extent = make_cudaExtent(1, 2, 2);
  copy.kind = DOWN;
  CALL(cudaMemcpy3D(&copy));
  showTarget("an array's positions count elements", 4);
  copy.extent.depth = 3;
  report("cudaMemcpy3D past an array's end", cudaMemcpy3D(&copy));
  copy.extent.depth = 2;
  copy.srcPtr = make_cudaPitchedPtr(out, 8, 2, 2);
  report("cudaMemcpy3D with two sources", cudaMemcpy3D(&copy));
  for (cudaArray_t array : {volume, layers, cube}) CALL(cudaFreeArray(array));
}

static void surfaces() {
  section("surfaces");
  cudaArray_t array;
  cudaSurfaceObject_t surface = 0;
  CALL(cudaMallocArray(&array, &FLOAT, 4, 2, cudaArraySurfaceLoadStore));
  MUST(cudaMemcpy2DToArray(array, 0, 0, source, 16, 16, 2, UP));
  cudaResourceDesc resource = over(array);
  CALL(cudaCreateSurfaceObject(&surface, &resource));
  LAUNCH(negate<<<1, dim3(3, 2)>>>(surface));
  CALL(cudaMemcpy2DFromArray(target, 16, array, 0, 0, 16, 2, DOWN));
  showTarget("three columns negated", 8);
  sample("seen by a texture", resource, sampling(), 4, [](auto t) { read2D<<<1, 4>>>(t, out, 0.5f, 1, 0.5f); });
  CALL(cudaDestroySurfaceObject(surface));
  CALL(cudaDestroySurfaceObject(0));
  MUST(cudaFreeArray(array));

  MUST(cudaMallocArray(&array, &FLOAT, 4, 2));
  resource = over(array);
  if (report("a surface over an array without the flag", cudaCreateSurfaceObject(&surface, &resource)))
    MUST(cudaDestroySurfaceObject(surface));
  MUST(cudaFreeArray(array));
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {out, FLOAT, 16};
  report("a surface over linear memory", cudaCreateSurfaceObject(&surface, &resource));
}

int main() {
  for (int i = 0; i < 256; i++) source[i] = i + 1;
  out = deviceZeros<float>(8);
  arrays();
  overLinearMemory();
  overArrays();
  volumes();
  surfaces();
  MUST(cudaFree(out));
}
