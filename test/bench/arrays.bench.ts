import * as cuda from "warpbook";
import { gemm } from "warpbook/cublas";
import { timeMs } from "./harness.ts";
import { cPeer, pythonPeer } from "./peers/index.ts";

const LENGTH = 64 * 2 ** 20;
const REDUCED = ["float32", "float64", "float16", "int32", "int64", "uint8"];
const gigabytesPerSecond = (ms) => (4 * LENGTH) / ms / 1e6;

/** Milliseconds for one run of `job`, timed as the Python peer times it. */
async function timeOf(job, repeats) {
  const ms = await timeMs(() => {
    for (let i = 0; i < repeats; i++) job();
    cuda.synchronize();
  });
  return ms / repeats;
}

export default async function (bench) {
  if (cuda.device().simulated) return bench.absent("Copies, pools, gemm and reductions", "no GPU");
  const [c, cupy] = [cPeer("copy.cpp"), pythonPeer("arrays.py", "cupy")];
  const device = cuda.zeros("float32", LENGTH);
  const [pinned, host] = [cuda.pinned("float32", LENGTH), new Float32Array(LENGTH).fill(1)];

  // A sample is 8 copies on either side, since the first one also pays for the GPU's switch of process.
  for (const [way, job] of [
    ["up", () => device.copyFrom(pinned)],
    ["down", () => device.copyTo(pinned)],
  ]) {
    await bench.compare({
      title: `Pinned copy of 256 MiB, ${way}`,
      unit: "GB/s",
      rounds: 15,
      // The first 64 copies make the events that time them, which a notebook does once.
      warmUp: 8,
      contenders: {
        C: c ? async () => gigabytesPerSecond(await c.ask(way)) : "no g++",
        Warpbook: async () => gigabytesPerSecond(await timeOf(job, 8)),
      },
      targets: [{ of: "Warpbook", to: "C", atLeast: 0.98 }],
    });
  }

  const besideCupy = (title, { name, job, repeats = 1, unit, from = (ms) => ms, ...bound }) =>
    bench.compare({
      title,
      unit,
      warmUp: 3,
      contenders: {
        CuPy: cupy ? async () => from(await cupy.ask([name, repeats])) : "not installed",
        Warpbook: async () => from(await timeOf(job, repeats)),
      },
      targets: [{ of: "Warpbook", to: "CuPy", ...bound }],
    });

  for (const [name, job, atLeast] of [
    ["up", () => device.copyFrom(host), 4],
    ["down", () => device.copyTo(host), 2],
    ["down to new", () => device.toHost(), undefined],
  ]) {
    const options = { name, job, atLeast, unit: "GB/s", from: gigabytesPerSecond };
    await besideCupy(`Copy of 256 MiB of ordinary memory, ${name}`, options);
  }

  const pool = cuda.createPool();
  await besideCupy("Allocate and dispose from a pool", {
    name: "pool",
    job: () => cuda.empty("float32", 256, { pool }).dispose(),
    repeats: 100_000,
    unit: "µs",
    from: (ms) => 1000 * ms,
    atMost: 1,
  });

  const [a, b, out] = [1, 2, 3].map((seed) => cuda.random("float32", [4096, 4096], { seed }));
  const job = () => gemm(a, b, { out });
  await besideCupy("gemm, float32, 4096²", { name: "gemm", job, repeats: 10, unit: "ms", atMost: 1.05 });

  // Bytes below 64 make finite floats of every width.
  const bytes = cuda.random("uint8", 4 * LENGTH, { seed: 1, high: 64 });
  let worst = 0;
  for (const dtype of REDUCED) {
    const array = bytes.view(dtype);
    for (const call of ["sum", "min", "max", "mean"]) {
      const medians = await besideCupy(`${call}() of 256 MiB of ${dtype}, to a number on the host`, {
        name: `${call} ${dtype}`,
        job: () => array[call](),
        repeats: 50,
        unit: "µs",
        from: (ms) => 1000 * ms,
        atMost: 1.2,
      });
      worst = Math.max(worst, medians.Warpbook / medians.CuPy);
    }
  }
  if (cupy) bench.ratio("The slowest reduction", worst, { of: "Warpbook", to: "CuPy", atMost: 1.2 });
  for (const running of [c, cupy]) running?.close();
}
