// Kernels reach allocations that are not their arguments: through a table, a list and a symbol.
#include <cstdio>

struct Node {
  int value;
  Node *next;
};
__device__ int *total;

__global__ void fillRows(int **rows) { rows[blockIdx.x][threadIdx.x] = blockIdx.x + 1; }
__global__ void sumRows(int **rows) { atomicAdd(total, rows[blockIdx.x][threadIdx.x]); }
__global__ void sumList(const Node *node) {
  for (; node; node = node->next) *total += node->value;
}

int main() {
  int *rows[4], **d_rows, *d_total, sum = 0;
  for (int *&row : rows) cudaMalloc(&row, 16 * sizeof(int));
  cudaMalloc(&d_rows, sizeof rows);
  cudaMemcpy(d_rows, rows, sizeof rows, cudaMemcpyHostToDevice);
  cudaMalloc(&d_total, sizeof(int));
  cudaMemset(d_total, 0, sizeof(int));
  cudaMemcpyToSymbol(total, &d_total, sizeof d_total);
  Node *head = nullptr;
  for (int value : {1000, 2000, 3000}) {
    Node *node;
    cudaMallocManaged(&node, sizeof(Node));
    *node = {value, head};
    head = node;
  }

  fillRows<<<4, 16>>>(d_rows);
  sumRows<<<4, 16>>>(d_rows);
  sumList<<<1, 1>>>(head);
  // The blocking copy is also the wait after which the host may read the list.
  cudaMemcpy(&sum, d_total, sizeof sum, cudaMemcpyDeviceToHost);

  while (head) {
    Node *next = head->next;
    cudaFree(head);
    head = next;
  }
  for (int *row : rows) cudaFree(row);
  cudaFree(d_rows);
  cudaFree(d_total);
  if (sum != 6160) return 1;
  puts("ok");
}
