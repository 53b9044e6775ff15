// expect: crash d_x
int main() {
  int *d_x;
  cudaMalloc(&d_x, 32 * sizeof(int));
  for (int i = 0; i < 32; i++)
    d_x[i] = i; // here
  cudaFree(d_x);
}
