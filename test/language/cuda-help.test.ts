import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { LanguageService } from "../../kernel/language/service.ts";
import { findCompiler } from "../../kernel/toolchain/index.ts";

const folder = fs.mkdtempSync(join(tmpdir(), "warpbook-test-"));
const service = new LanguageService({ folder, magics: [] });

const CELL = `// Moves the particles.
%%cuda
#include "shared.cuh"
#include "local.h"
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
#define TILE 16  // Threads along one side.
#define SQUARE(v) ((v) * (v))
struct Particle;
struct Base { int serial; };
/** One body. */
struct __align__(16) Particle : Base {
  float4 position, velocity;
  float mass;  // In kilograms.
  __device__ float energy() const { return mass; }
};
typedef struct { unsigned char red, green; } Colour;
enum class Mode { Fast, Exact };
// Keeps a value in range.
__device__ float clampTo(float value, float limit = 1) { float hiddenLocal = value; return hiddenLocal; }
template <typename T, int WIDTH>
__global__ void __launch_bounds__(256) advance(Particle* __restrict__ particles, const Colour& colour, int count) {
  __shared__ float2 partial[TILE][TILE];
  auto block = cg::this_thread_block();
  auto speed = particles[0].velocity;
  { double closedLocal; }
  for (int stride = 1; stride < count; stride *= 2) {
    HERE
    float3 below = make_float3(0, 0, 0);
  }
}`;

/** `|` marks the cursor, which is otherwise at the end of `typed`. */
function at(typed, cell = CELL) {
  const code = cell.replace("HERE", typed.includes("|") ? typed : `${typed}|`);
  return [code.replace("|", ""), code.indexOf("|")];
}

const offered = async (typed, cell, from = service) =>
  (await from.complete(...at(typed, cell))).matches.map(({ text }) => text);
const help = async (typed, cell, from = service) => (await from.inspect(...at(typed, cell)))?.["text/plain"];

beforeAll(async () => {
  findCompiler();
  fs.writeFileSync(join(folder, "local.h"), '#include "local.h"\nconstexpr int FROM_FILE = 3;');
  await service.record("%%cuda --header shared.cuh\n__device__ int fromHeader(int n) { return n; }");
});

afterAll(() => {
  service.close();
  fs.rmSync(folder, { recursive: true });
});

