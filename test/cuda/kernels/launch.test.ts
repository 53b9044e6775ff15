import { inspect } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { held, onDevice, onGpu, thrownBy, useCuda } from "../../support/cuda.ts";

useCuda();

const SOURCE = `
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
typedef float real;
enum class Mode : char { Add, Negate = -1 };
struct Base { short tag; };
struct Job : Base { double scale; const float* in; float3 at; int taps[2][2]; Mode mode; unsigned low : 3; int high : 5; union { int i; float f; }; };
__constant__ float weights[2][3];
__device__ int calls;
struct Pair { char a; int b; };
__device__ Pair pairs[2] = {{1, 2}, {3, 4}};

__global__ void saxpy(int n, real a, const real* __restrict__ x, real* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
extern "C" __global__ void scalars(double* out, char c, uint16_t s, unsigned u, float f, double d, bool b, half h, __nv_bfloat16 g) {
  out[0] = c; out[1] = s; out[2] = u; out[3] = f; out[4] = d; out[5] = b; out[6] = __half2float(h); out[7] = __bfloat162float(g);
}
__global__ void wide(long long* out, long long a, size_t b) { out[0] = a; out[1] = b; }
__global__ void job(double* out, Job j) {
  out[0] = j.tag; out[1] = j.scale * j.in[1]; out[2] = j.at.z; out[3] = j.taps[1][0];
  out[4] = (int)j.mode; out[5] = j.low; out[6] = j.high; out[7] = j.f;
}
__global__ void pointers(float4* v, float2* z, const char* text, void* any, Pair* p) { v->w = z->y + text[0] + !any + p->b; }
__global__ void shape(unsigned* out) {
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z) return;
  out[0] = gridDim.x; out[1] = gridDim.y; out[2] = gridDim.z; out[3] = blockDim.x; out[4] = blockDim.y; out[5] = blockDim.z;
}
static __global__ void __launch_bounds__(128) bounded(int* out) { *out = blockDim.x; }
__global__ void tiles(float* out, int last) {
  __shared__ float fixed[10240];
  extern __shared__ float sized[];
  fixed[threadIdx.x] = sized[last] = 21;
  __syncthreads();
  *out = fixed[(int)*out] + sized[last];
}
__global__ void heavy(float* data, int n) {
  float kept[150];
#pragma unroll
  for (int i = 0; i < 150; i++) kept[i] = data[i];
  for (int round = 0; round < n; round++) {
#pragma unroll
    for (int i = 0; i < 150; i++) kept[i] *= kept[(i + 7) % 150];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 150; i++) if (threadIdx.x == 0) data[i] = kept[i];
}
__global__ void weigh(float* out) { *out = weights[1][2]; calls++; }
__global__ void append(int* count, int* items) { items[atomicAdd(count, 1)] = 1; calls++; }
__global__ void sample(float* out, cudaTextureObject_t texture) { *out = tex1Dfetch<float>(texture, 1); }
namespace blas {
__global__ void scale(float* x) { *x *= 2; }
__global__ void scale(int* y, int by) { *y *= by; }
__global__ void clear(float* x) { *x = 0; }
}
template <typename T, int BY = 3> __global__ void times(T* x) { *x = *x * BY + weights[0][0]; calls++; }
template __global__ void times<int, 2>(int*);
`;

let module: cuda.Module;
const ONE = { grid: 1, block: 1 };
const kernel = (name) => module.kernel(name);
const refusal = (name, ...launch) => thrownBy(() => kernel(name).launch(...launch));

beforeAll(() => {
  module = cuda.compile(SOURCE);
});

