import { expect, test } from "vitest";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();

test.each([
  ["gemm", "gemm(a, a, { out }), cuda.synchronize()"],
  ["a reduction", "a.sum()"],
])("%s can be interrupted, and works afterwards", async (_name, work) => {
  await kernel.ok(`import { gemm } from "warpbook/cublas";
    const a = cuda.zeros("float32", [2048, 2048]).fill(1), out = cuda.zerosLike(a);
    const small = cuda.toDevice([[1, 2], [3, 4]]);
    gemm(small, small).sum()`);
  const cell = kernel.start(`console.log("started"); for (;;) ${work}`);
  await cell.until(() => cell.stdout.includes("started"));
  await kernel.interrupt();
  expect((await cell.done).error.ename).toBe("Interrupted");
  expect(await kernel.json("[gemm(small, small).sum(), a.sum()]")).toEqual([54, 2048 ** 2]);
});
