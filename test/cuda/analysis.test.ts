import { describe, expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { displaySymbol } from "../../kernel/support/mime.ts";
import { held, onDevice, onGpu, thrownBy, useCuda } from "../support/cuda.ts";
import { useKernel } from "../support/kernel.ts";

useCuda();

const source = `
template <int PADDING> __global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][32 + PADDING];
  int x = blockIdx.x * 32, y = blockIdx.y * 32;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x];
  __syncthreads();
  out[(x + threadIdx.y) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
template __global__ void transpose<0>(float*, const float*, int);
template __global__ void transpose<1>(float*, const float*, int);

__global__ void gather(float* out, const float* in, int stride) {
  out[threadIdx.x] = in[threadIdx.x * stride]; // <b>strided</b>
}

__global__ void branchy(int* out, int width) {
  if (threadIdx.x / width % 2 == 0)
    atomicAdd(out, 1);
}

__global__ void product(float* c, const float* a, const float* b, int n) {
  __shared__ float as[4][4], bs[4][4];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 4 + ty, column = blockIdx.x * 4 + tx;
  float sum = 0;
  for (int t = 0; t < n; t += 4) {
    as[ty][tx] = a[row * n + t + tx];
    bs[ty][tx] = b[(t + ty) * n + column];
    __syncthreads();
    for (int k = 0; k < 4; k++) sum += as[ty][k] * bs[k][tx];
  }
  c[row * n + column] = sum;
}

__constant__ int step;
__device__ int launches;
__global__ void stepping(float* out) {
  out[threadIdx.x * step] = 1;
  atomicAdd(&launches, 1);
}

__global__ void through(float** rows) { rows[threadIdx.x / 16][threadIdx.x % 16] = 1; }

__global__ void sampled(float* out, cudaTextureObject_t t) { out[(int)tex2D<float>(t, threadIdx.x, 0)] = 1; }
`;

let compiled: cuda.Module;
const module = () => (compiled ??= cuda.compile(source));
const kernel = (name: string) => module().kernel(name);
const lineOf = (text: string) => source.split("\n").findIndex((line) => line.includes(text)) + 1;
const WARP = { grid: 1, block: 32 };

describe("counts", () => {
  test("a stride costs sectors, at its line", () =>
    cuda.scope(() => {
      const [out, input] = [cuda.zeros("float32", 32), cuda.zeros("float32", 1024)];
      const counts = [1, 2, 8, 32].map((stride) => kernel("gather").analyze(WARP, out, input, stride));
      expect(counts.map(({ total }) => total.transactions - 4)).toEqual([4, 8, 32, 32]);
      expect(counts[1].lines).toMatchObject([
        { line: lineOf("strided"), globalRequests: 2, transactions: 12, transactionsNeeded: 8 },
      ]);
      expect(counts[1].faults).toEqual([]);
    }));

  test("a subarray keeps its alignment", () =>
    cuda.scope(() => {
      const [out, input] = [cuda.zeros("float32", 32), cuda.zeros("float32", 1024)];
      expect(kernel("gather").analyze(WARP, out, input.subarray(129), 1).total.transactions).toBe(4 + 5);
    }));

  test("padding removes a transpose's bank conflicts", () =>
    cuda.scope(() => {
      const [out, input] = [cuda.empty("float32", [64, 64]), cuda.zeros("float32", [64, 64])];
      const [plain, padded] = [0, 1].map((padding) =>
        kernel(`transpose<${padding}>`).analyze({ threads: [64, 64], block: [32, 32] }, out, input, 64),
      );
      expect(plain.lines.map(({ line, bankConflicts }) => [line, bankConflicts])).toEqual([
        [lineOf("= in[(y"), 0],
        [lineOf("= tile["), 128 * 31],
      ]);
      expect(padded.total).toMatchObject({
        bankConflicts: 0,
        sharedRequests: 256,
        transactions: 1024,
        transactionsNeeded: 1024,
      });
    }));

  test("a branch diverges only where it splits a warp", () => {
    using out = cuda.zeros("int32", 1);
    const [split, whole] = [1, 32].map((width) =>
      kernel("branchy").analyze({ grid: 1, block: 128 }, out, width),
    );
    expect(split.lines[0]).toMatchObject({ line: lineOf("/ width"), branches: 4, divergentBranches: 4 });
    expect(whole.total).toMatchObject({ branches: 4, divergentBranches: 0, globalRequests: 2 });
  });
});

describe("faults", () => {
  const tiles = { threads: [8, 8], block: [4, 4] } as const;
  const matrices = () => [
    cuda.empty("float32", 64),
    cuda.zeros("float32", 64).fill(1),
    cuda.zeros("float32", 64).fill(1),
  ];
  const racingLines = (faults) =>
    faults
      .map(({ kind, array, line, other }) => [kind, array, [line, other.line].sort((a, b) => a - b)])
      .sort();
  const RACES = [
    ["race", "as", [lineOf("as[ty][tx] ="), lineOf("sum +=")]],
    ["race", "bs", [lineOf("bs[ty][tx] ="), lineOf("sum +=")]],
  ];

  test("a tile loop that lacks its second barrier and passes by luck is a race, with both lines", () =>
    cuda.scope(() => {
      const [c, a, b] = matrices();
      product().launch({ ...tiles, checks: false }, c, a, b, 8);
      expect([...c.toHost()]).toEqual(Array(64).fill(8));
      const { faults } = product().analyze(tiles, c, a, b, 8);
      expect(racingLines(faults)).toEqual(RACES);
      expect(faults[0].thread).not.toEqual(faults[0].other.thread);
    }));

  test.skipIf(onGpu)("on the simulator an ordinary launch finds the same race", () =>
    cuda.scope(() => {
      const error = thrownBy(() => {
        product().launch(tiles, ...matrices(), 8);
        cuda.synchronize();
      });
      expect(racingLines(error.faults)).toEqual(RACES);
    }),
  );

  test("an overrun is returned, not thrown, and names the user's array", () =>
    cuda.scope(() => {
      const input = cuda.zeros("float32", 40, { name: "short" });
      const { faults } = kernel("gather").analyze(WARP, cuda.zeros("float32", 32), input, 2);
      expect(faults).toMatchObject([{ kind: "out-of-bounds", array: "short", index: 40, count: 12 }]);
    }));

  test("what was never written stays so in the copy, where the device knows", () =>
    cuda.scope(() => {
      const input = cuda.empty("float32", 32);
      input.subarray(0, 20).fill(1);
      const { faults } = kernel("gather").analyze(WARP, cuda.zeros("float32", 32), input, 1);
      expect(faults).toMatchObject(onGpu ? [] : [{ kind: "uninitialized", index: 20, count: 12 }]);
    }));

  test("arguments that overlap still do", () => {
    using both = cuda.random("float32", 64);
    expect(kernel("gather").analyze(WARP, both, both.subarray(1), 1).faults).toMatchObject([
      { kind: "race" },
    ]);
    expect(kernel("gather").analyze(WARP, both, both.subarray(32), 1).faults).toEqual([]);
  });

  const product = () => kernel("product");
});

describe("copies", () => {
  test("arrays and module variables are read as they stand, and left so", () => {
    using out = cuda.zeros("float32", 256);
    module().global("step").fill(8);
    const before = held();
    const { lines } = kernel("stepping").analyze({ ...WARP, stream: cuda.defaultStream() }, out);
    expect(lines[0].transactions).toBe(32);
    expect([...out.toHost(), ...module().global("launches").toHost()]).toEqual(Array(257).fill(0));
    expect(held()).toEqual(before);
  });

  test("pointers in memory lead to the copies", () =>
    cuda.scope(() => {
      const [first, second] = [cuda.zeros("float32", 16), cuda.zeros("float32", 32)];
      const rows = cuda.toDevice(BigUint64Array.of(first.address, second.address + 64n));
      const { faults, total } = kernel("through").analyze(WARP, rows);
      expect([faults, total.transactions]).toEqual([[], 1 + 4]);
      expect([...first.toHost()]).toEqual(Array(16).fill(0));
    }));

  test.each(["array", "pitch2d"] as const)("a texture with the layout %s comes along", (layout) =>
    cuda.scope(() => {
      const places = cuda.toDevice(
        Float32Array.from({ length: 64 }, (_, index) => 8 * index),
        { shape: [2, 32], pitched: true },
      );
      const { faults, total } = kernel("sampled").analyze(
        WARP,
        cuda.zeros("float32", 256),
        cuda.texture(places, { layout }),
      );
      expect([faults, total.transactions]).toEqual([[], 32]);
    }),
  );

  test("mapped host memory comes along", () =>
    cuda.scope(() => {
      const out = cuda.pinned("float32", 32, { mapped: true });
      out.data.fill(5);
      expect(kernel("gather").analyze(WARP, out, cuda.zeros("float32", 32), 1).faults).toEqual([]);
      expect(out.data[0]).toBe(5);
    }));

  test("what a launch would refuse is refused, and the next analysis works", async () => {
    const out = cuda.zeros("float32", 32);
    const gone = cuda.zeros("float32", 32);
    gone.dispose();
    expect(() => kernel("gather").analyze(WARP, out, gone, 1)).toThrow(cuda.LifetimeError);
    expect(() => kernel("gather").analyze(WARP, out, out, 1.5)).toThrow(/stride/);
    expect(kernel("gather").analyze(WARP, out, out, 1).total.globalRequests).toBe(2);
    await onDevice("sim:gtx-260", () => {
      const wide = cuda.zeros("float32", 1024);
      expect(() => kernel("gather").analyze({ grid: 1, block: 1024 }, wide, wide, 1)).toThrow(/512/);
    });
  });
});

test("it shows the counts beside the source, which stays text", () =>
  cuda.scope(() => {
    const analysis = kernel("gather").analyze(
      WARP,
      cuda.zeros("float32", 32),
      cuda.zeros("float32", 1024),
      8,
    );
    const { "text/plain": text, "text/html": html } = analysis[displaySymbol]();
    expect(text).toMatch(
      /│ __global__ void gather.*\n +36 \/ 8 \(4\.5×\) ! +13 │ {3}out\[threadIdx\.x\] = in/,
    );
    expect(text).toContain("on the simulator");
    expect(html).toContain("data:image/png;base64,");
    expect(html).not.toContain("<b>");
    expect(analysis.picture.toString()).toContain("Line 13 reads in: global · 32 threads, 8 elements apart");
  }));

describe("in a notebook", () => {
  const notebook = useKernel();

  test("an endless analysis can be interrupted, and leaves the notebook's device as it was", async () => {
    await notebook.ok(`%%cuda
      __global__ void wait(volatile int* flag) { printf("waiting\\n"); while (!*flag) {} }`);
    await notebook.ok('const flag = cuda.zeros("int32", 1);');
    const running = notebook.start("wait.analyze({ grid: 1, block: 1 }, flag)");
    await running.until(({ stdout }) => stdout.includes("waiting"));
    await notebook.interrupt();
    expect((await running.done).error.ename).toBe("Interrupted");
    expect(await notebook.value("wait.analyze({ grid: 1, block: 1 }, flag.fill(1)).faults")).toBe("[]");
    expect(await notebook.json("cuda.device().simulated")).toBe(!onGpu);
  });
});
