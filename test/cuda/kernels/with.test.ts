import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { takeWarnings, thrownBy, useCuda } from "../../support/cuda.ts";

useCuda();

const ONE = { grid: 1, block: 1 };

/** What a kernel writes to an array of doubles. */
function output(kernel, length = 1, ...more) {
  using out = cuda.zeros("float64", length);
  kernel.launch(ONE, out, ...more);
  return out.toArray();
}

const modules = () => cuda.resources().filter(({ kind }) => kind === "module").length;

describe("macros and constants", () => {
  const SOURCE = `#include <cuda_fp16.h>
#define TILE \\
  16 // a comment
#ifndef T
#define T float
#endif
#define DT 0.5f
#define OP(a, b) ((a) + (b))
#define SLOW
constexpr int ROWS = 2, COLUMNS = ROWS * 2;
const unsigned DEPTH = 3u;
using Real = float; typedef unsigned short Index;
enum { EDGE = 1 };
__constant__ float gain;
__global__ void k(double* out) {
  const int lane = threadIdx.x;
  out[0] = TILE;
  out[1] = sizeof(T) * 10 + sizeof(Real) + sizeof(Index) - 2;
  out[2] = 1 / DT + sizeof(DT);
  out[3] = OP(3, 4);
  out[4] = COLUMNS + (DEPTH - 9 > 0 ? 100 * DEPTH : 0) + lane;
  out[5] = GIVEN;
#ifdef SLOW
  out[6] = 1;
#elif defined(UNROLLED)
  out[6] = UNROLL;
#endif
}
__global__ void last(double* out, int n) { out[TILE] = n; }
int main() { const int HOST_ONLY = 4; }`;
  let module: cuda.Module;
  const kernel = (name = "k") => {
    module ??= cuda.compile(SOURCE, { options: ["-DGIVEN=7"] });
    return module.kernel(name);
  };

  test("each kind of definition takes a new value, and the first kernel keeps its own", () => {
    const macros = {
      TILE: 32,
      T: "double",
      Real: "char",
      Index: "int",
      DT: 4,
      OP: "a * b",
      ROWS: 5,
      DEPTH: 1,
      GIVEN: -2,
      SLOW: false,
    };
    expect(output(kernel().with(macros), 7)).toEqual([32, 83, 4.25, 12, 110, -2, 0]);
    expect(output(kernel(), 7)).toEqual([16, 44, 6, 7, 304, 7, 1]);
  });

  test("0 turns a flag off, a branch that opens gets its macros, and a macro can become a function", () => {
    const tuned = kernel().with({ SLOW: 0, UNROLLED: true, UNROLL: 8, OP: "max" });
    expect(output(tuned, 7)).toEqual([16, 44, 6, 4, 304, 7, 8]);
  });

  test("calls can be chained, and the same values give the same kernel", () => {
    const tuned = kernel().with({ TILE: 8, GIVEN: 1 });
    expect(kernel().with({ GIVEN: 1, TILE: 8 })).toBe(tuned);
    expect(tuned.with({ TILE: 4 }).with({ TILE: 8 })).toBe(tuned);
    expect(kernel().with({})).toBe(kernel());
    expect(output(tuned.with({ ROWS: 1 }), 7)).toEqual([8, 44, 6, 7, 302, 1, 1]);
    expect(["TILE", "GIVEN"].map((name) => tuned.module.constant(name))).toEqual([8, 1]);
    expect(String(tuned)).toBe("Kernel k(double* out) with TILE = 8, GIVEN = 1");
    expect(tuned.module.kernel("last")).toBe(kernel("last").with({ TILE: 8, GIVEN: 1 }));
  });

  test("a fault and a compile error have their lines in the source", () => {
    const fault = thrownBy(() => output(kernel("last").with({ TILE: 8, GIVEN: 1 }), 8, 1));
    expect(fault.faults).toMatchObject([{ kind: "out-of-bounds", line: 29, index: 8 }]);
    expect(fault.message).toContain("line 29 │ __global__ void last");
    expect(thrownBy(() => kernel().with({ TILE: "wide" }))).toMatchObject({ name: "CompileError", line: 17 });
  });

  test.each([
    [{ TILEE: 8 }, /never mentions `TILEE`\n {2}Did you mean `TILE`\?/],
    [{ tile: 8 }, /Did you mean `TILE`\?/],
    [{ WIDTH: 8 }, /never mentions `WIDTH`\n {2}It has GIVEN, TILE, T, /],
    [{ n: 8 }, /`n` is a parameter of last/],
    [{ gain: 8 }, /module.global\("gain"\)/],
    [{ EDGE: 8 }, /neither a macro nor a constant.*\n.*#define EDGE/],
    [{ lane: 8 }, /neither a macro nor a constant/],
    [{ HOST_ONLY: 8 }, /neither a macro nor a constant/],
    [{ TILE: Number.NaN }, /TILE must be a finite number, a boolean or a string/],
    [{ TILE: [8, 16] }, /TILE must be a finite number/],
    [{ TILE: "1\n#define X" }, /one line of C\+\+/],
    [{ ROWS: "1 // 2" }, /without comments/],
    [["TILE", 8], /takes an object/],
    [undefined, /takes an object/],
  ])("%j is refused", (macros, message) => {
    expect(() => kernel().with(macros)).toThrow(message);
  });

  test("a kernel from PTX is refused", () => {
    using loaded = cuda.loadModule(kernel().ptx);
    expect(() => loaded.kernel("k").with({ TILE: 8 })).toThrow(
      /came from PTX or a cubin, so it has no source/,
    );
  });
});

test("macros in stored headers and in files are set, and constants of one name must agree", () => {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "include"));
  writeFileSync(join(folder, "include/b.cuh"), "#pragma once\r\n#define B 2\r\nconst int C = B + 1;\r\n");
  using module = cuda.compile(
    `#include "a.cuh"\n#include <b.cuh>\nconst int D = C;
    struct P { static constexpr int N = 1; };
    struct Q { static constexpr int N = 2; };
    __global__ void k(double* out) { *out = A + B + D; }`,
    {
      headers: { "a.cuh": "#ifndef A_H\n#define A_H\n#define A 1\n#endif" },
      options: ["-I", join(folder, "include")],
    },
  );
  expect(output(module.kernel("k").with({ A: 10, B: 200, D: 3000 }))).toEqual([3210]);
  expect(() => module.with({ N: 3 })).toThrow("several constants named `N`: 1 at line 4, and 2 at line 5");
});

