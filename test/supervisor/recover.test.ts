import { expect, test } from "vitest";
import { adviceOn } from "../../kernel/supervisor/remake.ts";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();
const report = async (code = "%recover") => (await kernel.ok(code)).asides("notice").join("\n");

test("after a fault that poisons the process, %recover carries over what it can, and lists the rest", async () => {
  await kernel.ok("%%cuda --header scale.cuh\n#define SCALE 2");
  await kernel.ok(`%%cuda
    #include "scale.cuh"
    __global__ void twice(float* x) { x[threadIdx.x] *= SCALE; }
    __global__ void wild(float* x) { x[1ull << 40] = 1; }
    __global__ void overwritten() {}`);
  await kernel.ok(`import { appendFileSync, readFileSync as read } from "node:fs";
    appendFileSync("effects", "x");
    const sizes = { list: [1n, new Date(0)], bytes: Buffer.from("hi"), map: new Map([[1, 2]]) }, list = sizes.list;
    const whole = new Float32Array([1, 2, 3]), part = whole.subarray(1), overwritten = 5;
    enum Side { Left, Right }
    function area(side: number) { return side * whole[2]; }
    class Base { static size = whole.length }
    class Square extends Base {}
    const arrow = () => area(2);
    let replaced = () => 1; replaced = 9;
    globalThis.loose = 4;`);
  await kernel.ok(`const Point = cuda.struct({ id: "uint32", at: ["float32", 2] });
    const points = cuda.pinned(Point, 2).fill({ id: 7, at: [1, 2] });
    const staged = cuda.pinned("float32", [1, 3], { mapped: true }).fill(1.5), alias = staged;`);
  await kernel.ok(`const onDevice = cuda.toDevice(whole), holder = { onDevice }, square = new Square();
    const counter = ((n) => () => n++)(0);`);

  const { error } = await kernel.run("wild.launch({ grid: 1, block: 1, checks: false }, onDevice)");
  expect(error.evalue).toContain("%recover");
  expect(await kernel.value("area(2)")).toBe("6");

  const text = await report();
  expect(text).toContain("kernels: twice, wild (cell 2)");
  expect(text).toContain("pinned arrays: points, staged, alias (cell 4)");
  expect(text.slice(text.indexOf("Could not")).split("\n")).toEqual([
    "Could not carry over:",
    "  onDevice (cell 5): a DeviceArray",
    "  holder (cell 5): it holds a DeviceArray",
    "  square (cell 5): a Square",
    "  counter (cell 5): a function that was made at run time",
    "To make them again, re-run cell 5.",
  ]);

  await kernel.ok("twice.launch({ grid: 1, block: 3 }, staged); part[1] = 10");
  expect(
    await kernel.json(`{
    effects: read("effects", "utf8"), staged: alias.toArray(), point: points.toArray()[1], sameDtype: points.dtype === Point,
    shared: list === sizes.list, list: list.map((item) => typeof item), bytes: String(sizes.bytes), map: [...sizes.map],
    others: [arrow(), Square.size, Side.Right, overwritten, replaced, loose, typeof onDevice] }`),
  ).toEqual({
    effects: "x",
    staged: [[3, 3, 3]],
    point: { id: 7, at: [1, 2] },
    sameDtype: true,
    shared: true,
    list: ["bigint", "object"],
    bytes: "hi",
    map: [[1, 2]],
    others: [20, 3, 1, 5, 9, 4, "undefined"],
  });
});

test("a second %recover carries the same things, and the rest of its cell runs in the new runner", async () => {
  const pid = await kernel.value("process.pid");
  const cell = await kernel.ok(
    "%recover\ntwice.launch({ grid: 1, block: 3 }, staged); [process.pid, arrow(), staged.toHost()[0]]",
  );
  expect(cell.asides("notice")[0]).toMatch(/area.*\(cell 3\).*No variable was lost/s);
  expect(cell.result).toMatch(new RegExp(`^\\[ (?!${pid},)\\d+, 20, 6 \\]$`));
});

