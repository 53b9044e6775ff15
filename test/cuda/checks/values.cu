// Each kernel takes (float* out, float* in), 4,096 elements each. `in` holds 1, 2, 300, 4, NaN, -Inf, 0 and then ones,
// and `out` was never written. The comment above a kernel gives its launch. A tag marks a line that a fault or a
// warning must be at; a kernel without tags must give none.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#pragma nv_diag_suppress static_var_with_dynamic_init
namespace cg = cooperative_groups;

#define KERNEL(name) extern "C" __global__ void name(float* out, float* in)
#define T threadIdx.x
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define ONES (in + 8)
#define ALL 0xffffffff

// 1 × 20
KERNEL(maximum_of_a_short_warp) {
  float v = -5 * ONES[T];
  for (int d = 16; d > 0; d /= 2) v = fmaxf(v, __shfl_down_sync(ALL, v, d));  // warning warp-mask
  if (T == 0) *out = v;
}

// 1 × 20
KERNEL(maximum_that_skips_absent_lanes) {
  float v = -5 * ONES[T];
  for (int d = 16; d > 0; d /= 2) {
    float other = __shfl_down_sync(ALL, v, d);
    if (T + d < blockDim.x) v = fmaxf(v, other);
  }
  if (T == 0) *out = v;
}

// 2 × 64
KERNEL(usual_reduction) {
  float v = ONES[I];
  for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(ALL, v, d);
  if (T % 32 == 0) out[I / 32] = v;
}

// 2 × 32
KERNEL(reduction_of_half_a_warp) {
  if (T >= 16) return;
  float v = ONES[I];
  for (int d = 8; d > 0; d /= 2) v += __shfl_down_sync(0xffff, v, d);
  if (T == 0) out[blockIdx.x] = sqrtf(v);
}

// 1 × 16
KERNEL(argmax_that_branches_on_absent_lanes) {
  float best = ONES[T] - T;
  int at = T;
  for (int d = 8; d > 0; d /= 2) {
    float other = __shfl_down_sync(0xffff, best, d);
    int where = __shfl_down_sync(0xffff, at, d);
    if (other > best) best = other, at = where + (int)sinf(other * 1e6f);
  }
  if (T == 0) *out = at;
}

// 3 × 64
KERNEL(early_return_in_the_last_block) {
  __shared__ float sums[2];
  if (I >= 180) return;
  float v = ONES[I];
  for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(ALL, v, d);  // warning warp-mask
  if (T % 32 == 0) sums[T / 32] = v;
  __syncthreads();
  if (T == 0) out[blockIdx.x] = sums[0] + sums[1];
}

// 1 × 32
KERNEL(broadcast_from_outside_the_mask) {
  if (T < 8) out[T] = __shfl_sync(0xff, ONES[T], 9);  // warning warp-mask
}

// 1 × 32
KERNEL(mask_without_its_caller) {
  out[T] = __ballot_sync(0xffff, ONES[T] > 0);  // warning warp-mask
}

// 1 × 32
KERNEL(mask_with_lanes_that_go_round) {
  float v = ONES[T];
  if (T < 16) v = __shfl_xor_sync(ALL, v, 1);  // warning warp-mask
  out[T] = v;
}

// 1 × 32
KERNEL(mask_from_a_ballot) {
  float v = ONES[T];
  unsigned mask = __ballot_sync(ALL, T < 16);
  if (T < 16) v = __shfl_xor_sync(mask, v, 1);
  out[T] = v;
}

// 1 × 32
KERNEL(mask_with_lanes_that_have_returned) {
  if (T >= 16) return;
  __syncwarp();
  out[T] = __shfl_xor_sync(ALL, ONES[T], 1);
}

// 1 × 32
KERNEL(mask_with_lanes_at_a_barrier) {
  float v = ONES[T];
  if (T < 16) v = __shfl_xor_sync(ALL, v, 1);  // fault barrier
  __syncthreads();
  out[T] = v;
}

