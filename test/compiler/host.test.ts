import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { readElf } from "../../kernel/compiler/host/elf.ts";
import { NvccOptions } from "../../kernel/compiler/host/options.ts";
import {
  buildGlue,
  buildNative,
  buildShared,
  inspectShared,
  locateNvcc,
  MAIN_FILE,
  sourceFrames,
  toolkitInclude,
} from "../../kernel/compiler/index.ts";
import { folderWith, runWithoutRuntime, SIMULATOR } from "../support/host-builds.ts";
import { run, scratchFolder } from "../support/processes.ts";

const started = vi.hoisted(() => []);
vi.mock("node:child_process", async (original) => {
  const real = await original();
  const counted =
    (name) =>
    (program, ...rest) => {
      started.push(program);
      return real[name](program, ...rest);
    };
  return { ...real, spawn: counted("spawn"), spawnSync: counted("spawnSync") };
});
afterEach(() => vi.unstubAllEnvs());

const cell = (text, rest = {}) => ({
  files: [{ name: MAIN_FILE, text }],
  headers: {},
  options: [],
  folder: scratchFolder(),
  ...rest,
});
/** Files without device code build in a fraction of the time. */
const plain = (folder, ...options) => ({ files: [], headers: {}, options, folder });
const places = (frames) => frames.map((frame) => `${frame.function} ${frame.file}:${frame.line}`).join(" < ");
const statusOf = async (source) => (await runWithoutRuntime(await buildShared(source, SIMULATOR))).status;
const compiler = (folder, ...args) => execFileSync(locateNvcc().host.path, args, { cwd: folder });

