import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { inspect } from "node:util";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { nvccFor } from "../../../kernel/compiler/host/nvcc.ts";
import * as cuda from "../../../kernel/index.ts";
import { session, targetOf } from "../../../kernel/runtime/index.ts";
import { onDevice, onGpu, useCuda } from "../../support/cuda.ts";

useCuda();

const SOURCE = `#include "near.cuh"
#include <cuda_fp16.h>
#define COUNT 40
__device__ __noinline__ float far(float x) { return x * x + 1; }
__device__ __noinline__ float unrelated(float x) { return x - 7; }
__global__ void calls(float* x, const half* h) {
  float sum = __half2float(__hfma(h[0], h[1], h[2]));
  x[0] = far(sum) * near(x[1]);
}
__global__ void __launch_bounds__(1024, 1) crowded(float* x, int n) {
  float a[COUNT];
  #pragma unroll
  for (int j = 0; j < COUNT; j++) a[j] = x[j * n];
  for (int t = 0; t < n; t++)
    #pragma unroll
    for (int j = 0; j < COUNT; j++) a[j] = a[j] * a[(j + 1) % COUNT] + t;
  #pragma unroll
  for (int j = 0; j < COUNT; j++) x[j * n] = a[j];
}
__global__ void indexed(float* x, int n) {
  __shared__ float s[32];
  float a[64];
  for (int j = 0; j < n; j++) a[j] = x[j];
  s[n] = unrelated(a[n / 2]);
  x[0] = s[threadIdx.x];
}`;
const headers = { "near.cuh": "__device__ float near(float v) {\n  return v + 2;\n}" };

let module: cuda.Module;
beforeAll(() => {
  module = cuda.compile(SOURCE, { headers });
});

const placeOf = ({ functions }, pattern) => {
  const { file, line } = functions
    .flatMap((each) => each.instructions)
    .find(({ text }) => pattern.test(text));
  return `${file}:${line}`;
};

test.each([
  ["ptx", /^fma.rn.f16/, /^add.f32 .*0f40000000/, /^st.global/],
  ["sass", /^HFMA2/, /^FADD .*, 2;/, /^STG/],
])("the %s of a kernel and its callees has the user's lines", (form, fma, add, store) => {
  const kernel = module.kernel("calls");
  const listing = kernel.listing(form);
  expect(listing.functions.map(({ symbol }) => symbol)).toEqual([kernel.signature.symbol, "_Z3farf"]);
  expect([fma, add, store].map((pattern) => placeOf(listing, pattern))).toEqual([
    "cell.cu:7",
    "near.cuh:2",
    "cell.cu:8",
  ]);
  expect(listing).toMatchObject({ registers: kernel.attributes.registers, spills: 0 });
  const text = inspect(listing);
  expect(text).toMatch(
    /^calls, (PTX|machine code) for sm_\d+: \d+ instructions · \d+ registers · no spills\n/,
  );
  expect(text).toMatch(/; +near.cuh:2 │ return v \+ 2;\n/);
  expect(text).toMatch(/\nfar:\n[\s\S]* 4 │ __device__ __noinline__ float far/);
  expect(text).not.toContain("NOP");
});

test("the spills are those that ptxas reports, and a local array is none", async () => {
  const kernel = module.kernel("crowded").with({ COUNT: 110 });
  const listing = kernel.listing("sass");
  const spills = listing.functions[0].instructions.filter(({ spill }) => spill);
  const bytes = (opcode) =>
    spills
      .filter(({ text }) => text.includes(opcode))
      .reduce((sum, { text }) => sum + (/\.(64|128) /.exec(text)?.[1] ?? 32) / 8, 0);
  const folder = mkdtempSync(join(tmpdir(), "warpbook-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "k.ptx"), kernel.ptx);
  const target = targetOf(session.device());
  const ptxas = join(dirname((await nvccFor(target, {})).path), "ptxas");
  const args = [
    "-v",
    "-c",
    "-lineinfo",
    `-arch=sm_${target.capability}`,
    "-e",
    kernel.signature.symbol,
    "k.ptx",
  ];
  const { stderr } = spawnSync(ptxas, args, { cwd: folder, encoding: "utf8" });
  expect(bytes("STL")).toBeGreaterThan(0);
  expect(stderr).toContain(
    `${listing.localBytes} bytes stack frame, ${bytes("STL")} bytes spill stores, ${bytes("LDL")} bytes spill loads`,
  );
  expect([listing.spills, kernel.listing("ptx").spills, listing.registers]).toEqual([
    spills.length,
    spills.length,
    64,
  ]);
  expect(String(listing)).toMatch(
    /^crowded with COUNT = 110, .*\nSpills, marked !: \d+ at line 1\d[\s\S]* ! STL/,
  );

  const rows = String(listing).split("\n");
  expect(rows.length).toBeGreaterThan(1010);
  expect(inspect(listing).split("\n")).toEqual([
    ...rows.slice(0, 1002),
    expect.stringMatching(/^… and [\d,]+ more rows/),
  ]);

  const indexed = module.kernel("indexed").listing("sass");
  expect(indexed).toMatchObject({ localBytes: 256, spills: 0 });
  expect(placeOf(indexed, /STL/)).toBe("cell.cu:23");
});

test.each([[["-Xptxas", "-v"]], [["--ptxas-options=-v"]], [["--resource-usage"]]])(
  "%j reports each kernel's usage",
  (options) => {
    const notice = vi.spyOn(session.hooks, "notice").mockImplementation(() => {});
    onTestFinished(() => notice.mockRestore());
    using _ = cuda.compile(SOURCE, { headers, options: [...options, "--maxrregcount=24"] });
    expect(notice.mock.calls).toHaveLength(1);
    expect(notice.mock.calls[0][0]).toMatch(
      /^indexed: \d+ registers · \d+ B of local memory · no spills · 128 B of shared memory$/m,
    );
  },
);

test("a kernel from PTX is listed without source, and an unknown form is refused", () => {
  using loaded = cuda.loadModule(
    ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }",
  );
  expect(String(loaded.kernel("k").listing())).toMatch(/1 instruction · .*\n\n {2}ret;$/);
  expect(String(loaded.kernel("k").listing("sass"))).toMatch(/EXIT;$/);
  expect(() => loaded.kernel("k").listing("cubin")).toThrow('must be one of "ptx", "sass"');
});

test.skipIf(onGpu)("the machine code is for the simulated device's architecture", async () => {
  await onDevice("sim:t4", () => {
    expect(String(module.kernel("calls").listing("sass"))).toMatch(/^calls, machine code for sm_75/);
  });
});