describe("CUDA's own names", () => {
  test.each([
    ["sqrtf", /^float sqrtf\(float x\)\n\n.*square root/],
    ["expf", /^float expf\(float x\)\n\n.*exponential/],
    ["fminf", /^float fminf\(float x, float y\)\n\n/],
    ["float4", /^struct float4 {\n {2}float x;\n {2}float y;\n {2}float z;\n {2}float w;\n}/],
    ["__half", /^struct __half\n\n/],
    ["__float2half", /^__half __float2half\(const float a\)\n\n/],
    ["__popc", /^int __popc\(unsigned int x\)\n\n.*bits/],
    ["make_float4", /^float4 make_float4\(float x, float y, float z, float w\)/],
    ["__shfl_down_sync", /^float __shfl_down_sync\(unsigned mask, float var, unsigned int delta/m],
    ["atomicAdd", /^float atomicAdd\(float \*address, float val\)$/m],
    ["__syncthreads", /^void __syncthreads\(void\)\n\nWaits/],
    ["printf", /^int printf\(const char\*, \.\.\.\)/],
    ["cudaMemcpy", /^cudaError_t cudaMemcpy\(void \*dst, const void \*src, size_t count, .*kind\)\n\nCopies/],
    ["cudaMemcpyDeviceToHost", /^cudaMemcpyDeviceToHost = 2\n\n/],
    ["cudaStream_t", /^typedef struct CUstream_st \*cudaStream_t/],
    ["threadIdx", /^const uint3 threadIdx\n\nThis thread/],
    ["__shared__", /^__shared__\n\nMarks/],
  ])("%s is completed, and explained", async (name, expected) => {
    expect(await offered(name.slice(0, -1))).toContain(name);
    expect(await help(name)).toMatch(expected);
  });

  test.each(["%%cuda --main", "%%cuda --program p", "%%time\n%%cuda --library lib", "%%writefile a.cu"])(
    "under %j",
    async (magic) => {
      const cell = `${magic}\nint main() { HERE }`;
      expect(await offered("cudaMallocMan", cell)).toEqual(["cudaMallocManaged"]);
      expect(await help("cudaFree(", cell)).toContain("cudaFree(void *devPtr)");
    },
  );

  test("the headers' own helpers and markup stay out", async () => {
    const names = await offered("");
    expect(names.length).toBeGreaterThan(2000);
    expect(names.filter((name) => /__internal|_DECL|_ptsz|^__shfl_down$|^mma_sync$/.test(name))).toEqual([]);
    expect(await help("expf")).not.toContain("\\");
  });

  test("without headers there are still the common ones, and the cell's", async () => {
    vi.stubEnv("WARPBOOK_NVRTC", join(folder, "absent"));
    const bare = new LanguageService({ folder, magics: [] });
    try {
      expect(await offered("sqr", CELL, bare)).toEqual(["sqrtf"]);
      expect(await offered("speed.", CELL, bare)).toEqual(["x", "y", "z", "w"]);
      expect(await help("atomicAdd(", CELL, bare)).toMatch(/^atomicAdd\n\nAdds.*\n\nSignatures come with/);
    } finally {
      vi.unstubAllEnvs();
    }
  });
});

describe("the cell's own names", () => {
  test.each([
    ["clam", ["clampTo"]],
    ["adv", ["advance"]],
    ["Parti", ["Particle"]],
    ["parti", ["partial", "particles"]],
    ["strid", ["stride"]],
    ["WID", ["WIDTH"]],
    ["TIL", ["TILE"]],
    ["SQU", ["SQUARE"]],
    ["fromH", ["fromHeader"]],
    ["FROM_", ["FROM_FILE"]],
    ["threadIdx.", ["x", "y", "z"]],
    ["particles[blockIdx.x].", ["position", "velocity", "mass", "energy", "serial"]],
    ["particles->position.", ["x", "y", "z", "w"]],
    ["(*particles).m", ["mass"]],
    ["partial[0][stride].", ["x", "y"]],
    ["speed.", ["x", "y", "z", "w"]],
    ["colour.", ["red", "green"]],
    ["make_int2(1, 2).", ["x", "y"]],
    ["reinterpret_cast<float2*>(particles)[0].", ["x", "y"]],
    ["((const float2*) particles)[0].", ["x", "y"]],
    ["cudaDeviceProp device; device.multiProcessorC", ["multiProcessorCount"]],
    ["Mode::", ["Fast", "Exact"]],
    ["cg::this_g", ["this_grid"]],
    ["block.thread_r", ["thread_rank"]],
    ["nvcuda::wmma::mma_s", ["mma_sync"]],
    ["using namespace nvcuda::wmma; mma_s", ["mma_sync"]],
    ["float2 speed; speed.", ["x", "y"]],
    ["count.", []],
    ["// sqr", []],
    ['printf("sqr', []],
    ["float a = 1.", []],
  ])("Tab after %j", async (typed, expected) => {
    expect(await offered(typed)).toEqual(expected);
  });

  test("the nearest come first, and what is out of scope is left out", async () => {
    const names = await offered("");
    expect(names.indexOf("stride")).toBeLessThan(names.indexOf("clampTo"));
    expect(names.indexOf("clampTo")).toBeLessThan(names.indexOf("abs"));
    expect(names.filter((name) => /^(hiddenLocal|closedLocal|limit|mass|Fast)$/.test(name))).toEqual([]);
  });

  test.each([
    [
      "clampTo(sqrtf(2), |",
      "__device__ float clampTo(float value, float limit = 1)\n\nKeeps a value in range.",
    ],
    ["clampTo(unknown|, 1);", /^__device__ float clampTo/],
    ["clampTo(1, (2 + ", /^__device__ float clampTo/],
    ["clampTo(1)", /^__device__ float clampTo/],
    ["clampTo(sqrtf(|2))", /^float sqrtf/],
    ["tex2D<float>(", /T tex2D\(cudaTextureObject_t/],
    [
      "advance<float, 4><<<1, 32>>>(",
      /^template <typename T, int WIDTH> __global__ void advance\(Particle\*/,
    ],
    ["parti|cles", "Particle* __restrict__ particles"],
    ["particles->mass", "float mass\n\nIn kilograms."],
    ["partial", "__shared__ float2 partial[TILE][TILE]"],
    ["TILE", "#define TILE 16\n\nThreads along one side."],
    ["SQUARE(", "#define SQUARE(v) ((v) * (v))"],
    [
      "Particle",
      "struct Particle : Base {\n  float4 position;\n  float4 velocity;\n  float mass;\n}\n\nOne body.",
    ],
  ])("Shift-Tab at %j", async (typed, expected) => {
    if (expected instanceof RegExp) expect(await help(typed)).toMatch(expected);
    else expect(await help(typed)).toBe(expected);
  });

  test.each(["unknown", "if (", "sqrtf(2); "])("Shift-Tab at %j has nothing to say", async (typed) => {
    expect(await help(typed)).toBe(undefined);
  });

  test.each([
    ["braces", "{".repeat(50_000)],
    ["parentheses", "(".repeat(50_000)],
    ["angles", "a<".repeat(50_000)],
    [
      "types in a circle",
      "struct A : B, B, B {}; struct B : A, A, A {}; typedef C D; typedef D C; auto e = e.e; A a; C c; c.a.e.",
    ],
    ["a long chain", `struct N { N* n; } n; ${"n->".repeat(20_000)}`],
  ])("a cell of %s still gets an answer", async (_, text) => {
    expect(await offered("; __popcl", `%%cuda\n${text}HERE`)).toEqual(["__popcll"]);
    await offered("", `%%cuda\n${text}HERE`);
    await help("", `%%cuda\n${text}HERE`);
  });
});
