import { inspect } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { TELLING, thrownBy, useAnalysis, useCuda, warningsOf } from "../../support/cuda.ts";

useCuda();

const SOURCE = `#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
__global__ void paint(float* image, int width, int height, int stride) {
  if (X < width && Y < height) image[Y * stride + X] = 1;
}
__global__ void paint4(float4* image, int width, int stride) {
  if (4 * X < width) image[Y * stride / 4 + X] = make_float4(1, 1, 1, 1);
}
__global__ void reverse(int* x, bool waits) {
  __shared__ int tile[1024];
  int t = threadIdx.x, base = blockIdx.x * blockDim.x;
  tile[t] = x[base + t];
  if (waits) __syncthreads();
  x[base + t] = tile[blockDim.x - 1 - t];
}
__global__ void permute(const int* places, int* out) {
  extern __shared__ int slots[];
  slots[places[X] % blockDim.x] = X;
  __syncthreads();
  out[X] = slots[threadIdx.x];
}
__global__ void split(int* x) {
  __shared__ int first;
  if (threadIdx.x == 0) atomicExch(&first, 1);
  if (threadIdx.x % 2) __syncthreads();
  x[X] += 1;
}`;
const tiles = (grid) => ({ grid: [grid, grid], block: [16, 16] });
const image = (options) => cuda.empty("float32", [40, 40], { name: "image", ...options });

describe("a NaN that the compiler made up", () => {
  const warned = (body) =>
    warningsOf(() =>
      cuda
        .compile(`__global__ void total(float* x) {\n${body}\n}`)
        .kernel("total")
        .launch({ grid: 1, block: 1 }, cuda.zeros("float32", 8)),
    );
  const summing = (last) =>
    `float t[8], s = 0; for (int i = 0; i < 8; i++) t[i] = x[i]; for (int i = 0; i <= ${last}; i++) s += t[i]; *x = s;`;

  test.each([
    ["an element past a local array", summing(8)],
    ["a sum that was never cleared", "float s; for (int i = 0; i < 4; i++) s += x[i]; *x = s;"],
  ])("is warned of for %s, with the way to find it", (_, body) => {
    expect(warned(body)).toMatchObject([
      { kind: "nan", kernel: "total", text: expect.stringContaining("-G") },
    ]);
  });

  test.each([
    summing(7),
    '*x = nanf("");',
    "*x = __int_as_float(0x7fc00000);",
    "*x = logf(x[1] + 1) + powf(x[2], x[3]);",
  ])("is not claimed for %s", (body) => expect(warned(body)).toEqual([]));
});

