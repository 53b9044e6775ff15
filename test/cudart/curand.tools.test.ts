import { expect, test } from "vitest";
import { runProgram } from "../support/programs.ts";

test("a program gets cuRAND's device headers, which an nvcc may come without", async () => {
  const { error, notices } = await runProgram(`#include <curand_kernel.h>
    __managed__ float drawn;
    __global__ void draw() { curandStatePhilox4_32_10_t state; curand_init(1, 0, 0, &state); drawn = curand_uniform(&state); }
    int main() { draw<<<1, 1>>>(); cudaDeviceSynchronize(); return !(drawn > 0 && drawn <= 1); }`);
  expect([error, notices]).toEqual([undefined, []]);
}, 600_000);
