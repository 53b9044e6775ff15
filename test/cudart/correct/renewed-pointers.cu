// Allocations come and go, and each time the table and the saved pointer are brought up to date.
#include <cstdio>

__device__ int *saved;
__global__ void save(int *array) { saved = array; }
__global__ void add(int **rows) { rows[0][threadIdx.x] += saved[threadIdx.x] + 1; }

int main() {
  int **d_rows, sum = 0;
  size_t before, after, total;
  cudaMalloc(&d_rows, sizeof(int *));
  for (int turn = 0; turn < 6; turn++) {
    int *row, last;
    if (turn == 1) cudaMemGetInfo(&before, &total);
    cudaMalloc(&row, 16 << 20);
    cudaMemset(row, 0, 32 * sizeof(int));
    cudaMemcpy(d_rows, &row, sizeof row, cudaMemcpyHostToDevice);
    save<<<1, 1>>>(row);
    add<<<1, 32>>>(d_rows);
    cudaMemcpy(&last, row + 31, sizeof last, cudaMemcpyDeviceToHost);
    sum += last;
    cudaFree(row);
  }
  cudaMemGetInfo(&after, &total);
  cudaFree(d_rows);
  if (sum != 6 || after + (16 << 20) <= before) return 1;
  puts("ok");
}
