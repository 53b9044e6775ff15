// What people write before they have read the manual. Each works, or fails with the form that does.
import { beforeAll, expect, test } from "vitest";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();

beforeAll(async () => {
  await kernel.ok(`%%cuda
    #define TILE 16
    struct Particle { float3 position; int id; };
    __global__ void scale(float* x) { x[threadIdx.x] *= 2; }
    template <int N> __global__ void unrolled(float* x) {}`);
  await kernel.ok(`
    const data = cuda.zeros("float32", 8), event = cuda.createEvent(), stream = cuda.createStream();
    const settings = { sizes: [new Float32Array(2)], learningRate: 1 }, cell = 1, row1 = 1;
    const helper = (array) => array.tohost();`);
});

const LAUNCH = "scale.launch({ grid, block }, ...args)";
const PYTHON = "Cells are TypeScript, not Python.";
const HEADER = JSON.stringify(
  '#pragma once\n#ifdef __cplusplus\nextern "C" {\n#endif\n/* Cosine. */\ndouble cos(double x);\ndouble sin(double x);\n}',
);
const sweepWith = (option) =>
  `cuda.tune(scale, { parameters: { n: [8] }, args: [data], ...{ config: (p) => ({ grid: 1, block: p.n }) }, ${option} })`;
const PROTOTYPES = '["double cos(double x)", "double sin(double x)"]';

