// The order in which floats are added follows from these sizes and from each element's flat index. It is the same on
// every device, at any alignment and with any pitch. Other sizes would change the last bits of users' sums.
export const THREADS = 256;
/** What one block reduces. Its threads take 16 bytes at a time, in turn. */
export const TILE_BYTES = 65_536;
/** The size of a `Pair`. */
export const PAIR_BYTES = 16;

/**
 * Compiled with `OP`, one of the structs below with its arguments. An op turns 16 bytes into a `Pair`, and combines pairs.
 *
 * The simulator takes for written whatever an unchecked launch could reach, and the array's marks must survive. So
 * the array's address comes complemented, and no load is of 64-bit integers, which might be pointers.
 */
export const SOURCE = `
typedef long long i64;
typedef unsigned long long u64;

struct Pair { u64 first, second; };

template <class To, class From> __device__ To cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T> struct Chunk {
  static constexpr int length = 16 / sizeof(T);
  T values[length];
};

struct Half { short bits; };
struct Bfloat { short bits; };
struct Bool { unsigned char byte; };

__device__ double valueOf(double x) { return x; }
__device__ double valueOf(Bfloat x) { return cast<float>((unsigned)x.bits << 16); }
__device__ double valueOf(Half x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}

// Two doubles: the sum, and for complex numbers that of the imaginary parts. Only -0 changes no sum.
template <class T, int parts> struct FloatSum {
  typedef T Scalar;
  __device__ static Pair pack(double re, double im) { return {cast<u64>(re), cast<u64>(im)}; }
  __device__ static Pair identity() { return pack(-0.0, -0.0); }
  __device__ static T padding(T) { return cast<T>(1ull << (8 * sizeof(T) - 1)); }
  __device__ static Pair of(Chunk<T> chunk) {
    double sums[2] = {-0.0, -0.0};
    #pragma unroll
    for (int i = 0; i < chunk.length; i++) sums[i % parts] += valueOf(chunk.values[i]);
    return pack(sums[0], sums[1]);
  }
  __device__ static Pair combine(Pair a, Pair b) {
    double im = parts == 2 ? cast<double>(a.second) + cast<double>(b.second) : -0.0;
    return pack(cast<double>(a.first) + cast<double>(b.first), im);
  }
};

template <class T> __device__ T wholeOf(T x) { return x; }
__device__ int wholeOf(Bool x) { return x.byte != 0; }

// The low and the high half of a 128-bit integer. Wide holds the sum of a chunk's elements, unless they have 64 bits.
template <class T, class Wide> struct IntegerSum {
  typedef T Scalar;
  __device__ static Pair identity() { return {0, 0}; }
  __device__ static T padding(T) { return T(); }
  __device__ static Pair extend(Wide x) { return {(u64)x, x < Wide() ? ~0ull : 0}; }
  __device__ static Pair of(Chunk<T> chunk) {
    if (sizeof(T) == 8) return combine(extend(wholeOf(chunk.values[0])), extend(wholeOf(chunk.values[1])));
    Wide sum = 0;
    #pragma unroll
    for (int i = 0; i < chunk.length; i++) sum += wholeOf(chunk.values[i]);
    return extend(sum);
  }
  __device__ static Pair combine(Pair a, Pair b) {
    u64 low = a.first + b.first;
    return {low, a.second + b.second + (low < a.first)};
  }
};

// The least and the greatest key, as signed integers. Floats come as their bits, and negative ones are reversed, which
// puts -0 before 0 and NaNs at both ends.
template <class T, class Key, bool isFloat> struct Extremes {
  typedef T Scalar;
  __device__ static Pair identity() { return {~0ull >> 1, 1ull << 63}; }
  __device__ static T padding(T first) { return first; }
  __device__ static Key keyOf(T x) {
    const Key magnitude = (1ull << (8 * sizeof(T) - 1)) - 1;
    if (isFloat) return x < T() ? x ^ magnitude : x;
    return sizeof(T) == 8 && T(-1) > T() ? x ^ ~magnitude : x;
  }
  __device__ static Pair of(Chunk<T> chunk) {
    Key least = keyOf(chunk.values[0]), greatest = least;
    #pragma unroll
    for (int i = 1; i < chunk.length; i++) {
      least = min(least, keyOf(chunk.values[i]));
      greatest = max(greatest, keyOf(chunk.values[i]));
    }
    return {(u64)least, (u64)greatest};
  }
  __device__ static Pair combine(Pair a, Pair b) {
    return {(u64)min((i64)a.first, (i64)b.first), (u64)max((i64)a.second, (i64)b.second)};
  }
};

typedef OP Op;
typedef Op::Scalar Scalar;

template <class T> __device__ T load(u64 address) {
  uint4 words;
  if (sizeof(T) == 16)
    asm("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w) : "l"(address));
  if (sizeof(T) == 8) asm("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(words.x), "=r"(words.y) : "l"(address));
  if (sizeof(T) == 4) asm("ld.global.u32 %0, [%1];" : "=r"(words.x) : "l"(address));
  if (sizeof(T) == 2) asm("ld.global.u16 %0, [%1];" : "=r"(words.x) : "l"(address));
  if (sizeof(T) == 1) asm("ld.global.u8 %0, [%1];" : "=r"(words.x) : "l"(address));
  return cast<T>(words);
}

// The chunk that starts at byte 'at', counted without padding.
__device__ Chunk<Scalar> gather(u64 address, u64 at, u64 bytes, u64 rowBytes, u64 pitch) {
  u64 row = at < rowBytes ? 0 : at / rowBytes, column = at - row * rowBytes;
  address += row * pitch;
  if (column + 16 <= rowBytes && (address + column) % 16 == 0) return load<Chunk<Scalar>>(address + column);
  Chunk<Scalar> chunk;
  #pragma unroll
  for (int i = 0; i < chunk.length; i++) {
    chunk.values[i] = at + i * sizeof(Scalar) < bytes ? load<Scalar>(address + column) : Op::padding(chunk.values[0]);
    column += sizeof(Scalar);
    if (column == rowBytes) column = 0, address += pitch;
  }
  return chunk;
}

__device__ Pair reduceLanes(Pair own, int lanes) {
  #pragma unroll
  for (int step = lanes / 2; step > 0; step /= 2)
    own = Op::combine(own, {__shfl_down_sync(~0u, own.first, step), __shfl_down_sync(~0u, own.second, step)});
  return own;
}

__device__ void reduceBlock(Pair own, Pair* result) {
  const int warps = ${THREADS} / 32;
  __shared__ volatile unsigned words[4][warps];
  uint4 parts = cast<uint4>(reduceLanes(own, 32));
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32, from = lane % warps;
  if (lane == 0) words[0][warp] = parts.x, words[1][warp] = parts.y, words[2][warp] = parts.z, words[3][warp] = parts.w;
  __syncthreads();
  if (warp > 0) return;
  own = reduceLanes(cast<Pair>(make_uint4(words[0][from], words[1][from], words[2][from], words[3][from])), warps);
  if (lane == 0) *result = own;
}

// Block i reduces the i-th tile after byte 'start' to results[i].
extern "C" __global__ void __launch_bounds__(${THREADS})
reduce_tiles(Pair* results, u64 complement, u64 start, u64 bytes, u64 rowBytes, u64 pitch) {
  const int stride = 16 * ${THREADS};
  u64 address = ~complement, tile = start + (u64)blockIdx.x * ${TILE_BYTES}, at = tile + 16 * threadIdx.x;
  Pair own = Op::identity();
  if (tile + ${TILE_BYTES} <= rowBytes && address % 16 == 0) {
    #pragma unroll 8
    for (int i = 0; i < ${TILE_BYTES} / stride; i++)
      own = Op::combine(own, Op::of(load<Chunk<Scalar>>(address + at + i * stride)));
  } else {
    #pragma unroll 1
    for (; at < min(bytes, tile + ${TILE_BYTES}); at += stride)
      own = Op::combine(own, Op::of(gather(address, at, bytes, rowBytes, pitch)));
  }
  reduceBlock(own, results + blockIdx.x);
}

// One block reduces results[first] up to results[end] to results[0].
extern "C" __global__ void __launch_bounds__(${THREADS}) reduce_results(Pair* results, u64 first, u64 end) {
  Pair own = Op::identity();
  #pragma unroll 8
  for (int i = first + threadIdx.x; i < (int)end; i += ${THREADS}) own = Op::combine(own, load<Pair>((u64)(results + i)));
  reduceBlock(own, results);
}
`;
