import * as cuda from "warpbook";
import { type Bench, timeMs } from "./harness.ts";
import { sourceOf } from "./kernels/launches.ts";

/** `WARPBOOK_BENCH_SCALE=4` divides the side of the matrices by 4, and the length of the vectors by 16. */
const N = 1024 / Number(process.env.WARPBOOK_BENCH_SCALE ?? 1);
const LENGTH = N * N;

const KERNELS = `${sourceOf("textbook")}
__global__ void histogram(const int* values, int* bins, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(bins + values[i], 1);
}`;

/** Each asks about the last block, which is the furthest to reach. */
function cases() {
  const [a, b, c] = [0, 1, 2].map(() => cuda.zeros("float32", [N, N]).fill(1));
  const values = cuda.toDevice(
    Int32Array.from({ length: LENGTH }, (_, index) => Math.imul(index, 0x9e3779b1) >>> 24),
  );
  const [sums, bins] = [cuda.zeros("float32", LENGTH / 256), cuda.zeros("int32", 256)];
  const flat = { config: { threads: LENGTH }, block: LENGTH / 256 - 1 };
  return [
    { ...flat, name: "add", args: [a, b, c, LENGTH], element: [c, LENGTH - 1] },
    { ...flat, name: "reduce", args: [a, sums, LENGTH], element: [sums, flat.block] },
    { ...flat, name: "histogram", args: [values, bins, LENGTH], element: [bins, 7] },
    {
      name: "tiled",
      config: { threads: [N, N] },
      block: [N / 16 - 1, N / 16 - 1],
      args: [a, b, c, N],
      element: [c, LENGTH - 1],
    },
  ];
}

export default async function (bench: Bench) {
  cuda.setDevice("sim");
  let sources = 0;
  for (const { name, config, block, args, element } of cases()) {
    const questions = {
      launch(kernel) {
        kernel.launch(config, ...args);
        cuda.synchronize();
      },
      "debug + thread": (kernel) => kernel.debug(config, ...args).thread({ block, thread: 0 }).steps,
      "debug + explain": (kernel) => kernel.debug(config, ...args).explain(...element).writes,
    };
    const contenders = (kernelOf) =>
      Object.fromEntries(
        Object.entries(questions).map(([title, ask]) => [title, () => timeMs(() => ask(kernelOf()))]),
      );
    const targets = Object.keys(questions)
      .slice(1)
      .map((of) => ({ of, to: "launch", atMost: 2 }));
    const kernel = cuda.compile(KERNELS).kernel(name);
    const rounds = name === "tiled" ? 3 : 9;
    const title = `${name}, ${LENGTH} threads, against a checked simulated launch`;
    await bench.compare({ title, unit: "ms", contenders: contenders(() => kernel), targets, rounds });
    // A new text, which no cache has seen.
    const fresh = () => cuda.compile(`${KERNELS}\n// ${Date.now()} ${sources++}`).kernel(name);
    await bench.compare({
      title: `${name}: the first call, with all its compiling`,
      unit: "ms",
      contenders: contenders(fresh),
      targets,
      rounds: 3,
      warmUp: 0,
    });
  }
}