describe("arguments", () => {
  const scalars = (...values) => {
    const out = cuda.zeros("float64", 8);
    kernel("scalars").launch(ONE, out, ...values);
    return out.toArray();
  };

  test("a plain number is rounded to the parameter's own floating type", () =>
    cuda.scope(() => {
      expect(scalars(-128, 65535, 2 ** 32 - 1, 0.1, 0.1, true, 0.1, 0.1)).toEqual([
        ...[-128, 65535, 2 ** 32 - 1, Math.fround(0.1), 0.1, 1],
        ...[0.0999755859375, 0.10009765625],
      ]);
    }));

  test.each([
    [2.5, RangeError],
    [2 ** 31, RangeError],
    [Number.NaN, RangeError],
    ["3", TypeError],
    [undefined, TypeError],
  ])("%s for an int is refused, by the parameter's name and type", (n, kind) => {
    const error = refusal("saxpy", ONE, n, 1, null, null);
    expect(error).toBeInstanceOf(kind);
    expect(error.message).toContain("saxpy's parameter `n` (int)");
  });

  test("narrow and unsigned integers keep to their own ranges", () =>
    cuda.scope(() => {
      expect(() => scalars(128, 0, 0, 0, 0, false, 0, 0)).toThrow(
        "`c` (char) takes a whole number from -128 to 127",
      );
      expect(() => scalars(0, 0, -1, 0, 0, false, 0, 0)).toThrow(
        "`u` (unsigned) takes a whole number from 0 to 4,294,967,295",
      );
      expect(() => scalars(0, 0, 0, 0, 0, 2, 0, 0)).toThrow("true or false");
    }));

  test("64-bit integers take a bigint or a safe integer, and nothing that was rounded", () => {
    using out = cuda.zeros("int64", 2);
    kernel("wide").launch(ONE, out, -(2 ** 40) - 5, 2n ** 63n - 1n);
    expect(out.toArray()).toEqual([-(2n ** 40n) - 5n, 2n ** 63n - 1n]);
    expect(refusal("wide", ONE, out, 2 ** 60, 0).message).toContain("pass a bigint");
    expect(refusal("wide", ONE, out, 0, -1)).toBeInstanceOf(RangeError);
    expect(refusal("wide", ONE, out, 2n ** 63n, 0)).toBeInstanceOf(RangeError);
  });

  test("a pointer takes only arrays of its element type, seen through typedefs", () =>
    cuda.scope(() => {
      const ints = cuda.zeros("int32", 4, { name: "ints" });
      expect(refusal("saxpy", ONE, 4, 1, ints, null).message).toMatch(
        /`x` \(const real\*\) takes an array of float32, but got `ints`/,
      );
      expect(refusal("saxpy", ONE, 4, 1, new Float32Array(4), null).message).toContain("cuda.toDevice");
      expect(refusal("saxpy", ONE, 4, 1, cuda.pinned("float32", 4), null).message).toContain(
        "{ mapped: true }",
      );
      expect(refusal("saxpy", ONE, 4, 1, null).message).toContain(
        "saxpy(int n, real a, const real* x, real* y)",
      );
    }));

  test("vector, text, void and struct pointers take what fits them", () =>
    cuda.scope(() => {
      const v = cuda.zeros("float32", 4);
      const z = cuda.toDevice([{ re: 0, im: 0.5 }], { dtype: "complex64" });
      kernel("pointers").launch(ONE, v, z, cuda.toDevice(Uint8Array.of(65)), null, module.global("pairs"));
      expect(v.toArray()).toEqual([0, 0, 0, 68.5]);
    }));

  const aJob = () => ({
    ...{ tag: -2, scale: 0.5, in: cuda.toDevice(Float32Array.of(0, 9)), at: [1, 2, 3] },
    ...{ taps: [[1, 2], Int32Array.of(3, 4)], mode: "Negate", low: 7, high: -16, f: 1.5 },
  });

  test("a struct is an object, laid out as the compiler did", () =>
    cuda.scope(() => {
      const out = cuda.zeros("float64", 8);
      const job = aJob();
      kernel("job").launch(ONE, out, job);
      expect(out.toArray()).toEqual([-2, 4.5, 3, 3, -1, 7, -16, 1.5]);
      kernel("job").launch(ONE, out, { ...job, scale: 2, low: 2, high: 1 });
      expect(out.toArray()).toEqual([-2, 18, 3, 3, -1, 2, 1, 1.5]);
    }));

  test.each([
    [{ scale: undefined }, "needs its field `scale`"],
    [{ f: undefined }, "needs its field `i`"],
    [{ extra: 1 }, "has no field `extra`"],
    [{ low: 8 }, "`j.low` (uint32) takes a whole number from 0 to 7"],
    [{ at: { x: 1, y: 2, z: "3" } }, "`j.at.z` (float32) takes a number"],
    [{ taps: [[1, 2]] }, "a list of 2"],
    [{ mode: "Halve" }, 'one of "Add", "Negate"'],
  ])("a struct with %o is refused by its field", (change, words) =>
    cuda.scope(() => {
      expect(refusal("job", ONE, null, { ...aJob(), ...change }).message).toContain(words);
    }),
  );

  test("a released array is refused, inside a struct too", () =>
    cuda.scope(() => {
      const job = aJob();
      job.in.dispose();
      expect(refusal("job", ONE, cuda.zeros("float64", 8), job)).toBeInstanceOf(cuda.LifetimeError);
    }));

  test("a texture object takes a texture, and not its array", () =>
    cuda.scope(() => {
      const [out, data] = [cuda.zeros("float32", 1), cuda.toDevice(Float32Array.of(4, 5))];
      kernel("sample").launch(ONE, out, cuda.texture(data));
      expect(out.toArray()).toEqual([5]);
      expect(refusal("sample", ONE, out, data).message).toContain("cuda.texture(array)");
    }));
});