// 2 × 70
KERNEL(cub_with_a_short_warp) {
  using Reduce = cub::BlockReduce<float, 70>;
  using Scan = cub::BlockScan<float, 70, cub::BLOCK_SCAN_WARP_SCANS>;
  using Warp = cub::WarpReduce<float, 7>;
  __shared__ struct { Reduce::TempStorage reduce; Scan::TempStorage scan; Warp::TempStorage warp; } room;
  float total = Reduce(room.reduce).Sum(ONES[I]), before;
  Scan(room.scan).ExclusiveSum(ONES[I], before);
  if (T < 7) total += Warp(room.warp).Sum(before, 5);
  out[I] = T == 0 ? total : before;
}

// 2 × 48
KERNEL(groups_of_some_lanes) {
  float v = cg::reduce(cg::tiled_partition<16>(cg::this_thread_block()), ONES[I], cg::plus<float>());
  if (T % 3 == 0) {
    auto some = cg::coalesced_threads();
    v += cg::reduce(some, v, cg::greater<float>()) + cg::inclusive_scan(some, v) + some.shfl(v, 0);
  }
  out[I] = v;
}

// 1 × 64
KERNEL(total_that_one_thread_adds_up) {
  __shared__ float total;
  if (T == 0) for (int k = 0; k < in[3]; k++) total += ONES[k];  // warning uninitialized
  __syncthreads();
  if (T == 0) *out = total;
}

// 1 × 64
KERNEL(total_that_atomics_add_up) {
  __shared__ float total;
  atomicAdd(&total, ONES[T]);  // fault uninitialized
  __syncthreads();
  if (T == 0) *out = total;
}

// 1 × 64
KERNEL(total_that_was_cleared) {
  __shared__ float total;
  if (T == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, ONES[T]);
  __syncthreads();
  if (T == 0) *out = total;
}

// 1 × 64
KERNEL(one_thread_reads_an_unwritten_slot) {
  __shared__ float s[64];
  if (T < 32) s[T] = ONES[T];
  __syncthreads();
  float sum = 0;
  if (T == 0) for (int k = 0; k < 64; k++) sum += s[k];  // fault uninitialized
  if (T == 0) *out = sum;
}

// 1 × 64
KERNEL(one_thread_selects_an_unwritten_value) {
  __shared__ float s[2];
  if (in[T] == 9) s[T % 2] = 1;
  __syncthreads();
  out[T] = T == 0 ? s[1] : 0;  // warning uninitialized
}

// 1 × 3
KERNEL(vector_with_an_unwritten_element) {
  __shared__ float4 s;
  (&s.x)[T] = in[T];
  __syncthreads();
  float4 v = s;  // warning uninitialized
  if (T == 0) *out = v.x + v.y + v.z + v.w;
}

// 1 × 32
KERNEL(vector_copied_with_its_padding) {
  __shared__ float4 s[32];
  for (int k = 0; k < 3; k++) ((volatile float*)s)[4 * T + k] = ONES[T];
  __syncthreads();
  ((float4*)out)[T] = s[31 - T];
}

// 1 × 32
KERNEL(unwritten_flag_that_skips_a_store) {
  __shared__ int flags[32];
  if (T < 16) flags[T] = 1;
  __syncthreads();
  if (flags[T]) out[T] = 1;  // fault uninitialized
}

// 1 × 32
KERNEL(unwritten_index) {
  __shared__ int picks[32];
  if (T < 16) picks[T] = T;
  __syncthreads();
  out[T] = ONES[picks[T]];  // fault uninitialized
}

__device__ __noinline__ float twice(float x) { return 2 * x; }

// 1 × 32
KERNEL(unwritten_value_through_a_call_and_a_local_array) {
  float own[4];
  for (int k = 0; k < 4; k++) own[k] = twice(out[32 * k + T]);  // fault uninitialized
  ONES[T] = own[(int)ONES[T]];
}

// 1 × 32
KERNEL(unwritten_value_dropped_after_a_call) {
  if (T < 16) out[T] = 1;
  float v = twice(__ldcg(out + T));
  if (T < 16) in[T] = v;
}

