import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { onGpu } from "../support/cuda.ts";
import { runProgram } from "../support/programs.ts";

const painting = (grid, stride) => `
__global__ void paint(float *image, int stride) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x < 40 && y < 40) image[y * stride + x] = 1;
}
int main() {
  float *image, host[1600];
  size_t pitch;
  cudaMallocPitch(&image, &pitch, 160, 40);
  paint<<<dim3(${grid}, ${grid}), dim3(16, 16)>>>(image, ${stride});
  cudaMemcpy2D(host, 160, image, pitch, 160, 40, cudaMemcpyDeviceToHost);
  cudaFree(image);
}`;

test.skipIf(onGpu)(
  "a copy of elements that a grid left out counts them, and gives the launch's extent",
  async () => {
    const { notices } = await runProgram(painting(2, "pitch / 4"));
    expect(notices).toEqual([
      expect.stringMatching(/`image`.*line 11.*576 of 1,600 elements.*32 × 32 threads/s),
    ]);
    expect(cuda.warnings()).toMatchObject([{ kind: "unwritten", count: 576 }]);
  },
);

test.skipIf(onGpu)("indexing a pitched allocation by its width is named first", async () => {
  const { notices } = await runProgram(painting(3, 40));
  expect(notices[0]).toMatch(/row padding of `image`.*the pitch that cudaMallocPitch gave/s);
});

test("a grid that covers the image, by its pitch, is quiet", async () => {
  expect((await runProgram(painting(3, "pitch / 4"))).notices).toEqual([]);
});

test("the padding of structs is no unwritten result", async () => {
  const { notices } = await runProgram(`struct Hit { double at; char kind; };
__global__ void find(Hit *hits) { hits[threadIdx.x].at = 1; hits[threadIdx.x].kind = 2; }
int main() {
  Hit *hits, host[32];
  cudaMalloc(&hits, sizeof host);
  find<<<1, 32>>>(hits);
  cudaMemcpy(host, hits, sizeof host, cudaMemcpyDeviceToHost);
  cudaFree(hits);
}`);
  expect(notices).toEqual([]);
});

test("a missing barrier is found on either device", async () => {
  const { notices, error } = await runProgram(`__global__ void reverse(int *x) {
  __shared__ int tile[1024];
  tile[threadIdx.x] = x[threadIdx.x];
  x[threadIdx.x] = tile[1023 - threadIdx.x];
}
int main() {
  int *x;
  cudaMalloc(&x, 4096);
  cudaMemset(x, 0, 4096);
  reverse<<<1, 1024>>>(x);
  cudaFree(x);
}`);
  expect(onGpu ? notices[0] : error.message).toContain("reverse has a race on `tile`");
});
