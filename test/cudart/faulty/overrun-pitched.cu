// expect: fault d_image
// The pitch counts bytes, and the kernel takes it for elements.
__global__ void clear(float *pixels, size_t pitch) {
  pixels[threadIdx.y * pitch + threadIdx.x] = 0; // here
}

int main() {
  const int width = 16, height = 8;
  float *d_image;
  size_t pitch;
  cudaMallocPitch(&d_image, &pitch, width * sizeof(float), height);
  clear<<<1, dim3(width, height)>>>(d_image, pitch);
  cudaDeviceSynchronize();
  cudaFree(d_image);
}