// 40 × 32
KERNEL(unwritten_edge_of_a_tile_is_never_used) {
  __shared__ float tile[32];
  if (T < 30) out[I] = 1;
  tile[T] = __ldcg(out + I);
  __syncthreads();
  if (T < 30) ONES[I] = tile[29 - T];
}

// 40 × 32
KERNEL(unwritten_edge_is_used_by_the_last_block) {
  __shared__ float tile[32];
  if (T < 30) out[I] = 1;
  tile[T] = __ldcg(out + I);  // fault uninitialized
  __syncthreads();
  if (T < 30 || blockIdx.x == 39) ONES[I] = tile[T ^ 1];
}

// 1 × 64
KERNEL(clamped_read_that_spare_threads_drop) {
  float held = __ldcg(&ONES[min(T, 39)]);
  if (T < 40) ONES[T] = held + 7;
}

// 1 × 64
KERNEL(clamped_read_that_spare_threads_use) {
  float held = __ldcg(&ONES[min(T, 39)]);  // fault race
  if (T < 40) ONES[T] = held + 7;
  out[T] = held;
}

// 1 × 4
KERNEL(softmax) {
  __shared__ float e[4];
  e[T] = expf(in[T]);
  __syncthreads();
  in[T] = e[T] / (e[0] + e[1] + e[2] + e[3]);  // warning nan
}

// 1 × 4
KERNEL(softmax_after_the_maximum) {
  __shared__ float e[4];
  e[T] = expf(in[T] - fmaxf(fmaxf(in[0], in[1]), fmaxf(in[2], in[3])));
  __syncthreads();
  out[T] = e[T] / (e[0] + e[1] + e[2] + e[3]);
}

// 1 × 4
KERNEL(softmax_of_doubles_through_shuffles) {
  double e = exp(in[T] * 3.0), sum = e;
  for (int d = 2; d > 0; d /= 2) sum += __shfl_xor_sync(0xf, sum, d);
  ((double*)out)[T] = e / sum;  // warning nan
}

// 1 × 4
KERNEL(square_of_halves) {
  __half x = in[T], square = __hmul_rn(x, x);
  ((__half*)out)[T] = __hsub_rn(square, square);  // warning nan
}

// 50 × 32
KERNEL(root_of_a_negative_in_a_late_block) {
  atomicAdd(in, sqrtf(I == 1500 ? -ONES[I] : ONES[I]));  // warning nan
}

// 1 × 8
KERNEL(entropy_of_zero) {
  float p = in[6 + T];
  out[T] = p * logf(p);  // warning nan
}

// 1 × 8
KERNEL(nan_from_the_input) {
  out[T] = in[T] * 2 + sqrtf(in[4]) + (in[5] - in[5] * ONES[T]);
}

// 1 × 8
KERNEL(nan_on_purpose) {
  out[T] = in[T] > 2 ? nanf("") : in[T] * 2;
  out[8 + T] = 0.0f / 0.0f;
  out[16 + T] = __int_as_float(0x7fffffff) * in[0];
  ((int*)out)[24 + T] = 0x7fffffff;
}

// 1 × 8
KERNEL(nan_that_is_replaced) {
  float ratio = in[6] / in[6 + T];
  out[T] = isnan(ratio) ? 0 : ratio;
  ((volatile float*)out)[8 + T] = ratio;
  if (isnan(ratio)) ((volatile float*)out)[8 + T] = 0;
}

// 1 × 64
KERNEL(copy_without_a_wait) {
  __shared__ float s[64];
  __pipeline_memcpy_async(&s[T], &ONES[T], 4);
  __pipeline_commit();
  __syncthreads();
  out[T] = s[63 - T];  // warning race
}

