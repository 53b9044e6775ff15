import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { expectNoLeaks, useCuda } from "../support/cuda.ts";

useCuda();

const PTX = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }";

test.each([
  ["an array", () => cuda.zeros("int8", 1)],
  ["pinned memory", () => cuda.pinned("int8", 1)],
  ["a stream", () => cuda.createStream()],
  ["a context", () => cuda.createContext()],
  ["raw memory", () => cuda.driver.cuMemAlloc(1)],
  ["a raw module", () => cuda.driver.cuModuleLoadData(PTX)],
])("a test that leaves %s behind fails, and the next one does not", (_, make) => {
  make();
  expect(expectNoLeaks).toThrow("leaked");
  expectNoLeaks();
});

test("a test that leaves a context pushed fails", () => {
  cuda.context().push();
  expect(expectNoLeaks).toThrow("left pushed");
});

test("a test that leaves a fault unreported fails", () => {
  const kernel = cuda.compile("__global__ void k(int* x) { *x = 1; }").kernel("k");
  kernel.launch({ grid: 1, block: 1 }, null);
  expect(expectNoLeaks).toThrow(cuda.KernelFault);
});
