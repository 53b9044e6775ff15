#include <mma.h>
using namespace nvcuda;

// 16 × 32 times 32 × 16. `b` comes through shared memory, by asynchronous copies of eight elements each.
__global__ void tensor(const half* a, const half* b, float* c) {
  __shared__ alignas(32) half staged[32 * 16];
  for (int at = threadIdx.x * 8; at < 32 * 16; at += 256)
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(staged + at)), "l"(b + at));
  asm volatile("cp.async.wait_all;");
  __syncwarp();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0);
  for (int k = 0; k < 32; k += 16) {
    wmma::load_matrix_sync(left, a + k, 32);
    wmma::load_matrix_sync(right, staged + k * 16, 16);
    wmma::mma_sync(sum, left, right, sum);
  }
  wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major);  // tensor
}

// Transposes 8 × 8 elements, and doubles them two at a time.
__global__ void transpose(const half* a, half2* out) {
  __shared__ alignas(16) half2 staged[32];
  staged[threadIdx.x] = ((const half2*)a)[threadIdx.x];
  __syncwarp();
  half2 pair;
  unsigned row = __cvta_generic_to_shared(staged + threadIdx.x % 8 * 4);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(*(unsigned*)&pair) : "r"(row));
  out[threadIdx.x] = __hadd2(pair, pair);
}
