import { expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { useCuda } from "../../support/cuda.ts";

useCuda();

test("a kernel that uses cuRAND gets its headers, and Philox's known answer", { timeout: 300_000 }, () => {
  const module = cuda.compile(`#include <curand.h>
    #include <curand_kernel.h>
    __global__ void draw(uint4* out) {
      curandStatePhilox4_32_10_t state;
      curand_init(0, 0, 0, &state);
      *out = curand4(&state);
    }`);
  using out = cuda.empty("uint32", 4);
  module.kernel("draw").launch({ grid: 1, block: 1 }, out);
  expect(out.toArray()).toEqual([0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
});