// 1 × 64
KERNEL(copy_with_a_wait) {
  __shared__ float s[64];
  __pipeline_memcpy_async(&s[T], &ONES[T], 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[64 + T] = s[T];
  __syncthreads();
  out[T] = s[63 - T];
}

// 1 × 64
KERNEL(wait_after_the_barrier) {
  __shared__ float s[64];
  __pipeline_memcpy_async(&s[T], &ONES[T], 4);
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  out[T] = s[63 - T];  // warning race
}

// 1 × 64
KERNEL(wait_without_a_commit) {
  __shared__ float s[64];
  __pipeline_memcpy_async(&s[T], &ONES[T], 4);
  __pipeline_wait_prior(0);
  out[T] = s[T];  // warning race
}

// 1 × 64
KERNEL(slot_reused_under_a_copy) {
  __shared__ float s[64];
  __pipeline_memcpy_async(&s[T], &ONES[T], 4);
  __pipeline_commit();
  __pipeline_memcpy_async(&s[T], &ONES[64 + T], 4);  // warning race
  __pipeline_commit();
  __pipeline_wait_prior(0);
  out[T] = s[T];
}

// 2 × 64
KERNEL(double_buffer) {
  const float* from = ONES;
  __shared__ float s[2][64];
  float sum = 0;
  __pipeline_memcpy_async(&s[0][T], &from[T], 4);
  __pipeline_commit();
  for (int k = 0; k < 5; k++) {
    if (k < 4) __pipeline_memcpy_async(&s[(k + 1) % 2][T], &from[64 * (k + 1) + T], 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    sum += s[k % 2][63 - T];
    __syncthreads();
  }
  out[I] = sum;
}

// 2 × 64
KERNEL(wait_that_leaves_one_group_too_many) {
  __shared__ float s[2][64];
  for (int k = 0; k < 2; k++) {
    __pipeline_memcpy_async(&s[k][T], &ONES[64 * k + T], 4);
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  out[I] = s[0][T];
  out[128 + I] = s[1][T];  // warning race
}

// 2 × 64
KERNEL(pipeline_of_the_block) {
  __shared__ float s[2][64];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  float sum = 0;
  for (int k = 0, fetched = 0; k < 5; k++) {
    for (; fetched < 5 && fetched < k + 2; fetched++) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, s[fetched % 2], ONES + 64 * fetched, sizeof s[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += s[k % 2][63 - T];
    pipeline.consumer_release();
  }
  out[I] = sum;
}

// 2 × 64
KERNEL(copy_of_a_group) {
  __shared__ float s[128];
  cg::memcpy_async(cg::this_thread_block(), s, ONES, sizeof s);
  cg::wait(cg::this_thread_block());
  out[I] = s[127 - T];
}

// 2 × 64
KERNEL(bulk_copy_with_a_barrier) {
  __shared__ alignas(16) float s[128];
  __shared__ cuda::barrier<cuda::thread_scope_block> ready;
  if (T == 0) init(&ready, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), s, ONES, cuda::aligned_size_t<16>(sizeof s), ready);
  ready.arrive_and_wait();
  out[I] = s[127 - T];
}

// 2 × 64
KERNEL(bulk_copy_without_its_barrier) {
  __shared__ alignas(16) float s[128];
  __shared__ cuda::barrier<cuda::thread_scope_block> ready;
  if (T == 0) init(&ready, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), s, ONES, cuda::aligned_size_t<16>(sizeof s), ready);
  __syncthreads();
  out[I] = s[127 - T];  // warning race
}

// 4 × 32
KERNEL(last_block_without_a_fence) {
  __shared__ bool last;
  if (T == 0) {
    ONES[blockIdx.x] = blockIdx.x + 2;
    last = atomicAdd((int*)&in[6], 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (last && T < gridDim.x) out[T] = ONES[T];  // fault race
}

// 4 × 32
KERNEL(last_block_with_a_fence) {
  __shared__ bool last;
  if (T == 0) {
    ONES[blockIdx.x] = blockIdx.x + 2;
    __threadfence();
    last = atomicAdd((int*)&in[6], 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (last && T < gridDim.x) out[T] = ONES[T];
}
