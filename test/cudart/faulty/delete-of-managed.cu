// expect: crash values
int main() {
  float *values;
  cudaMallocManaged(&values, 64 * sizeof(float));
  for (int i = 0; i < 64; i++) values[i] = i;
  delete[] values; // here
}
