import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { built } from "../../kernel/support/paths.ts";
import { runScript, useCuda } from "../support/cuda.ts";

useCuda();

test("the simulator says once for each library that its results are not NVIDIA's", async () => {
  const from = (name) => JSON.stringify(pathToFileURL(built(`extensions/${name}/index.js`)));
  const { stdout, stderr } = await runScript(`
    import { dot } from ${from("cublas")};
    import { rfft } from ${from("cufft")};
    for (let round = 0; round < 2; round++) {
      const x = cuda.toDevice([1, 2]);
      console.log(dot(x, x), rfft(x).at(1).re);
      cuda.reset();
    }`);
  expect(stdout).toBe("5 -1\n5 -1\n");
  expect(stderr.split("\n").filter((line) => line.includes("not NVIDIA's code"))).toEqual([
    expect.stringMatching(/^cuBLAS cannot run on the simulator, so OpenBLAS/),
    expect.stringMatching(/^cuFFT cannot run on the simulator, so FFTW/),
  ]);
});

test("work on the CPU that fails is thrown by the next wait, and the device goes on", () => {
  using x = cuda.toDevice([1, 2]);
  cuda.borrow([x], ([address], { simulator }) =>
    simulator.enqueue(function* (memory) {
      yield memory.write({ address, dtype: "float32", length: 3 }, new Float32Array(3));
    }),
  );
  expect(() => x.toHost()).toThrow(/memory outside every allocation/);
  expect(x.toArray()).toEqual([1, 2]);
});
