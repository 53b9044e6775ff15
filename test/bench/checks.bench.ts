import * as cuda from "warpbook";
import type { Bench } from "./harness.ts";

export const SOURCE = `
__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

__global__ void naive(int n, const float* a, const float* b, float* c) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

__global__ void tiled(int n, const float* a, const float* b, float* c) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[y][x] = row < n && tile + x < n ? a[row * n + tile + x] : 0;
    right[y][x] = column < n && tile + y < n ? b[(tile + y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

__global__ void register_tiled(int n, const float* a, const float* b, float* c) {
  __shared__ float left[8][128], right[8][128];
  int thread = threadIdx.y * 16 + threadIdx.x, top = blockIdx.y * 128, side = blockIdx.x * 128;
  float sums[8][8] = {};
  for (int tile = 0; tile < n; tile += 8) {
    for (int part = 0; part < 4; part++) {
      int at = thread + 256 * part;
      left[at % 8][at / 8] = a[(top + at / 8) * n + tile + at % 8];
      right[at / 128][at % 128] = b[(tile + at / 128) * n + side + at % 128];
    }
    __syncthreads();
    #pragma unroll
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) sums[i][j] += left[k][threadIdx.y + 16 * i] * right[k][threadIdx.x + 16 * j];
    __syncthreads();
  }
  #pragma unroll
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) {
      int row = top + threadIdx.y + 16 * i, column = side + threadIdx.x + 16 * j;
      if (row < n && column < n) c[row * n + column] = sums[i][j];
    }
}

__global__ void blur(int n, const float* a, float* c) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  #pragma unroll
  for (int k = 0; k < 121; k++) {
    int y = row + k / 11 - 5, x = column + k % 11 - 5;
    if (y >= 0 && y < n && x >= 0 && x < n) sum += a[y * n + x];
  }
  c[row * n + column] = sum / 121;
}

__global__ void saxpy_through_table(int n, float a, float** arrays) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) arrays[1][i] += a * arrays[0][i];
}`;

const ELEMENTS = 64 * 2 ** 20;
const SIDE = 2048;
const LAUNCHES = 10;

export default async function (bench: Bench) {
  if (cuda.device().simulated) return bench.absent("Checked against unchecked kernels", "no GPU");
  const module = cuda.compile(SOURCE);
  const [x, y] = [cuda.zeros("float32", ELEMENTS), cuda.zeros("float32", ELEMENTS)];
  const [a, b, c] = [1, 2, 3].map((seed) => cuda.random("float32", [SIDE, SIDE], { seed }));
  const table = cuda.toDevice(BigUint64Array.of(x.address, y.address));
  const [stream, start, end] = [cuda.defaultStream(), cuda.createEvent(), cuda.createEvent()];
  const cases = [
    ["saxpy", "saxpy, 64 Mi elements", 1.15, ELEMENTS, [ELEMENTS, 2, x, y]],
    ["tiled", "16 × 16 tiled product, 2048²", 1.5, [SIDE, SIDE], [SIDE, a, b, c]],
    ["naive", "Naive product, 2048²", 2.5, [SIDE, SIDE], [SIDE, a, b, c]],
    [
      "register_tiled",
      "Product with 8 × 8 results a thread, 2048²",
      undefined,
      [SIDE / 8, SIDE / 8],
      [SIDE, a, b, c],
    ],
    ["blur", "Unrolled 11 × 11 blur, 2048²", undefined, [SIDE, SIDE], [SIDE, a, c]],
    [
      "saxpy_through_table",
      "saxpy through pointers loaded from memory",
      undefined,
      ELEMENTS,
      [ELEMENTS, 2, table],
    ],
  ] as const;

  for (const [name, title, atMost, threads, args] of cases) {
    const time = (checks: boolean) => () => {
      const launch = () => module.kernel(name).launch({ threads, checks }, ...args);
      // The first launch keeps the device busy while the others are queued.
      launch();
      stream.record(start);
      for (let count = 0; count < LAUNCHES; count++) launch();
      return stream.record(end).elapsedMs(start) / LAUNCHES;
    };
    await bench.compare({
      title,
      unit: "ms",
      contenders: { checked: time(true), unchecked: time(false) },
      targets: [{ of: "checked", to: "unchecked", atMost }],
    });
  }
}
