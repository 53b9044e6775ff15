// expect: warning data
struct Buffer {
  float *data;
  explicit Buffer(int n) { cudaMalloc(&data, n * sizeof(float)); }
  ~Buffer() {
    cudaFree(data); // here
  }
};

static void clear(Buffer buffer) { cudaMemset(buffer.data, 0, 16 * sizeof(float)); }

int main() {
  Buffer buffer(16);
  clear(buffer);
}