describe("a shared object", () => {
  test("has the user's names and lines, leaves the runtime undefined, and runs", async () => {
    const local = "\uFEFFinline __device__ int twice(int x) {\r\n  return 2 * x + threadIdx.x;\r\n}\r\n";
    const folder = folderWith({ "my é.h": local, vector: "#error not the header" }, "a $(b), é");
    const text = `
      #include <iostream>
      #include <vector>
      #include "util.cuh"
      #include "my é.h"
      template <class T> __global__ void put(T* x) { int unused; *x = twice(1); }
      extern "C" int version() { return 3; }
      int main() {
        float* x = allocate();
        put<<<1, 1>>>(x);
        std::cout << __FILE__ << " " << std::vector<int>(4).size() << std::endl;
      }`;
    const headers = {
      "util.cuh": "\nstatic float* allocate() { float* x; cudaMalloc(&x, 4); return x; }",
      "other.cuh": "#error not included",
    };
    const options = [
      "-O2",
      "-lcudart",
      "-cudart",
      "shared",
      "-arch=sm_80",
      "-Xcompiler",
      "-fvisibility=hidden",
    ];
    const build = await buildShared(cell(text, { folder, headers, options }), SIMULATOR);

    expect(Object.keys(build.files).sort()).toEqual([MAIN_FILE, "my é.h", "util.cuh"]);
    expect(build.files["my é.h"]).toBe(local.slice(1).replaceAll("\r", ""));
    expect(build.exports).toEqual(["main", "version"]);
    expect(build.imports).toEqual(expect.arrayContaining(["cudaMalloc", "__cudaRegisterFatBinary"]));
    expect(build.libraries.join()).not.toMatch(/cudart/);
    expect(build).toMatchObject({ watchesHost: false, relocatable: false, toolkit: locateNvcc().version });
    expect(build.warnings.join()).toMatch(/"unused"[^│]*line 6 │ template/);

    const bytes = fs.readFileSync(build.path, "latin1");
    expect(bytes).toMatch(/^\.target sm_80$/m);
    const named = [...bytes.matchAll(/^\s*\.file\s+\d+ "([^"]*)"/gm)].map(
      ([, path]) => build.fileNames[path],
    );
    expect(named).toEqual([MAIN_FILE, "my é.h"]);

    const calls = Object.values(build.calls).map(places);
    expect(calls).toContain("allocate util.cuh:2 < main cell.cu:9");
    expect(calls).toContain("main cell.cu:10");
    expect(calls.join()).not.toContain("cell.cu:6");
    const offsets = Object.keys(build.calls).map((offset) => offset - 1);
    expect(sourceFrames(build, [...offsets, 0]).map(places)).toEqual([...calls, ""]);

    expect(await runWithoutRuntime(build)).toMatchObject({ status: 0, stdout: "cell.cu 4\n" });
  });

  test("watches host code when only a header mentions pinned memory", async () => {
    const folder = folderWith({
      "pin.h": "#include <cuda_runtime.h>\ninline void pin(void** p) { cudaMallocHost(p, 4); }",
      "a.cpp": '#include <string>\n#include "pin.h"\nstd::string s = "abc";\nint main() { return s[1]; }',
    });
    const build = await buildShared(plain(folder, "a.cpp"), SIMULATOR);
    expect(build.watchesHost).toBe(true);
    const hooks = build.imports.filter((name) => name.startsWith("__asan"));
    expect(hooks.filter((name) => !/_noabort$|handle_no_return/.test(name))).toEqual([]);
    expect((await runWithoutRuntime(build)).status).toBe(98);
  });

  test("with relocatable code imports only the runtime's own functions", async () => {
    const source = cell("__global__ void k() {}\nint main() { k<<<1, 1>>>(); return 4; }", {
      options: ["-dc"],
    });
    const build = await buildShared(source, SIMULATOR);
    expect(build.relocatable).toBe(true);
    expect(build.imports).toContain("__cudaRegisterFatBinary");
    expect(build.imports.join()).not.toContain("LinkedBinary");
    expect((await runWithoutRuntime(build)).status).toBe(4);
  });

  test("is linked from C and C++ in several folders, OpenMP and the user's own library", async () => {
    const folder = folderWith({
      "one/part.c": '#include "n.h"\nint one(void) { int class = N; return class; }',
      "one/n.h": "#define N 1",
      "two/part.cc": '#include "n.h"\nint two() { return N; }',
      "two/n.h": "#define N 20",
      "lib/three.cpp": "int three() { return 100; }",
      "$(main).cpp": `#include <omp.h>
        extern "C" int one(); int two(), three();
        int main() { return one() + two() + three() + omp_get_thread_num(); }`,
    });
    compiler(folder, "-shared", "-fPIC", "lib/three.cpp", "-o", "lib/libthree.so");
    const options = [
      "one/part.c",
      "-Xcompiler",
      "-fopenmp",
      "-L",
      "lib",
      "-lthree",
      "two/part.cc",
      "./one/part.c",
    ];
    expect(await statusOf({ ...plain(folder, ...options), files: [{ name: "$(main).cpp" }] })).toBe(121);
  });
});