describe("configs", () => {
  test.each([
    [{ threads: 257 }, [2, 1, 1, 256, 1, 1]],
    [{ threads: [17, 16] }, [2, 1, 1, 16, 16, 1]],
    [{ threads: [8, 9, 5] }, [1, 2, 2, 8, 8, 4]],
    [{ threads: [10, 3], block: 4 }, [3, 3, 1, 4, 1, 1]],
    [{ grid: [1, 2, 3], block: [4, 5] }, [1, 2, 3, 4, 5, 1]],
    [{ threads: 0 }, [0, 0, 0, 0, 0, 0]],
  ])("%o launches that shape", (config, expected) => {
    using out = cuda.zeros("uint32", 6);
    kernel("shape").launch(config, out);
    expect(out.toArray()).toEqual(expected);
  });

  test.each([
    [256, TypeError, "{ grid, block } or { threads, block? }"],
    [{ grid: 1 }, TypeError, "{ grid, block } or { threads, block? }"],
    [{ grid: 1, block: 1, threads: 1 }, TypeError, "{ grid, block } or { threads, block? }"],
    [{ threads: 1, shared: 4 }, TypeError, "no option `shared`"],
    [
      { grid: 2.5, block: 1 },
      RangeError,
      "grid must be a whole number, but is 2.5\n  JavaScript's / does not round",
    ],
    [{ threads: [4, -1] }, RangeError, "threads[1]"],
    [{ threads: [1, 1, 1, 1] }, TypeError, "[x, y?, z?]"],
    [{ threads: 1, stream: 0 }, TypeError, "stream must come from"],
    [{ threads: 1, checks: "off" }, TypeError, "checks must be true or false"],
    [{ grid: 0, block: 1 }, cuda.CudaError, "its grid is [0, 1, 1]"],
    [{ grid: 1, block: [33, 32] }, cuda.CudaError, "33 × 32 = 1,056 threads is past the limit of 1,024"],
    [{ grid: 1, block: [1, 1, 65] }, cuda.CudaError, "block.z is 65, past the limit of 64"],
    [{ grid: [1, 65536], block: 1 }, cuda.CudaError, "grid.y is 65,536, past the limit of 65,535"],
    [{ grid: 2 ** 32 + 1, block: 1 }, cuda.CudaError, "grid.x is 4,294,967,297"],
    [{ grid: 1e6, block: 1024, cooperative: true }, cuda.CudaError, "holds 2 × "],
  ])("%o is refused before the launch", (config, kind, words) => {
    const error = refusal("shape", config, null);
    expect(error).toBeInstanceOf(kind);
    expect(error.message).toContain(words);
  });

  test("launch bounds refuse a larger block, and shrink the default one", () => {
    using out = cuda.zeros("int32", 1);
    expect(refusal("bounded", { grid: 1, block: 256 }, out)).toMatchObject({
      code: "CUDA_ERROR_INVALID_VALUE",
      message: expect.stringContaining("__launch_bounds__(128)"),
    });
    kernel("bounded").launch({ threads: 200 }, out);
    expect(out.toArray()).toEqual([128]);
  });

  test("too many registers are refused with the product, the limit and the largest block that fits", () => {
    const { registers, maxThreadsPerBlock } = kernel("heavy").attributes;
    expect(registers).toBeGreaterThan(128);
    using data = cuda.zeros("float32", 150);
    const error = refusal("heavy", { grid: 1, block: 512 }, data, 0);
    expect(error.code).toBe("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES");
    expect(error.message).toContain(
      `${registers} registers × 512 threads = ${(registers * 512).toLocaleString("en")}`,
    );
    expect(error.message).toContain("65,536");
    expect(error.message).toContain(`The largest block that fits has ${maxThreadsPerBlock} threads`);
    kernel("heavy").launch({ grid: 1, block: maxThreadsPerBlock }, data, 0);
  });

  test.each([true, false])(
    "shared memory past 48 KiB is opted in, up to the device's maximum (checks: %s)",
    (checks) => {
      using out = cuda.zeros("float32", 1);
      const { sharedBytes, maxDynamicSharedBytes: most } = kernel("tiles").attributes;
      expect(sharedBytes).toBe(40960);
      kernel("tiles").launch({ ...ONE, sharedBytes: most, checks }, out, most / 4 - 1);
      expect(out.toArray()).toEqual([42]);
      const error = refusal("tiles", { ...ONE, sharedBytes: 200_000, checks }, out, 0);
      expect(error.message).toContain("40,960 static + 200,000 dynamic = 240,960 bytes");
    },
  );

  test("occupancy gives the largest cooperative grid", () => {
    const { blocksPerMultiprocessor, fraction, maxActiveBlocks } = kernel("shape").occupancy([32, 32]);
    expect([blocksPerMultiprocessor, fraction]).toEqual([2, 1]);
    using out = cuda.zeros("uint32", 6);
    kernel("shape").launch({ grid: maxActiveBlocks, block: 1024, cooperative: true, checks: false }, out);
    expect(out.toArray()[0]).toBe(maxActiveBlocks);
    const error = refusal("shape", { grid: maxActiveBlocks + 1, block: 1024, cooperative: true }, out);
    expect(error.code).toBe("CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE");
    expect(kernel("tiles").occupancy(32, { sharedBytes: 100_000 }).blocksPerMultiprocessor).toBe(1);
  });

  test.runIf(onGpu)("a cluster launch runs, and its grid must be whole clusters", () => {
    using out = cuda.zeros("uint32", 6);
    kernel("shape").launch({ threads: 600, cluster: 2 }, out);
    expect(out.toArray()[0]).toBe(4);
    expect(refusal("shape", { grid: 3, block: 1, cluster: 2 }, out).message).toContain(
      "no multiple of cluster.x",
    );
  });
});

