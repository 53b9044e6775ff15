import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readCudaArguments } from "../../kernel/runner/magics/cuda/arguments.ts";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();

/** What a kernel that takes one `int*` stores. */
const stored = (name) =>
  kernel.json(
    `cuda.scope(() => { const x = cuda.zeros("int32", 1); ${name}.launch({ grid: 1, block: 1 }, x); return x.toArray()[0]; })`,
  );

describe("%%cuda", () => {
  test("running it again rebinds the name, and a kernel held elsewhere keeps its code", async () => {
    await kernel.ok("%%cuda -D VALUE=1\n__global__ void put(int* x) { *x = VALUE; }");
    await kernel.ok("const first = put");
    await kernel.ok('\r\n%%cuda "-DVALUE=1 + 1" -O3\r\n__global__ void put(int* x) { *x = VALUE; }\r\n');
    expect([await stored("first"), await stored("put")]).toEqual([1, 2]);
    expect(await kernel.value("put")).toBe("Kernel put(int* x)");
  });

  test("the module of an earlier run is unloaded once nothing holds its kernels", async () => {
    for (let run = 0; run < 4; run++) {
      await kernel.ok("%%cuda\n__global__ void again(int* x) { *x = 1; }");
      await stored("again");
    }
    expect(await kernel.json('cuda.resources().filter(({ name }) => name === "again").length')).toBe(1);
  });

  test("a cell that does not compile names its own line, and leaves the names as they were", async () => {
    await kernel.ok("%%cuda\n__global__ void kept(int* x) { *x = __LINE__; }");
    const { error } = await kernel.run("%%time\n%%cuda\n__global__ void kept(int* x) {\n  *x = y;\n}");
    expect(error.ename).toBe("CompileError");
    expect(error.traceback).toContain("line 4 │ *x = y;");
    expect(await stored("kept")).toBe(2);
  });

  test("a cell with no kernel says how to share what it defines", async () => {
    const cell = await kernel.ok("%%cuda\n__device__ int twice(int x) { return 2 * x; }");
    expect(cell.asides("notice")[0]).toContain("%%cuda --header");
  });

  test("a template is a variable to specialize", async () => {
    await kernel.ok(
      "%%cuda\ntemplate <class T, int N, bool TWICE> __global__ void fill(T* x) { *x = TWICE ? 2 * N : N; }",
    );
    expect(await stored('fill.specialize("int", 21, true)')).toBe(42);
    expect((await kernel.run("fill.launch({ threads: 1 }, null)")).error.evalue).toContain(
      "fill.specialize(…)",
    );
  });

  test("overloaded, namespaced and reserved names get a notice, and --module reaches them", async () => {
    const body = [
      "twin(int* x) { *x = 1; }",
      "twin(float* x) {}",
      "process(int* x) { *x = 2; }",
      "function() {}",
    ]
      .map((rest) => `__global__ void ${rest}\n`)
      .join("")
      .concat("namespace n { __global__ void inner(int* x) { *x = 3; } }");
    const [notice] = (await kernel.ok(`%%cuda\n${body}`)).asides("notice");
    for (const words of ["twin(int*)", "process", "function", "n::inner", "%%cuda --module m"])
      expect(notice).toContain(words);
    expect(await kernel.json("[typeof twin, typeof inner, typeof process.pid]")).toEqual([
      "undefined",
      "undefined",
      "number",
    ]);
    expect((await kernel.ok(`%%cuda --module m\n${body}`)).asides("notice")).toEqual([]);
    const values = [];
    for (const name of ["twin(int*)", "process", "n::inner"])
      values.push(await stored(`m.kernel("${name}")`));
    expect(values).toEqual([1, 2, 3]);
  });

  test("headers come from earlier cells and from the notebook's folder, and host code gets one line", async () => {
    writeFileSync(join(kernel.folder, "local.h"), "#define LOCAL 30\n");
    await kernel.ok("%%cuda --header util.cuh\n__device__ int line() { return __LINE__; }");
    const cell = await kernel.ok(
      '%%cuda\n#include "util.cuh"\n#include "local.h"\n__global__ void sum(int* x) { *x = line() + LOCAL; }\nint main() { sum<<<1, 1>>>(0); }',
    );
    expect(cell.asides("notice")).toEqual([
      "Host code set aside: main.",
      expect.stringMatching(/not compiled.*%%cuda --main/),
    ]);
    expect(await stored("sum")).toBe(32);
  });

  test("Shift-Tab shows a kernel's parameters, and a wrong array is a type warning", async () => {
    await kernel.ok(
      "%%cuda\nstruct P { float2 at; };\n__global__ void typed(int in, const float4* x, P p, cudaTextureObject_t t) {}",
    );
    const { data } = await kernel.ask("inspect_request", { code: "typed", cursor_pos: 5, detail_level: 0 });
    expect(data["text/plain"]).toContain("typed(int in, const float4* x, P p, cudaTextureObject_t t)");
    const cell = await kernel.ok(
      '(a: cuda.DeviceArray<"float32">, b: cuda.DeviceArray<"int32">, t: cuda.Texture) => {\n' +
        "typed.launch({ threads: 1 }, 1, a, { at: [1, 2] }, t);\ntyped.launch({ threads: 1 }, 1, b, { at: [1, 2] }, t); }",
    );
    const warnings = () =>
      kernel.broadcasts
        .map(({ content }) => content.data?.["text/plain"] ?? "")
        .filter((text) => text.includes("not assignable"));
    await cell.until(() => warnings().length > 0);
    expect(warnings().join()).toMatch(/line 3/i);
    expect(warnings().join()).not.toMatch(/line 2/i);
  });

  test.each([
    ["--header", "needs a name"],
    ["--header ../up.h", "relative name"],
    ["--header a.h -DX", "takes no options"],
    ["--module 3d", "free for a variable"],
    ["--module console", "free for a variable"],
    ["--main --module m", "only one of"],
    ["--program p --library lib", "only one of"],
    ["--library", "as in %%cuda --library lib"],
    ["--program -O2", "as in %%cuda --program p"],
    ["--program process", "free for a variable"],
    ["--program p -- 5", 'p.run({ args: ["5"] })'],
    ["--library lib --native", "needs --main or --program"],
    ["-- 5", "needs --main"],
    ['-DA="b', "quote is not closed"],
    ["__global__ void k() {}", "from the next line on"],
  ])("%s is bad usage", (line, words) => expect(() => readCudaArguments(line)).toThrow(words));
});
