import { expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { useCuda } from "../../support/cuda.ts";

useCuda();

test("more than 2³² elements, aligned or not", () => {
  const length = 2 ** 32 + 1001;
  using array = cuda.empty("uint8", length).fill(200);
  array.subarray(length - 1).fill(255);
  array.subarray(2 ** 31 + 5, 2 ** 31 + 6).fill(3);
  const sum = 200 * length + 55 - 197;
  expect([array.sum(), array.min(), array.max(), array.at(-1)]).toEqual([sum, 3, 255, 255]);
  expect(array.subarray(1).sum()).toBe(sum - 200);
});

test("pinned memory of several batches, one of which is a single tile", () => {
  using array = cuda.pinned("float32", 2 ** 28 + 3).fill(1);
  expect(array.sum()).toBe(array.length);
});