describe("modules", () => {
  test("a C++ or template kernel is found by its name in the source", () =>
    cuda.scope(() => {
      const [x, y] = [cuda.toDevice(Float32Array.of(5)), cuda.toDevice(Int32Array.of(5))];
      kernel("blas::scale(float*)").launch(ONE, x);
      kernel("scale(int *, int)").launch(ONE, y, 7);
      kernel("times<float>").launch(ONE, x);
      kernel("times<int,2>").launch(ONE, y);
      expect([x.toArray(), y.toArray()]).toEqual([[30], [70]]);
      expect(kernel("times<float, 3>")).toBe(kernel("times<float>"));
      expect(inspect(kernel("times<float>"))).toBe("Kernel times<float, 3>(float* x)");
      expect(kernel("clear").signature.name).toBe("blas::clear");
    }));

  test("a miss lists the kernels there are", () => {
    expect(thrownBy(() => kernel("saxpi"))).toMatchObject({
      code: "CUDA_ERROR_NOT_FOUND",
      message: expect.stringMatching(/It has .*saxpy.*blas::scale.*times<…>/),
    });
    expect(() => kernel("scale")).toThrow('"blas::scale(float*)", "blas::scale(int*, int)"');
    expect(() => kernel("times")).toThrow("times<typename T, int BY = 3>(T* x)");
    expect(() => kernel("times<flaot>")).toThrow(cuda.CompileError);
    expect(() => module.global("weight")).toThrow(/It has .*weights/);
  });

  test("a variable is an array of its declared type, shared with later specializations", () => {
    const [weights, calls] = [module.global("weights"), module.global("calls")];
    expect([weights.dtype, weights.shape, calls.dtype, calls.shape]).toEqual([
      "float32",
      [2, 3],
      "int32",
      [1],
    ]);
    expect(module.global("pairs").toArray()).toEqual([
      { a: 1, b: 2 },
      { a: 3, b: 4 },
    ]);
    weights.copyFrom(Float32Array.of(100, 0, 0, 0, 0, 6));
    calls.fill(0);
    using out = cuda.zeros("float32", 1);
    kernel("weigh").launch(ONE, out);
    kernel("times<float>").launch(ONE, out);
    kernel("times<float>").launch({ ...ONE, checks: false }, out);
    expect([out.toArray(), calls.toArray()]).toEqual([[454], [3]]);
    weights.fill(0);
  });

  test("a kernel loads again after the context that it first ran in is gone, with variables of its own", () => {
    for (let round = 0; round < 2; round++) {
      const context = cuda.createContext();
      context.run(() => {
        kernel("weigh").launch(ONE, cuda.zeros("float32", 1));
        expect(module.global("calls").toArray()).toEqual([1]);
      });
      context.dispose();
    }
    expect(held()).toEqual([]);
  });

  test("a launch that mixes two contexts works, or names both", () =>
    cuda.scope(() => {
      const [first, second] = [cuda.createContext({ name: "first" }), cuda.createContext({ name: "second" })];
      const [x, y] = [first.zeros("float32", 1).fill(3), second.zeros("float32", 1)];
      kernel("saxpy").launch(ONE, 1, 2, x, y);
      expect(y.toArray()).toEqual([6]);
      const texture = first.run(() => cuda.texture(first.toDevice(Float32Array.of(4, 5))));
      kernel("sample").launch(ONE, y, texture);
      expect(y.toArray()).toEqual([5]);
      const error = refusal("sample", { ...ONE, stream: second.createStream() }, y, texture);
      expect(error.code).toBe("CUDA_ERROR_INVALID_CONTEXT");
      expect(error.message).toMatch(/`second`.*`first`/);
    }));

  test("a disposed module is unloaded, and refuses its kernels", () => {
    const own = cuda.compile("__global__ void idle() {}");
    const idle = own.kernel("idle");
    const loaded = () => cuda.resources().some(({ name }) => name === "idle");
    expect(loaded()).toBe(false);
    idle.launch(ONE);
    expect(loaded()).toBe(true);
    own.dispose();
    own.dispose();
    expect([loaded(), own.disposed]).toEqual([false, true]);
    expect(() => idle.launch(ONE)).toThrow(cuda.LifetimeError);
  });

  test("a kernel follows a change of device, and meets its limits", async () => {
    const shape = cuda.compile("__global__ void size(int* out) { *out = blockDim.x; }").kernel("size");
    await onDevice("sim:gtx-260", () => {
      const out = cuda.zeros("int32", 1);
      shape.launch({ grid: 1, block: 512 }, out);
      expect(out.toArray()).toEqual([512]);
      expect(() => shape.launch({ grid: 1, block: 513 }, out)).toThrow("past the limit of 512");
    });
  });
});

