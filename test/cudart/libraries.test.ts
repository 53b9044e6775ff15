import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { nvccFor } from "../../kernel/compiler/host/nvcc.ts";
import { buildLibrary } from "../../kernel/cuda/index.ts";
import * as cuda from "../../kernel/index.ts";
import { packageRoot } from "../../kernel/support/paths.ts";
import { held, onGpu, thrownBy, useCuda } from "../support/cuda.ts";
import { useKernel } from "../support/kernel.ts";
import { scratchFolder } from "../support/processes.ts";
import { collectNotices, sourceOf } from "../support/programs.ts";

useCuda();

const SOURCE = `#include <cassert>
#include <cstdlib>
#include <thread>
extern "C" __global__ void add(float* x, float amount) { x[threadIdx.x] += amount; }
static float* d_own;
static struct Table { int* d_table; Table() { cudaMalloc(&d_table, 40); } ~Table() { cudaFree(d_table); } } table;
extern "C" {
int keep(int n) { cudaMalloc(&d_own, n * sizeof(float)); return cudaMemset(d_own, 0, n * sizeof(float)); }
void add_own(int threads) { add<<<1, threads>>>(d_own, 1); }
void add_to(float* x, int n, float amount, cudaStream_t stream) { add<<<1, n, 0, stream>>>(x, amount); }
void fetch(float* host, int n) { cudaMemcpy(host, d_own, n * sizeof(float), cudaMemcpyDeviceToHost); }
void later(int* pinned, cudaStream_t stream) { cudaLaunchHostFunc(stream, [](void* p) { ++*(int*)p; }, pinned); }
int reset() { return cudaDeviceReset(); }
float end(int how) {
  if (how == 0) exit(3);
  assert(how != 1);
  if (how == 2) std::thread([] { abort(); }).join();
  return how == 3 ? d_own[0] : 0.5f;
}
double mix(signed char a, float b, unsigned short c, double d, long long e, bool f, int g, int h, int i, float j) {
  return a + b + c + d + e + f + 10 * g + 100 * h + 1000 * i + j;
}
const char* skip(const char* text, int count) { return text + count; }
short minus(short x) { return -x; }
void by_value(float2 pair) {}
}`;

describe("a library from source", () => {
  let load = () => {};
  beforeAll(async () => {
    load = await buildLibrary("lib", sourceOf(SOURCE), {});
  });
  const fresh = () => {
    const library = load();
    return { ...library.functions, [Symbol.dispose]: library.dispose };
  };

  test("keeps named memory in the session across calls, until it is disposed of", () => {
    {
      using lib = fresh();
      expect(lib.keep(4)).toBe(0);
      lib.add_own(4);
      lib.add_own(2);
      const host = new Float32Array(4);
      lib.fetch(host, 4);
      expect([...host]).toEqual([2, 2, 1, 1]);
      expect(held()).toMatchObject([
        { name: "d_table", bytes: 40 },
        { name: "d_own", bytes: 16 },
      ]);
    }
    expect(held()).toEqual([]);
  });

  test("passes numbers of every kind, in registers and on the stack", () => {
    using lib = fresh();
    expect(lib.mix(-1, 0.25, 65535, 0.5, -(2n ** 40n), true, 1, 2, -3, 0.125)).toBe(
      65535.875 - 2 ** 40 - 2790,
    );
    expect([lib.skip("warpbook", 4), lib.minus(7), lib.end(4)]).toEqual(["book", -7, 0.5]);
    expect(lib.add).toBeUndefined();
    expect(() => lib.by_value(0)).toThrow("a struct cannot go by value");
  });

  test("works on the session's arrays, streams and contexts", () => {
    using lib = fresh();
    using context = cuda.createContext();
    const [x, stream, pinned] = [
      context.toDevice([1, 2, 3]),
      context.createStream(),
      context.pinned("int32", 1).fill(4),
    ];
    lib.add_to(x, 3, 10, null);
    lib.add_to(x.subarray(1), 2, 100, stream);
    lib.later(pinned, stream);
    stream.synchronize();
    expect([x.toArray(), pinned.data[0]]).toEqual([[11, 112, 113], 5]);
  });

  test("throws its kernels' faults from the call, with the library's lines", () => {
    using lib = fresh();
    lib.keep(4);
    expect(thrownBy(() => lib.add_own(5)).message).toMatch(
      /^add wrote outside `d_own` \(16 B, from cudaMalloc at line 8\).*Launched at line 9/s,
    );
    expect(thrownBy(() => lib.add_to(new Float32Array(2), 2, 1, null)).message).toMatch(
      /^add wrote through `x`, which points to host memory/,
    );
    const notices = collectNotices();
    lib.add_own(0);
    expect(notices).toEqual([expect.stringContaining("failed, and the library never asked")]);
  });

  test.each([
    [0, /^end exited with status 3\n {2}line 15 │/],
    [1, /^end was killed by SIGABRT\n {2}Line 16 failed an assertion/],
    [2, /^end was killed by SIGABRT\n {2}Line 17/],
    [3, /^line 18 (read|used) `d_own\[0\]` on the host/],
  ])("loses only the call to an ending of kind %i", (how, message) => {
    using lib = fresh();
    lib.keep(4);
    const error = thrownBy(() => lib.end(how));
    expect([error instanceof cuda.ProgramError, error.message]).toEqual([
      true,
      expect.stringMatching(message),
    ]);
    lib.add_own(4);
    expect(lib.end(4)).toBe(0.5);
  });

  test("resets only what it made itself", () => {
    using lib = fresh();
    using x = cuda.toDevice([7], { name: "x" });
    lib.keep(4);
    expect([lib.reset(), held().map(({ name }) => name), x.toArray()]).toEqual([0, ["x"], [7]]);
    lib.add_to(x, 1, 1, null);
    expect(x.toArray()).toEqual([8]);
  });
});