test("template parameters, macros among template arguments, and overloads are followed", () => {
  using module = cuda.compile(`#define REAL float
    #define STEP 1
    template <typename T, const int N, int M = 2 * N> __global__ void t(double* out) { *out = sizeof(T) + 10 * N + 1000 * M + STEP; }
    __global__ void o(double* out) { *out = 1; }
    __global__ void o(double* out, REAL x) { *out = x; }`);
  const instance = module.kernel("t<REAL, 1>");
  expect(output(instance.with({ N: 3, REAL: "double", STEP: 0 }))).toEqual([6038]);
  expect(output(instance.with({ M: 7, T: "char" }))).toEqual([7012]);
  expect(output(module.kernel("o(double*, float)").with({ REAL: "double", STEP: 0 }), 1, 0.1)).toEqual([0.1]);
  expect(() => module.with({ N: 2 })).toThrow(
    "`N` is a template parameter of t\n  Give it to t.specialize(…)",
  );
});

describe("variables", () => {
  const SOURCE = `#define N 2
    #define SCALE 1
    #define T float
    __constant__ float gain, mask[N], scale = SCALE;
    __constant__ T bias[1];
    __device__ int calls;
    __global__ void k(double* out) { out[0] = gain; out[1] = mask[N - 1]; out[2] = scale; out[3] = bias[0]; calls++; }`;

  test("those that the macros leave alone are shared, both ways and from then on", () => {
    using module = cuda.compile(SOURCE);
    const tuned = module.kernel("k").with({ SCALE: 5 });
    module.global("gain").fill(2);
    module.global("mask").fill(3);
    expect(output(tuned, 4)).toEqual([2, 3, 5, 0]);
    tuned.module.global("gain").fill(4);
    expect(output(module.kernel("k"), 4)).toEqual([4, 3, 1, 0]);
    expect(module.global("calls").toArray()).toEqual([2]);
  });

  test("one of another size or type is the tuned kernel's own, with a warning until it is set", () => {
    using module = cuda.compile(SOURCE);
    module.global("mask").fill(3);
    module.global("bias").fill(1);
    const wide = module.kernel("k").with({ N: 4, T: "int" });
    expect(output(wide, 4)).toEqual([0, 0, 1, 0]);
    const warnings = takeWarnings();
    expect(warnings.map(({ kind, array }) => [kind, array])).toEqual([
      ["stale", "mask"],
      ["stale", "bias"],
    ]);
    expect(warnings[0].text).toContain("with N = 4, T = int it has another size, type or initial value");
    wide.module.global("mask").copyFrom(Float32Array.of(1, 2, 3, 9));
    wide.module.global("bias").fill(6);
    expect(output(wide.with({ SCALE: 5 }), 4)).toEqual([0, 9, 5, 6]);
    expect(module.global("mask").toArray()).toEqual([3, 3]);
  });

  test("an analysis sees a tuned kernel's own", () => {
    using out = cuda.zeros("float64", 4);
    using reads = cuda.compile(`#define N 1
      __constant__ int at[N];
      __global__ void k(double* out) { out[at[N - 1]] = 1; }`);
    reads.with({ N: 2 }).global("at").fill(4);
    expect(reads.kernel("k").with({ N: 2 }).analyze(ONE, out).faults).toMatchObject([{ index: 4 }]);
  });
});

test("a loop over many values keeps few modules, and they end with the first", () => {
  const before = modules();
  const module = cuda.compile("#define N 0\n__global__ void k(double* out) { *out = N; }");
  const first = module.kernel("k").with({ N: 1 });
  using out = cuda.zeros("float64", 1);
  first.launch(ONE, out);

  using stream = cuda.createStream();
  const captured = first.with({ N: 2 });
  using replay = stream.capture(() => captured.launch({ ...ONE, stream }, out));
  let kernel = first;
  for (let N = 3; N <= 36; N++) {
    kernel = kernel.with({ N });
    kernel.launch(ONE, out);
  }
  expect(modules() - before).toBe(32);
  expect(output(first)).toEqual([1]);
  replay.launch();
  cuda.synchronize();
  expect(out.toArray()).toEqual([2]);
  module.dispose();
  expect(modules()).toBe(before);
  expect(() => output(first)).toThrow(cuda.LifetimeError);
  expect(kernel.module.disposed).toBe(true);
});