describe("pasted code", () => {
  test("the vector arithmetic of NVIDIA's samples needs no helper_math.h", () => {
    const pasted = cuda.compile(`#include "helper_math.h"
      __global__ void shade(float3* out, float3 ray) {
        float3 up = make_float3(make_int3(0, 1, 0));
        out[0] = reflect(ray, up) + 1.0f;
        out[1] = cross(ray, up);
        out[2] = clamp(lerp(-ray, ray, 0.75f), -1.0f, 1.0f);
        out[3] = make_float3(make_float2(length(ray), smoothstep(0.0f, 4.0f, 1.0f)), fracf(-0.25f));
        out[3] /= make_float3(make_float4(2.0f));
      }
      __global__ void rows(float** table) {}`);
    using out = cuda.zeros("float32", [4, 3]);
    pasted.kernel("shade").launch(ONE, out, [1, -4, 8]);
    cuda.assertClose(out, [2, 5, 9, -8, 0, 1, 0.5, -1, 1, 4.5, 0.078125, 0.375]);
    for (const rows of [out, [out]])
      expect(() => pasted.kernel("rows").launch(ONE, rows)).toThrow("It points to pointers");
  });

  test("the simulator refuses a cluster by its source line, checks or not", () =>
    onDevice("sim", () => {
      const paired = cuda
        .compile("\n__global__ void __cluster_dims__(2) paired(int* x) { x[*x] = 1; }")
        .kernel("paired");
      for (const checks of [true, false])
        expect(() => paired.launch({ grid: 2, block: 1, checks }, null)).toThrow(/clusters.*line 2;/);
    }));

  test("the simulator keeps a warp in step at volatile accesses to global memory", () =>
    onDevice("sim", () => {
      const pasted = cuda.compile(`__global__ void sum(volatile int* v) {
        for (int stride = 32; stride > 0; stride /= 2) v[threadIdx.x] += v[threadIdx.x + stride];
      }`);
      const values = cuda.toDevice(Int32Array.from({ length: 64 }, (_, index) => index));
      pasted.kernel("sum").launch({ threads: 32, block: 32 }, values);
      expect(values.toArray()[0]).toBe(2016);
    }));
});