/** The cell, and what its error says below the first line, which `run --check` compares with older releases'. */
const FAILS = [
  // Misspellings.
  ['cuda.zeroes("float32", 4)', "Did you mean `zeros`?"],
  ["cuda.to_device([1])", "Did you mean `toDevice`?"],
  ["data.tohost()", "Did you mean `toHost`?"],
  ["helper(data)", "Did you mean `toHost`?"],
  ['cuda.zeros("int32", 1).toarray()', "Did you mean `toArray`?"],
  ["scale.lanch({ threads: 8 }, data)", "Did you mean `launch`?"],
  ["Math.flor(1)", "Did you mean `floor`?"],
  ["settings.sizes[0].subarry(1)", "Did you mean `subarray`?"],
  ["display.markdwon('a')", "Did you mean `markdown`?"],
  ["cuda.driver.cuMemAloc(8)", "Did you mean `cuMemAlloc`?"],
  ["scale.launch({ threads: data.lenght }, data)", "`data` has no `lenght`. Did you mean `length`?"],
  ["scale.launch({\n  block: 8,\n  grid: Math.ceil(data.lenght / 8),\n}, data)", "Did you mean `length`?"],
  ["const rate = settings.learningrate;\nrate.toFixed()", "Did you mean `learningRate`?"],
  ["settings.size[cell]", "`settings` has no `size`. Did you mean `sizes`?"],
  ["dta.toHost()", "Did you mean `data`?"],
  ["function f(count) { const total = 1; return totl + count }\nf(1)", "Did you mean `total`?"],
  ["((width) => widht)(1)", "Did you mean `width`?"],
  ["math.floor(1)", "Did you mean `Math`?"],
  ['zeros("float32", 4)', "Did you mean `cuda.zeros`?"],
  ["cuda.zeros(Partcle, 4)", "Did you mean `Particle`?"],
  ['cuda.zeros("flaot32", 4)', 'Did you mean "float32"?'],
  ['cuda.zeros("float32", 4, { manged: true })', "Did you mean `managed`?"],
  ["scale.launch({ grid: 1, blok: 8 }, data)", "Did you mean `block`?"],
  ["%%cuda\n_global_ void k(float* x) { x[threadIdx.x] = 1; }", "Did you mean `__global__`"],
  ["%%cuda\nglobal void k(float* x) { x[0] = 1; }", "Did you mean `__global__`"],
  ["%%cuda\n__global__ void k() { __shared_ float s[4]; }", "Did you mean `__shared__`"],
  ["%%cuda\n__global__ void k() { syncthreads(); }", "Did you mean `__syncthreads`?"],
  ["%%cuda\n__global__ void k(int* values) { valeus[threadidx.x] = 1; }", /`values`\?.*`threadIdx`\?/s],
  ["%%cuda\nstruct P { float mass; };\n__global__ void k(P* p) { p->mas = 1; }", "Did you mean `mass`?"],

  // Launches, as Numba, CuPy, PyCUDA and C write them.
  ["scale(data)", LAUNCH],
  ["scale[8, 32](data)", LAUNCH],
  ["scale((8,), (32,), (data,))", LAUNCH],
  ["scale.forall(8)(data)", LAUNCH],
  ["unrolled(data)", "unrolled.specialize(…).launch("],
  ["scale.launch({ grid: { x: 4, y: 2 }, block: 8 }, data)", "Write grid: [4, 2]."],
  ["scale.launch({ blocks: 1, threads: 8 }, data)", "Write { grid, block }"],
  ["scale.launch({ threads: 8, shared_mem: 4 }, data)", "Did you mean `sharedBytes`?"],
  ["scale.launch(data, block=8)", "as in { block: … }"],
  ["scale.launch({ threads: data.size }, data)", "That is data.length"],
  ['scale.module.get_function("scale")', 'kernel("name")'],

  // Arrays.
  ["data.get()", "That is data.toHost()"],
  ["data.cpu().numpy()", "That is data.toHost()"],
  ["data.copy_to_host()", "That is data.toHost()"],
  ['cuda.scope(() => { const local = cuda.zeros("int32", 1); local.get() })', "that is local.toHost()"],
  ["data.slice(0, 4)", "That is data.subarray(begin, end)"],
  ["data[0:4]", "Write data.subarray(begin, end)"],
  ["data.tolist()", "That is data.toArray()"],
  ["data.set([1])", "That is data.copyFrom(values)"],
  ["data.free()", "That is data.dispose()"],
  ["data.map((x) => x)", "call it on data.toHost()"],
  ["for (const x of data);", "data.toHost()"],
  ["data.shape()", "takes no parentheses"],
  ["cuda.malloc(1024)", 'That is cuda.empty("float32", n)'],
  ["cuda.mem_alloc(1024)", 'That is cuda.empty("float32", n)'],
  ["cuda.upload([1])", "That is cuda.toDevice(values)"],
  ["cuda.ones(4)", ".fill(1)"],
  ["cuda.assertClose([1], [1], { equal_nan: true })", "Did you mean `equalNan`?"],
  ["cuda.random.randn(4)", 'That is cuda.random("float32", shape)'],
  ["cuda.cuMemAlloc(8)", "That is cuda.driver.cuMemAlloc"],

  // Dtypes.
  ['cuda.zeros([4, 4], "float32")', "The dtype comes before the shape"],
  ["cuda.zeros(cuda.float32, 4)", 'A dtype is a string, such as "float32"'],
  ["cuda.zeros(Float32Array, 4)", 'Did you mean "float32"?'],
  ['cuda.zeros("<f8", 4)', 'Did you mean "float64"?'],
  ['cuda.zeros("unsigned int", 4)', 'Did you mean "uint32"?'],
  ['cuda.zeros("float4", 4)', 'the dtype "float32" and the shape [n, 4]'],
  ['cuda.zeros("Particle", 4)', "without quotes"],
  ['cuda.struct({ position: "float3" })', 'Write ["float32", 3].'],
  ['cuda.struct({ position: "float4" })', "C aligns a float4 further"],
  ['cuda.struct({ name: "char[8]" })', 'Write ["int8", 8].'],

  // Streams, events and libraries.
  ["event.record()", "stream.record(event)"],
  ["event.elapsed_time(event)", "end.elapsedMs(start)"],
  ["stream.wait_event(event)", "That is stream.wait(event)"],
  ["cuda.stream()", "That is cuda.createStream()"],
  ["cuda.Stream()", "That is cuda.createStream()"],
  ["new cuda.Event()", "That is cuda.createEvent()"],
  [`cuda.loadLibrary("libm.so.6", ${HEADER})`, PROTOTYPES],
  [`cuda.loadLibrary("libm.so.6", [${HEADER}])`, PROTOTYPES],
  ['cuda.loadLibrary("libm.so.6", ["double cos(double x); double sin(double x);"])', PROTOTYPES],
  [
    "{ const c = cuda.driver.cuCtxCreate(0, 0); cuda.driver.cuCtxDestroy(c); cuda.driver.cuCtxPushCurrent(c); }",
    "by cuCtxDestroy.",
  ],

  // Exploring.
  ["data.sum(0)", "For one row, use subarray(begin, end).sum()"],
  ["data.max({ axis: 1 })", "For one row, use subarray(begin, end).max()"],
  ["data.argmax()", "Compute it from data.toHost()"],
  ["data.reshape([2, 4]).at([1, 2])", "Write at(1, 2)."],
  ["cuda.toDevice([{ id: 1 }])", "Objects need a struct as their dtype"],
  ["cuda.scatter([1], [2])", '{ kind: "scatter" }'],
  ["display.plot(data)", "That is cuda.plot(values)"],
  ["cuda.interact({}, () => 1)", "That is display.interact("],
  ["display.animate([])", "That is display.animation(frames)"],
  ["display.animation([cuda.heatmap(data)])", "Give it the arrays themselves"],
  ['cuda.heatmap(data, { cmap: "gray" })', "Did you mean `colormap`?"],
  ["display.interact({ n: { min: 0, max: 3, default: 2 } }, () => 1)", "Did you mean `value`?"],
  ["unrolled.listing()", "unrolled.specialize(…).listing"],
  ["scale.tune({})", "That is cuda.tune(scale, {"],
  ["scale.sass()", 'That is scale.listing("sass")'],
  [sweepWith("config: (p) => { threads: p.n }"), "needs parentheses"],
  [sweepWith("check: () => dta.sum() > 0"), "Did you mean `data`?"],
  [sweepWith("check: () => data.tohost()"), "Did you mean `toHost`?"],
  [`const sweep = ${sweepWith("check: () => false")};\nsweep.best.parameters`, "Choose from sweep.rows."],

  // Python.
  ['import pycuda.autoinit\nmod = SourceModule("""\n__global__ void k() {}\n""")', PYTHON],
  ["k = cp.RawKernel(r'''\n#include <cmath>\n__global__ void k() {}\n''', 'k')", PYTHON],
  ["cp.asarray([1])", `${PYTHON} That is cuda.toDevice(values).`],
  ["print(1)", `${PYTHON} Print with console.log(a, b).`],
  ["const n = len(data)", "values.length"],
  ["const flag = True", "that is true"],
  ["undeclared = 4", "let undeclared = …"],
];