describe.each(TELLING)("on %s", (_, tells) => {
  useAnalysis(tells);
  let paint: cuda.Kernel;
  beforeAll(() => {
    paint = cuda.compile(SOURCE).kernel("paint");
  });

  describe("elements that nothing wrote", () => {
    const USES = [
      ["toHost", (x) => x.toHost()],
      ["toArray", (x) => x.toArray()],
      [
        "a copy on a stream",
        (x) => [cuda.synchronize(), x.copyTo(cuda.pinned("float32", 1600), { stream: cuda.createStream() })],
      ],
      ["showing", (x) => inspect(x)],
    ];

    test.runIf(tells).each(USES)("are counted and placed at %s, with the launch's extent", (_, use) => {
      const [warning, ...others] = warningsOf(() => {
        const x = image();
        paint.launch(tiles(2), x, 40, 40, 40);
        use(x);
      });
      expect(others).toEqual([]);
      expect(warning).toMatchObject({
        kind: "unwritten",
        kernel: "paint",
        array: "image",
        count: 576,
        index: 32,
      });
      expect(warning.text).toMatch(/576 of 1,600 elements.*first 32 × 32.*32 × 32 threads.*Math\.ceil/s);
      expect(warning.text).not.toContain("zeros");
    });

    test.each(USES)("are all of an array that no work has used, at %s", (_, use) => {
      expect(warningsOf(() => use(image()))).toMatchObject([{ kind: "unwritten", count: 1600 }]);
    });

    test.each([
      ["a grid that covers it", (x) => [paint.launch(tiles(3), x, 40, 40, 40), x.toHost()]],
      [
        "a download of the part that was written",
        (x) => [paint.launch(tiles(3), x, 40, 10, 40), x.subarray(0, 400).toHost()],
      ],
      [
        "a launch without checks",
        (x) => [paint.launch({ ...tiles(2), checks: false }, x, 40, 40, 40), x.toHost()],
      ],
      ["an analysis", (x) => paint.analyze(tiles(3), x, 40, 40, 40)],
    ])("are not claimed after %s", (_, work) => {
      expect(warningsOf(() => work(image()))).toEqual([]);
    });

    test("are found by analyze where the grid was rounded down, and not where half was meant", () => {
      warningsOf(() => {
        expect(paint.analyze(tiles(2), image(), 40, 40, 40).faults).toMatchObject([
          { kind: "unwritten", count: 576 },
        ]);
        expect(paint.analyze({ grid: [3, 1], block: [16, 20] }, image(), 40, 40, 40).faults).toEqual([]);
      });
    });

    test.runIf(tells)("are passed on by assertClose", () => {
      warningsOf(() => {
        const x = image();
        paint.launch(tiles(2), x, 40, 40, 40);
        expect(thrownBy(() => cuda.assertClose(x, 1)).message).toMatch(
          /576 of 1,600 elements differ.*This may be why.*nothing had written/s,
        );
      });
    });
  });

  describe("row padding", () => {
    const pitched = () => cuda.zeros("float32", [40, 38], { pitched: true, name: "image" });

    test("a launch that indexes by the width is told of the padding and the pitch", () => {
      let pitch = 0;
      let analysed: cuda.KernelAnalysis;
      const warnings = warningsOf(() => {
        const x = pitched();
        ({ pitch } = x);
        analysed = paint.analyze(tiles(3), x, 38, 40, 38);
        paint.launch(tiles(3), x, 38, 40, 38);
      });
      expect(analysed.faults).toMatchObject([{ kind: "padding", array: "image", line: 4 }]);
      expect(String(analysed)).toMatch(
        new RegExp(`152 bytes, and the pitch is ${pitch}.*not the width`, "s"),
      );
      expect(warnings.map(({ kind }) => kind)).toEqual(tells ? ["padding"] : []);
    });

    test.runIf(tells)("one that only runs past each row's end is not blamed for the width", () => {
      const [{ text }] = warningsOf(() => {
        const x = pitched();
        paint.launch(tiles(3), x, 48, 40, x.pitch / 4);
      });
      expect(text).not.toContain("width.");
    });

    test.each([
      ["by the pitch", (x) => paint.launch(tiles(3), x, 38, 40, x.pitch / 4)],
      ["whole rows, padding and all", (x) => paint.launch(tiles(8), x, x.pitch / 4, 40, x.pitch / 4)],
      [
        "vectors across a row's end",
        (x) => paint.module.kernel("paint4").launch({ grid: [1, 40], block: 16 }, x, 38, x.pitch / 4),
      ],
    ])("writing %s is fine", (_, work) => {
      expect(warningsOf(() => work(pitched()))).toEqual([]);
    });
  });

  describe.runIf(!tells)("a sample of a kernel's first launch", () => {
    const fresh = (name) => cuda.compile(SOURCE).kernel(name);
    const counting = (length) => cuda.toDevice(Int32Array.from({ length }, (_, i) => i));

    test.each([1, 4096])("finds a missing barrier in a grid of %i, once", (grid) => {
      const reverse = fresh("reverse");
      const launch = () => reverse.launch({ grid, block: 1024 }, counting(1024 * grid), false);
      const warnings = warningsOf(launch);
      expect(warnings).toMatchObject([{ kind: "race", kernel: "reverse", array: "tile" }]);
      expect(warnings[0].text).toContain("__syncthreads()");
      expect(warningsOf(launch)).toEqual([]);
    });

    test("is quiet with the barrier, and leaves the result alone", () => {
      const warnings = warningsOf(() => {
        const x = counting(1024);
        fresh("reverse").launch({ grid: 1, block: 1024 }, x, true);
        expect(x.toHost()).toEqual(Int32Array.from({ length: 1024 }, (_, i) => 1023 - i));
      });
      expect(warnings).toEqual([]);
    });

    test("runs on the launch's own data", () => {
      const permuting = (places) => () =>
        fresh("permute").launch({ grid: 2, block: 64, sharedBytes: 256 }, places(), cuda.zeros("int32", 128));
      expect(warningsOf(permuting(() => counting(128)))).toEqual([]);
      expect(warningsOf(permuting(() => cuda.zeros("int32", 128)))).toMatchObject([{ kind: "race" }]);
    });

    test("finds a barrier that only some threads reach", () => {
      const warnings = warningsOf(() => fresh("split").launch({ grid: 1, block: 64 }, counting(64)));
      expect(warnings).toMatchObject([{ kind: "barrier", kernel: "split" }]);
    });
  });
});
