// expect: fault d_elements
struct Matrix {
  int width, height;
  float *elements;
};

__global__ void identity(Matrix m) {
  int row = threadIdx.y, column = threadIdx.x;
  m.elements[column * m.width + row] = row == column; // here
}

int main() {
  float *d_elements;
  cudaMalloc(&d_elements, 8 * 4 * sizeof(float));
  Matrix matrix = {8, 4, d_elements};
  identity<<<1, dim3(8, 4)>>>(matrix);
  cudaDeviceSynchronize();
  cudaFree(d_elements);
}