test.each(FAILS)("%j gets the right form", async (code, hint) => {
  const [, ...rest] = (await kernel.run(code)).error.traceback.split("\n");
  const advice = rest.filter((line) => !line.includes("│"));
  expect(advice.join("\n")).toMatch(hint);
  expect(advice).toEqual([...new Set(advice)]);
});

test.each([
  ["cuda.zeros(Particle, 2).byteLength", "32"],
  ["TILE * 2", "32"],
  ["cuda.assertClose([NaN], [NaN], { equalNan: true }) ?? 1", "1"],
  ['cuda.compile("__global__ void k() {}", { options: ["-Xptxas", "-v"] }).kernel("k").name.length', "1"],
])("%j works", async (code, result) => {
  expect(await kernel.value(code)).toBe(result);
});

test.each([
  ["display.", "markdown", ["apply", "bind", "call"]],
  ["display.app", "apply", []],
  ["data.", "length", []],
  ["%device sim:", "sim:t4", []],
  ["// Adds.\n%%cuda\nmake_fl", "make_float4", []],
])("Tab after %j offers %s", async (code, wanted, unwanted) => {
  const { matches } = await kernel.ask("complete_request", { code, cursor_pos: code.length });
  expect(matches).toContain(wanted);
  expect(matches.filter((match) => unwanted.includes(match))).toEqual([]);
});

test.each([
  "array.length",
  "row2",
  "settings.train()",
  "settings.other.length",
  'scale.launch({ threads: undefined }, data) // data.lenght\n"data.lenght"',
  "const list = new Proxy({}, { ownKeys: () => process.exit(1), get() {} }); list.go()",
  "const lazy = { get part() { if (globalThis.asked) process.exit(1); globalThis.asked = 1; return {} } }; lazy.part.go()",
  "/*\n__global__ void k() {}\n*/\nnothingLikeIt",
  'throw new TypeError("mine")',
  "%%cuda\n#define __DEVICE__ __device__\n__DEVICE__ int f() { return nothingLikeIt; }",
  "%%cuda\n__global__ void k(int* x) { { int inner = 1; } x[0] = inner + idx; }",
])("%j gets no guess", async (code) => {
  const [, ...rest] = (await kernel.run(code)).error.traceback.split("\n");
  expect(rest.filter((line) => !/│|is undefined$/.test(line))).toEqual([]);
});

test("Python is not also told to use %%cuda", async () => {
  const { error } = await kernel.run('import cupy\nsource = """\n__global__ void k() {}\n"""');
  expect(error.traceback).not.toContain("%%cuda");
});

test("an error in a callback, which goes to stderr, reads as it did in older releases", async () => {
  const cell = await kernel.run(
    "setTimeout(() => data.tohost()); await new Promise((done) => setTimeout(done, 1))",
  );
  expect(cell.stderr).toMatch(/is not a function\n {2}at .*\n$/);
});

test("a name from C gets C's hint alone, though a variable is spelled much like it", async () => {
  expect((await kernel.run("ceil(1)")).error.traceback).toMatch(
    /ceil\(1\)\nIn TypeScript that is Math.ceil\(…\).$/,
  );
});
