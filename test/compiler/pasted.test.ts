import { readdirSync, readFileSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";
import { scratchFolder } from "../support/processes.ts";
import { compile, compileErrorOf } from "../support/sources.ts";

const nvccRuns = vi.hoisted(() => []);
vi.mock("node:child_process", async (original) => {
  const real = await original();
  const spawnSync = (program, ...rest) => {
    if (program.endsWith("/nvcc")) nvccRuns.push(program);
    return real.spawnSync(program, ...rest);
  };
  return { ...real, spawnSync };
});

useCuda();
afterEach(() => {
  vi.unstubAllEnvs();
  nvccRuns.length = 0;
});

const FOLDER = new URL("../fixtures/pasted/", import.meta.url);
const fixture = (name) => readFileSync(new URL(name, FOLDER), "utf8");
const writes = (value) => `\n__global__ void k(int* out) { *out = ${value}; }\n`;
const withoutNvcc = () => vi.stubEnv("WARPBOOK_NVCC", "/no/such/nvcc");

function written(kernel, ...args) {
  using out = cuda.zeros("int32", 1);
  kernel.launch({ grid: 1, block: 64 }, out, ...args);
  return out.toArray()[0];
}
/** Only one thread writes, so that there is no race to report. */
function resultOf(text, settings?) {
  using out = cuda.zeros("int32", 1);
  cuda.compile(text, settings).kernel("k").launch({ grid: 1, block: 1 }, out);
  return out.toArray()[0];
}

describe("with NVRTC alone", () => {
  beforeEach(() => void withoutNvcc());

  const right = readdirSync(FOLDER).filter((name) => fixture(name).startsWith("// Right: compiles"));
  test.each(right)("%s writes 7", (name) => {
    expect(resultOf(fixture(name))).toBe(7);
  });

  test("a clamped read that spare threads drop is no fault", () => {
    expect(written(cuda.compile(fixture("clamped-read-discarded.cu")).kernel("k"))).toBe(7);
  });

  test("host functions and typedefs are named as set aside", () => {
    expect(compile(fixture("guarded-by-toolkit-macro.cu")).setAside).toEqual(["describe", "main"]);
    expect(compile(fixture("function-pointer-typedef.cu")).setAside).toEqual(["OnWrite", "main"]);
  });

  test("a kernel's unknown parameter type is its only error", () => {
    const { diagnostics } = compileErrorOf(fixture("unknown-first-parameter-type.cu"));
    expect(diagnostics).toMatchObject([{ message: 'identifier "Cell" is undefined', line: 3 }]);
  });

  test.each([
    ["", "defined(__CUDA_RUNTIME_H__) && defined(__VECTOR_TYPES_H__) && CUDART_VERSION >= 12000"],
    ["", "defined(__linux__) && defined(__unix__) && (defined(__x86_64__) || defined(__aarch64__))"],
    [
      "#define GCC (__GNUC__ * 100 + __GNUC_MINOR__)",
      "GCC >= 409 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__",
    ],
    ["", "__cpp_if_constexpr && __cpp_constexpr >= 201304 && defined(__has_include)"],
    ["#include <cuda.h>\n#include <climits>", "CUDA_VERSION >= 12000 && INT_MAX > 32767 && ULONG_MAX > 0"],
    ["#include <cuda_fp16.h>", "defined(__CUDA_FP16_TYPES_EXIST__) && !defined(__CUDA_BF16_H__)"],
    ["#include <cooperative_groups.h>", "defined(_CG_HAS_CLUSTER_GROUP)"],
    ["#include <cub/cub.cuh>", "CUB_VERSION >= 200000"],
    ["#undef __linux__", "!defined(__linux__)"],
  ])("the outline and the compiler take the same branch: %s %s", (before, condition) => {
    const program = compile(`${before}
      #if ${condition}
      void host() { puts("__linux__"); }
      __global__ void yes(int named) {}
      #else
      __global__ void no() {}
      #endif`);
    expect(program.kernels).toMatchObject([{ name: "yes", parameters: [{ name: "named" }] }]);
    expect(program.setAside).toEqual(["host"]);
  });

  test("options may set and unset the platform's macros", () => {
    const text = `#ifdef __linux__\n#error no\n#endif${writes("__WORDSIZE")}`;
    expect(resultOf(text, { options: ["-U__linux__", "-D__WORDSIZE=7"] })).toBe(7);
  });

  test.each([
    [
      "a portable header's empty __device__",
      "#ifndef __device__\n#define __device__\n#endif\n__device__ int f() { return 7; }",
      "f()",
    ],
    ["Linux's headers", "#ifdef __linux__\n#include <sys/sysinfo.h>\n#include <immintrin.h>\n#endif", "7"],
    ["a platform macro's name in a string", "#if __linux__\n#endif", `"__linux__"[1] == '_' ? 7 : 0`],
    [
      "a chain of constants",
      "typedef double real;\nconst real A = 1.75, B = A;\nstatic const float C = A * 2;\nconst int D = C * 2;",
      "D",
    ],
    ["constants in one declaration", "const float A = 3.5f, B = A * 2;", "B"],
    ["a later constant of a declaration", "const float A = 1, B = 3.5f;\nconst float C = B * 2;", "C"],
    [
      "a constant in a __constant__ table",
      "const float A = 3.5f;\n__constant__ float table[] = { A, 2 * A };",
      "table[1]",
    ],
    [
      "a macro that touches a string",
      '#include <inttypes.h>\n#define API extern "C"__device__\nAPI int f() { return sizeof("%"PRIu64"  ."); }',
      "f() - 1",
    ],
    [
      "a literal's suffix",
      '__device__ constexpr int operator""_n(const char*, size_t n) { return n; }',
      '"1234567"_n',
    ],
    [
      "std::pair and std::tuple",
      "#include <tuple>\nusing namespace std;\n__device__ pair<int, int> f() { return std::make_pair(3, 4); }",
      "f().first + std::get<1>(std::make_tuple(0, 4))",
    ],
    [
      "type traits",
      "#include <type_traits>",
      "std::is_enum<int>::value + std::extent_v<std::remove_reference_t<int (&)[7]>>",
    ],
    [
      "host typedefs that end in a kernel's words",
      "#include <string>\ntypedef std::string Names[N], Name;\ntypedef std::string Make(int out);",
      "[] { int N = 7; return N; }()",
    ],
    [
      "the driver's headers for graphics",
      "#include <cuda.h>\n#include <cudaEGL.h>\n#include <cuda_egl_interop.h>",
      "sizeof(CUtensorMap) - 121",
    ],
    [
      "a macro that names itself",
      "__device__ int seven = 6;\n#define ID(x) x\n#define seven ID(seven + 1)",
      "ID(seven)",
    ],
    [
      "sixty missing headers",
      `${Array.from({ length: 60 }, (_, n) => `#include <absent${n}.h>\n`).join("")}int main() {}`,
      "7",
    ],
  ])("%s", (_, before, value) => {
    expect(resultOf(before + writes(value))).toBe(7);
  });

  test("an open quote is not taken for a missing brace", () => {
    expect(compileErrorOf('__global__ void k() { printf("hi); }').message).toMatch(/^missing closing quote/);
  });

  test("what only nvcc can compile gets NVRTC's error", () => {
    const error = compileErrorOf(`#include <ratio>${writes("std::ratio<14, 2>::num")}`);
    expect(error.message).toMatch(/^namespace "std" has no member "ratio"|^name followed by "::"/);
  });
});

describe("with nvcc", () => {
  const RATIO = "#include <ratio>\nconstexpr int SEVEN = std::ratio<14, 2>::num;\n";

  test("it compiles what NVRTC cannot: kernels, templates, types, variables, options and headers", () => {
    const text = `${RATIO}#include <absent/gl.h>
      #include "pair.h"
      __device__ int base = 100;
      extern "C" __global__ void k(int* out, Pair p) { if (threadIdx.x == 0) *out = SEVEN * p.b + base + MORE; }
      template <int N> __global__ void times(int* out) { if (threadIdx.x == 0) *out = SEVEN * N; }
      void draw(GLuint buffer) { not even C++; }`;
    const settings = { options: ["-DMORE=1000"], headers: { "pair.h": "struct Pair { char a; int b; };" } };
    const module = cuda.compile(text, settings);
    expect(written(module.kernel("k"), { a: 1, b: 2 })).toBe(1114);
    expect(written(module.kernel("times<3>"))).toBe(21);
    const program = compile(text, settings);
    expect(program.warnings).toEqual([expect.stringMatching(/needs nvcc.*\n.*line 2/)]);
    expect(program.variables.map(({ name }) => name)).toEqual(["base"]);
    expect(program.ptx).toMatch(/\.file\s+\d "cell\.cu"/);
  });

  test("a mistake beyond what stopped NVRTC is the error that is shown", () => {
    const error = compileErrorOf(`${RATIO}int host = 1;${writes("SEVEN + host")}`);
    expect(error.line).toBe(4);
    expect(error.message).toMatch(/^identifier "host" is undefined.*is a host variable/s);
  });

  test("host code in a kernel keeps NVRTC's advice", () => {
    const error = compileErrorOf(`#include <cstdlib>${writes('std::atoi("7")')}`);
    expect(nvccRuns).not.toEqual([]);
    expect(error.message).toContain("cuda::std");
  });

  test.each([
    writes("missing"),
    writes("GLOBAL_CUTOFF"),
    writes("1 +"),
    writes("twice(1)"),
    writes("0; __syncthread()"),
    writes("0; std::cout << 1"),
    writes("0; std::vector<int> v"),
    `struct A { flaot a; };${writes("A().a")}`,
    "void k(int* out) { out[threadIdx.x] = 1; }",
    "__global__ void k() { if (true) { }",
  ])("an ordinary mistake does not wait for it: %s", (mistake) => {
    compileErrorOf(
      `#include <helper_cuda.h>\n#include <vector>\nint twice(int x) { return 2 * x; }\n${mistake}`,
      { folder: scratchFolder() },
    );
    expect(nvccRuns).toEqual([]);
  });
});
