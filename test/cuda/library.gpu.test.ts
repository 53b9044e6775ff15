import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { runScript, useCuda } from "../support/cuda.ts";
import { useLibrary } from "../support/libraries.ts";

useCuda();
const path = useLibrary("erosion.cu", "nvcc", "-arch=native", "-Xcompiler", "-fPIC");

const PROTOTYPES = [
  "cudaError_t erode(float* flow)",
  "void double_on(cudaStream_t stream, float* values, int n)",
  "void* leak(size_t bytes)",
  "void fault_on_own_stream(void)",
  "void reset(bool thenUse)",
];

const script = (body) =>
  runScript(
    `const library = cuda.loadLibrary(${JSON.stringify(path)}, ${JSON.stringify(PROTOTYPES)});\n${body}`,
  );

test("case E, built with nvcc: the library's overrun zeroes the next array, with no error", async () => {
  const { stdout, stderr, status } = await script(`
    const flow = cuda.zeros("float32", 64);
    const terrain = cuda.toDevice(new Float32Array(16).fill(1));
    console.log(terrain.address - flow.address, library.erode(flow), Math.max(...terrain.toHost()));`);
  expect({ stdout, status }).toEqual({ stdout: "512n 0 0\n", status: 0 });
  expect(stderr).toMatch(/^liberosion\.so is not tracked[^\n]*\n$/);
});

test("a library launches on our stream, in a context of ours", () => {
  using context = cuda.createContext();
  const [values, stream] = [context.toDevice([1, 2, 3]), context.createStream()];
  cuda.loadLibrary(path, PROTOTYPES).double_on(stream, values, 3);
  expect(values.toArray()).toEqual([2, 4, 6]);
});

test("memory that the library took is in the map as not ours", async () => {
  const { stdout } = await script("library.leak(20 * 2 ** 30); console.log(String(cuda.memoryMap()));");
  expect(stdout).toMatch(/0 B held.*GiB used by others \([\d.]+ GiB by liberosion\.so\)/);
});

test("a fault on the library's own stream is blamed on its call", async () => {
  const { stdout } = await script(`
    try { library.fault_on_own_stream(); } catch (error) { console.log(error.code, error.message); }`);
  expect(stdout).toMatch(/^CUDA_ERROR_ILLEGAL_ADDRESS .*fault_on_own_stream of liberosion\.so/s);
});

test.each([false, true])(
  "cudaDeviceReset in a library costs the arrays, not the process (reused: %s)",
  async (reused) => {
    const { stdout, stderr, status } = await script(`
    const [array, pinned, stream] = [cuda.zeros("int32", 4), cuda.pinned("int32", 4), cuda.createStream()];
    const { data } = pinned;
    library.reset(${reused});
    try { array.toHost(); } catch (error) { console.log(error.name, /reset/.test(error.message)); }
    stream.dispose();
    console.log(data.length, cuda.toDevice([7]).toHost()[0]);`);
    expect({ stdout, status }, stderr).toEqual({ stdout: "LifetimeError true\n0 7\n", status: 0 });
  },
);
