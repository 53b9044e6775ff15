// expect: fault grid.cells
struct Grid {
  int side;
  char *cells;
};

// The kernel expects a border that the allocation leaves out.
__global__ void seed(char *board, int side) {
  board[(threadIdx.y + 1) * (side + 2) + threadIdx.x + 1] = 1; // here
}

int main() {
  Grid grid = {8};
  cudaMalloc(&grid.cells, grid.side * grid.side);
  seed<<<1, dim3(8, 8)>>>(grid.cells, grid.side);
  cudaDeviceSynchronize();
  cudaFree(grid.cells);
}
