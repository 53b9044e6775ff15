// `stride` is how far apart the kernel takes the rows of `b` to be.
template <int TILE> __global__ void product(const float* a, const float* b, float* c, int n, int stride) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
  float sum = 0;
  for (int tile = 0; tile < n; tile += TILE) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[((tile + y) * stride + column) % (n * n)];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;  // product
}
template __global__ void product<8>(const float*, const float*, float*, int, int);

// One block for each query, one thread for each of 8 features. With `bug`, the second tile of values repeats the first.
__global__ void attention(const float* q, const float* k, const float* v, float* out, int keys, bool bug) {
  extern __shared__ float tiles[];
  float *ks = tiles, *vs = tiles + 64, total = 0, weights = 0;
  int d = threadIdx.x;
  for (int tile = 0; tile < keys; tile += 8) {
    for (int j = 0; j < 8; j++) {
      ks[j * 8 + d] = k[(tile + j) * 8 + d];
      vs[j * 8 + d] = v[((bug && tile == 8 ? 0 : tile) + j) * 8 + d];
    }
    __syncthreads();
    for (int j = 0; j < 8; j++) {
      float score = 0;
      for (int e = 0; e < 8; e++) score += q[blockIdx.x * 8 + e] * ks[j * 8 + e];
      weights += expf(score);
      total += expf(score) * vs[j * 8 + d];
    }
    __syncthreads();
  }
  out[blockIdx.x * 8 + d] = total / weights;
}

struct Pair { int kept, dropped; };
__device__ __noinline__ Pair swapped(Pair p) { return {p.dropped, p.kept}; }
__device__ __noinline__ void put(int* to, int value) {
  *to = value;  // put
}

__global__ void diverge(const int* x, int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, local[4];
  for (int j = 0; j < 4; j++) local[j] = x[(i + j) % 64];
  if (i % 3 == 0) {
    out[i] = local[i % 4];  // first
  } else if (i % 3 == 1) {
    put(out + i, swapped({local[0], local[3]}).kept);
  }
}

__global__ void warps(const int* x, int* sums, int* neighbours, int* votes, int* counts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, sum = x[i];
  for (int by = 4; by > 0; by /= 2) sum += __shfl_xor_sync(~0u, sum, by);
  sums[i] = sum;
  neighbours[i] = __shfl_down_sync(~0u, x[i], 3);
  votes[i] = __ballot_sync(~0u, x[i] & 1);
  counts[i] = __syncthreads_count(x[i] & 1);
}

__global__ void histogram(const unsigned char* data, const int* weights, int* bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(bins + data[i], weights[i]);  // histogram
}

__global__ void privatized(const unsigned char* data, int* bins) {
  __shared__ int own[8];
  if (threadIdx.x < 8) own[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(own + data[blockIdx.x * blockDim.x + threadIdx.x], 1);
  __syncthreads();
  if (threadIdx.x < 8) atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}

__constant__ float taps[3];
__global__ void gather(const float* x, const int* places, float* out) {
  out[threadIdx.x] = x[places[threadIdx.x]] * taps[threadIdx.x % 3];
}

// Bytes travel in words, and words in vectors.
__global__ void packed(const unsigned char* bytes, unsigned char* out) {
  __shared__ uint4 staged[2];
  if (threadIdx.x < 2) staged[threadIdx.x] = ((const uint4*)bytes)[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = ((unsigned char*)staged)[31 - threadIdx.x];
}

__global__ void blur(cudaTextureObject_t image, float* out) {
  out[threadIdx.x] = tex2D<float>(image, threadIdx.x + 1.0f, 2.5f);
}

__global__ void stencil(const float* x, float* out, int width) {
  int i = (blockIdx.x + 1) * width + threadIdx.x + 1;
  out[i] = x[i] + x[i - 1] + x[i + 1] + x[i - width] + x[i + width];
}