describe("benchmark", () => {
  test("every run starts from the caller's data, which is left as it was", () =>
    cuda.scope(() => {
      const [count, items] = [cuda.zeros("int32", 1), cuda.zeros("int32", 1)];
      module.global("calls").fill(7);
      const timing = kernel("append").benchmark(ONE, count, items);
      expect([count.toArray(), items.toArray(), module.global("calls").toArray()]).toEqual([[0], [0], [7]]);
      expect(cuda.resources({ internal: true }).filter(({ bytes }) => bytes === 4)).toHaveLength(2);
      if (!onGpu)
        return expect(timing).toEqual({ medianMs: Number.NaN, minMs: Number.NaN, runs: 1, simulated: true });
      expect(timing.minMs).toBeGreaterThan(0);
      expect(timing.medianMs).toBeGreaterThanOrEqual(timing.minMs);
      expect(timing.runs).toBeGreaterThanOrEqual(3);
    }));

  test("a faulty kernel is caught before it runs unchecked", () =>
    cuda.scope(() => {
      const y = cuda.zeros("float32", 4);
      const error = thrownBy(() =>
        kernel("saxpy").benchmark({ threads: 8 }, 8, 1, cuda.zeros("float32", 8).fill(1), y),
      );
      expect(error.name).toBe("KernelFault");
      expect(y.toArray()).toEqual([0, 0, 0, 0]);
    }));
});
