import { expect, test } from "vitest";
import { runProgram } from "../support/programs.ts";

test("cuBLAS and cuFFT work on our memory and streams, between checked kernels and host functions", async () => {
  const run = await runProgram(`// nvcc: -lcublas -lcufft
    #include <cstdio>
    #include <cublas_v2.h>
    #include <cufft.h>
    __global__ void fill(float* x, float value) { x[threadIdx.x] = value; }
    int main() {
      float *x, *y, *h_y, three = 3;
      cudaStream_t stream; cublasHandle_t blas; cufftHandle plan;
      cudaMalloc(&x, 64); cudaMalloc(&y, 64); cudaMallocHost(&h_y, 64);
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      cublasCreate(&blas); cublasSetStream(blas, stream);
      cufftPlan1d(&plan, 8, CUFFT_C2C, 1); cufftSetStream(plan, stream);
      fill<<<1, 16, 0, stream>>>(x, 2);
      cudaLaunchHostFunc(stream, [](void* h) { for (int i = 0; i < 16; i++) ((float*)h)[i] = 1; }, h_y);
      cudaMemcpyAsync(y, h_y, 64, cudaMemcpyHostToDevice, stream);
      cublasSaxpy(blas, 16, &three, x, 1, y, 1);
      cufftExecC2C(plan, (cufftComplex*)y, (cufftComplex*)y, CUFFT_FORWARD);
      fill<<<1, 17, 0, stream>>>(x, 0);
      cudaMemcpyAsync(h_y, y, 64, cudaMemcpyDeviceToHost, stream);
      cudaStreamSynchronize(stream);
      printf("%g %g", h_y[0], h_y[2]);
      cufftDestroy(plan); cublasDestroy(blas);
      cudaFree(x); cudaFree(y); cudaFreeHost(h_y);
    }`);
  expect([run.stdout, run.notices]).toEqual(["56 0", []]);
  expect(run.error.faults).toMatchObject([{ array: "x", index: 16 }]);
});

test("without checks, an illegal address is explained once, and every later call gets its code", async () => {
  const { stdout, notices } = await runProgram(
    `#include <cstdio>
    __global__ void wild(int* x) { *x = 1; }
    int main() {
      int* x; wild<<<1, 1>>>(nullptr);
      int first = cudaDeviceSynchronize(), second = cudaMalloc(&x, 4);
      printf("%d %d %d", first, second, cudaDeviceSynchronize());
    }`,
    { checks: false },
  );
  expect(stdout).toBe("700 700 700");
  expect(notices).toEqual([
    expect.stringMatching(/at line 5 failed with cudaErrorIllegalAddress.*likely cause is wild/s),
  ]);
});