describe("a failed build", () => {
  test.each([
    ["nvcc", "\nint main() {\n  return missing;\n}", /"missing" is undefined\n {2}line 3 │ return missing;/],
    ["the preprocessor", '\n#include "gone.h"', /gone\.h: No such file.*\n {2}line 2 │ #include "gone.h"/],
    [
      "the linker",
      "int f(int);\nint main() {\n  cudaFree(0); return f(1);\n}",
      /^undefined reference to `f\(int\)`\n {2}line 3 │ cudaFree.*$/,
    ],
    [
      "device code",
      "__device__ int f();\n__global__ void k(int* x) { *x = f(); }",
      /device function `f\(\)`\n {2}line 2 │ __global__/,
    ],
  ])("has the words of %s", async (_, text, words) => {
    const error = await buildShared(cell(text), SIMULATOR).catch((thrown) => thrown);
    expect(error.name).toBe("CompileError");
    expect(error.message).toMatch(words);
  });

  test.each([
    [["my b.cpp"], /not declared.*\n {2}my b\.h, line 2 │ int b\(\) \{ return y; \}$/],
    [["a.c", "twin.c"], /multiple definition of `main`\n {2}twin\.c, line 2 │ .*\n.*line 1 of a\.c/],
    [["a.c", "-lnone"], /^nvcc could not build the program\n.*cannot find -lnone[^\n]*$/],
    [["a.c", "--nonsense"], /Unknown option '--nonsense'/],
    [["a.c", "-o", "a"], /Leave out nvcc's option -o\n/],
    [["a.c", "-run"], /Leave out nvcc's option -run\n/],
    [["a.c", "--compile"], /Leave out nvcc's option --compile\n/],
    [["a.c", "-I"], /-I needs a value/],
    [["gone.cu"], /gone\.cu does not exist/],
  ])("of %j says why", async (options, words) => {
    const folder = folderWith({
      "a.c": "int main() {}",
      "twin.c": "\nint main() {}",
      "my b.cpp": '#include "my b.h"',
      "my b.h": "\nint b() { return y; }",
    });
    await expect(buildShared(plain(folder, ...options), SIMULATOR)).rejects.toThrow(words);
  });

  test("that is interrupted leaves no process and no file", async () => {
    const [temporary, home] = [scratchFolder(), scratchFolder()];
    const source = cell("#include <thrust/sort.h>\nint main() {}");
    vi.stubEnv("TMPDIR", temporary);
    vi.stubEnv("WARPBOOK_HOME", home);
    vi.stubEnv("WARPBOOK_NVCC", locateNvcc().path);
    const abort = new AbortController();
    const building = buildShared(source, SIMULATOR, { signal: abort.signal });
    const commandOf = (pid) => fs.promises.readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "");
    const compilers = async () =>
      (await Promise.all(fs.readdirSync("/proc").map(commandOf))).filter((command) =>
        command.includes(temporary),
      );
    await vi.waitFor(async () => expect((await compilers()).length).toBeGreaterThan(1), 60_000);
    abort.abort(new Error("interrupted"));
    await expect(building).rejects.toThrow("interrupted");
    await vi.waitFor(async () => expect(await compilers()).toEqual([]), 10_000);
    expect(fs.readdirSync(temporary)).toEqual([]);
    expect(fs.existsSync(join(home, "cache/binaries"))).toBe(false);
  });
});

test("a cached build starts no process, until a header, an object or an option changes", async () => {
  const folder = folderWith({
    "a.c": "#include <n.h>\nint m(void);\nint main() { return N + m() + K; }",
    "include/n.h": "#define N 1",
    "m.c": "int m(void) { return M; }",
  });
  const makeObject = (value) => compiler(folder, "-x", "c", "-c", "-fPIC", `-DM=${value}`, "m.c");
  const source = (k) => plain(folder, "a.c", "m.o", "-Iinclude", `-DK=${k}`);
  makeObject(10);
  const [first, twin] = await Promise.all([0, 0].map((k) => buildShared(source(k), SIMULATOR)));
  expect((await runWithoutRuntime(first)).status).toBe(11);

  fs.writeFileSync(join(folder, "include/n.h"), "#define N 1");
  started.length = 0;
  const hit = await buildShared(source(0), SIMULATOR);
  expect([first, twin]).toContainEqual(hit);
  expect(started).toEqual([]);

  fs.rmSync(hit.path);
  expect(await statusOf(source(0))).toBe(11);
  fs.writeFileSync(join(folder, "include/n.h"), "#define N 2");
  expect(await statusOf(source(0))).toBe(12);
  makeObject(20);
  expect(await statusOf(source(0))).toBe(22);
  expect(await statusOf(source(100))).toBe(122);
});

test.each([
  ["", 90, "90"],
  ["-arch=sm_80", 90, "80"],
  ["-arch sm_90a", 90, "90a"],
  ["-arch=sm_90a", 100, "90"],
  ["-arch=sm_100", 90, "90"],
  ["-arch=native", 89, "86"],
  ["-arch=sm_35", 90, "75"],
  ["", 13, "75"],
  ["", 130, "100"],
  [
    "-gencode arch=compute_75,code=sm_75 --generate-code=arch=compute_86,code=sm_86 -gencode=arch=compute_100,code=sm_100",
    90,
    "86",
  ],
])("the PTX target for `%s` on capability %i is %s", (line, capability, target) => {
  const options = new NvccOptions(line.match(/\S+/g) ?? [], ".");
  expect(options.architecture(capability, [75, 80, 86, 90, 100])).toBe(target);
});

test("a header in the folder counts, whether it is included in quotes or brackets", async () => {
  const folder = folderWith({
    "a.c": '#include "q.h"\n#include <b.h>\nint main() { return Q + B; }',
    "q.h": "#define Q 1",
    "b.h": "#define B 2",
  });
  const { files } = await buildShared(plain(folder, "a.c"), SIMULATOR);
  expect(Object.keys(files)).toEqual(["a.c", "q.h", "b.h"]);
});

test("a native build is an executable, and needs a main", async () => {
  const folder = folderWith({
    "a.c": "int main(int count, char** words) { return count; }",
    "b.c": "int b;",
  });
  const { path } = await buildNative(plain(folder, "a.c"), SIMULATOR);
  expect((await run(path, ["x", "y"])).status).toBe(3);
  await expect(buildNative(plain(folder, "b.c"), SIMULATOR)).rejects.toThrow("The program has no main()");
});

test("a library that was built elsewhere gives its imports, sources and lines", () => {
  const text =
    '#include <vector>\n__global__ void k(int* x) { *x = 1; }\nextern "C" void go() {\n  cudaFree(0);\n}\n';
  const folder = fs.realpathSync(folderWith({ "lib.cu": text, "bare.c": "int bare(void) { return 1; }" }));
  const { path, host } = locateNvcc();
  const flags = [
    "-ccbin",
    host.path,
    "-shared",
    "-Xcompiler",
    "-fPIC",
    "-cudart",
    "shared",
    "-g",
    "-lineinfo",
  ];
  execFileSync(path, [...flags, "lib.cu", "-o", "lib.so"], { cwd: folder });
  const build = inspectShared(join(folder, "lib.so"));
  const source = join(folder, "lib.cu");
  expect(build).toMatchObject({ exports: ["go"], toolkit: Math.floor(locateNvcc().version / 1000) * 1000 });
  expect(build.files).toEqual({ [source]: text });
  expect(build.imports).toContain("cudaFree");
  expect(Object.values(build.calls).map(places)).toEqual([`go ${source}:4`]);
  started.length = 0;
  expect(inspectShared(join(folder, "lib.so"))).toEqual(build);
  expect(started).toEqual([]);

  compiler(folder, "-shared", "-x", "c", "bare.c", "-o", "lib.so");
  const bare = inspectShared(join(folder, "lib.so"));
  expect([bare.exports, bare.calls, bare.files, bare.toolkit]).toEqual([["bare"], {}, {}, 0]);
  expect(() => inspectShared(source)).toThrow("not a 64-bit shared library");
});

test("glue needs its links by path and in order, whatever their sonames", () => {
  const folder = folderWith({ "a.cpp": "int a;" }, "a, b");
  compiler(folder, "-shared", "-Wl,-soname,libother.so.1", "a.cpp", "-o", "a.so");
  const links = [buildGlue("int first;"), join(folder, "a.so")];
  const path = buildGlue("", links);
  expect(readElf(fs.readFileSync(path)).libraries.slice(0, 2)).toEqual(links);
  started.length = 0;
  expect(buildGlue("", links)).toBe(path);
  expect(started).toEqual([]);
  expect(() => buildGlue("int broken(")).toThrow("could not build");
});

test("the toolkit's headers are found", () => {
  expect(fs.readFileSync(join(toolkitInclude(), "cuda_runtime_api.h"), "utf8")).toContain(
    ` ${locateNvcc().version}`,
  );
});