test("specializations, and kernels taken from a module, are carried too", async () => {
  await kernel.ok("%%cuda\ntemplate <class T, int N> __global__ void fill(T* x) { *x = N; }");
  await kernel.ok(
    "%%cuda --module m\n__global__ void set(int* x) { *x = 1; }\n__global__ void set(float* x) { *x = 2; }",
  );
  await kernel.ok(`const seven = fill.specialize("unsigned int", 7), two = m.kernel("set(float*)");
    const same = twice, itsModule = twice.module;`);
  expect(await report()).toMatch(
    /kernels: .*seven, two, same, itsModule \(cell \d+\).*No variable was lost/s,
  );
  await kernel.ok(`const u = cuda.zeros("uint32", 1), f = cuda.zeros("float32", 1);
    seven.launch({ grid: 1, block: 1 }, u); two.launch({ grid: 1, block: 1 }, f);`);
  expect(await kernel.json("[u.toArray(), f.toArray(), same === twice, itsModule === twice.module]")).toEqual(
    [[7], [2], true, true],
  );
});

test("require and import() count as imports, and a class's side effects do not run again", async () => {
  await kernel.ok(`const path = require("node:path"), { EOL: eol, arch } = await import("node:os");
    class Quiet { static cache = new Map([[1, Math.sqrt(4)]]); static make = () => cuda.zeros("int8", 1) }
    class Loud { static { appendFileSync("effects", "y") } }`);
  expect(await report()).toMatch(/Loud \(cell \d+\): a class .* whose static members run code/);
  const carried = '[path.basename("a/b"), eol, typeof arch, Quiet.cache.get(1), read("effects", "utf8")]';
  expect(await kernel.json(carried)).toEqual(["b", "\n", "function", 2, "xy"]);
});

test("the use of a lost name says which cell made it", async () => {
  const { traceback } = (await kernel.run("onDevice.length")).error;
  expect(traceback).toContain("onDevice was lost when the runner was replaced. It came from cell 5.");
});

test("a definition that cannot be made again is listed with its error", async () => {
  await kernel.ok("const Mixin = (() => class {})(); class Child extends Mixin {}");
  expect(await report()).toMatch(/Child \(cell \d+\): ReferenceError: Mixin is not defined/);
});

test("the advice warns of a cell that would reset what was carried over, and strict checks stay", async () => {
  await kernel.ok("%recover\n%checks strict");
  await kernel.ok('const size = 4, results = [], weights = cuda.zeros("float32", size);');
  await kernel.ok("results.push(42)");
  expect(await report()).toMatch(
    /re-run cell (\d+)\.\nWarning: cell \1 also sets results, which was carried over\. To keep it, copy only the code that makes weights to a new cell, and run that instead\.$/,
  );
  expect([await kernel.json("results"), await report("%checks")]).toEqual([[42], "%checks is strict"]);

  await kernel.ok("cuda.setChecks(false)");
  expect(await report("%recover\n%checks")).toContain("%checks is off");
});

test.each([
  ["constants", ["const n: number = 1 << 4, x = make(n)"], "cell 1.", undefined],
  ["a constant that a later cell replaced", ["const m = 1, x = make(m)", "const m = 2"], "cell 1.", "m"],
  ["an assignment", ["let n = 0", "const x = make(); n = 0"], "cell 2.", "n"],
  ["a change in place", ["", "%%time\nconst x = make(); [1].forEach((i) => n.log.push(i))"], "cell 2.", "n"],
  ["locals", ["const x = make(); for (let n = 0; n < 2; n++); { let m; m = 1 }"], "cell 1.", undefined],
  ["a function that is not called", ["const x = make(); function f() { n = 0 }"], "cell 1.", undefined],
  ["a later cell that assigns", ["let x", "x.fill(0)", "x = make()"], "cells 1 and 3.", undefined],
  [
    "a later cell that adds to it",
    ["const list = []", "list.push(make())", "list.length"],
    "cells 1 and 2.",
    undefined,
  ],
])("the advice allows for %s", async (_kind, sources, cells, endangered) => {
  const history = sources.map((source, index) => ({ count: index + 1, source, status: "ok" }));
  const cellOf = (name) =>
    1 + sources.findIndex((source) => new RegExp(`(const|let|,) ${name}\\b`).test(source));
  const lost = [
    { name: "x", cell: cellOf("x"), why: "a DeviceArray" },
    { name: "list", cell: cellOf("list"), why: "it holds a DeviceArray" },
  ].filter(({ cell }) => cell > 0);
  const values = [
    { name: "n", cell: 1 },
    { name: "m", cell: 2 },
  ];
  expect(await adviceOn(lost, { values, definitions: [] }, history)).toEqual([
    `To make them again, re-run ${cells}`,
    ...(endangered ? [expect.stringContaining(`also sets ${endangered}, which was`)] : []),
  ]);
});