describe("loadLibrary", () => {
  const built = async (...options) => {
    const [nvcc, path] = [await nvccFor({}, {}), join(scratchFolder(), "liberosion.so")];
    const args = [
      "-shared",
      "-ccbin",
      nvcc.host.path,
      "-Xcompiler",
      "-fPIC",
      "-arch=sm_90",
      ...options,
      "-o",
      path,
    ];
    execFileSync(nvcc.path, [...args, join(packageRoot, "test/fixtures/libraries/erosion.cu")]);
    return cuda.loadLibrary(path, ["cudaError_t erode(float* flow)", "void* leak(size_t bytes)"]);
  };

  test("tracks and checks one that links the runtime dynamically: case E", async () => {
    const notices = collectNotices();
    const { erode, leak } = await built("-cudart", "shared", "-lineinfo", "-g");
    using flow = cuda.zeros("float32", 64, { name: "flow" });
    using terrain = cuda.toDevice(new Float32Array(16).fill(1), { name: "terrain" });
    const { message } = thrownBy(() => erode(flow));
    expect(message).toMatch(
      /^update_flow wrote outside `flow`.*erosion\.cu, line 4 │.*Launched at line 10 of .*overwritten `terrain`/s,
    );
    expect(Math.min(...terrain.toHost())).toBe(1);
    const address = leak(100);
    expect(held().at(-1)).toMatchObject({ name: "memory", bytes: 100 });
    cuda.driver.cuMemFree(address);
    expect(notices).toEqual([]);
  });

  test("checks one without line information too", async () => {
    const { erode } = await built("-cudart", "shared");
    using flow = cuda.zeros("float32", 64, { name: "flow" });
    expect(thrownBy(() => erode(flow)).message).toMatch(/^update_flow wrote outside `flow`/);
  });

  test("says of one with NVIDIA's runtime inside how to rebuild it, and never calls it on the simulator", async () => {
    const notices = collectNotices();
    const { leak } = await built();
    if (onGpu)
      expect(notices).toEqual([expect.stringMatching(/^liberosion\.so is not tracked.*-cudart shared/)]);
    else expect(() => leak(4)).toThrow(/^leak needs a GPU.*-cudart shared/s);
  });
});

describe("in a notebook", () => {
  const kernel = useKernel();

  test("an interrupt ends a library's endless loop, and the library goes on", async () => {
    await kernel.ok(`%%cuda --library lib
      #include <cstdio>
      __global__ void idle() {}
      static volatile int calls;
      extern "C" int spin(int how) { if (how) puts("spinning"); fflush(stdout); while (how) if (how == 2) { idle<<<1, 1>>>(); cudaDeviceSynchronize(); } else calls = calls; return ++calls; }`);
    for (const how of [1, 2]) {
      const cell = kernel.start(`lib.spin(${how})`);
      await cell.until(() => cell.stdout.includes("spinning"));
      await kernel.interrupt();
      await cell.done;
      expect(await kernel.json("lib.spin(0)")).toBe(how);
    }
  });

  test("a reset takes a library's memory, and its next use of that fails", async () => {
    await kernel.ok(`%%cuda --library kept
      static int* d_kept;
      extern "C" int clear() { if (!d_kept) cudaMalloc(&d_kept, 4); return cudaMemset(d_kept, 0, 4); }`);
    expect(await kernel.json("kept.clear()")).toBe(0);
    expect(await kernel.json("(cuda.reset(), kept.clear())")).toBe(1);
  });
});
