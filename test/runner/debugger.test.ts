import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cellPath } from "../../kernel/support/cell-paths.ts";
import { Client } from "../support/client.ts";
import { DebugClient, useDebugger } from "../support/debugger.ts";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();
const debug = useDebugger(kernel);

/** Starts a cell with breakpoints, and waits until it has stopped. */
async function stopIn(code, ...lines) {
  await debug.breakAt(code, ...lines);
  const cell = kernel.start(code);
  return { cell, ...(await debug.stopped()) };
}

describe("the protocol", () => {
  // The numbers are those of ipykernel's murmur2_x86.
  test.each([
    ["", 3990065800],
    ["1 + 1", 2359671083],
    ["x = 12", 1670819179],
    ["π ≈ 3.14", 2899866886],
    ["done", 3992015586],
  ])("names the cell %j as JupyterLab does", (code, hash) => {
    expect(cellPath("/p/", code)).toBe(`/p/${hash}.ts`);
  });

  test("says that there is a debugger, and gives a cell's source by its path", async () => {
    expect(await kernel.ask("kernel_info_request")).toMatchObject({
      debugger: true,
      supported_features: ["debugger"],
    });
    const { tmpFilePrefix } = await debug.ask("debugInfo");
    const { sourcePath } = await debug.ask("dumpCell", { code: "1 + 1" });
    expect(sourcePath).toBe(cellPath(tmpFilePrefix, "1 + 1"));
    expect((await debug.ask("source", { source: { path: sourcePath } })).content).toBe("1 + 1");
  });

  test.each([
    ["toString", {}, 'no command "toString"'],
    ["dumpCell", { code: 1 }, '"code" must be a JSON string'],
    ["setBreakpoints", { source: { path: "a" }, breakpoints: [{ line: 0 }] }, "lines count from 1"],
    ["setBreakpoints", { source: { path: "a" }, breakpoints: [null] }, "must be a list"],
    ["source", { source: { path: import.meta.filename } }, "No cell or imported file"],
    ["next", {}, "Nothing is stopped"],
    ["variables", { variablesReference: -1 }, "from before"],
  ])("refuses a bad %s", async (command, args, message) => {
    expect(await debug.send(command, args)).toMatchObject({
      success: false,
      message: expect.stringContaining(message),
    });
  });

  test("tells a second front end what is stopped, and where the breakpoints are", async () => {
    const { cell, frames } = await stopIn("let reloaded = 1\nreloaded++", 2);
    const other = new DebugClient(await new Client().connect(kernel.connection));
    expect(await other.ask("debugInfo")).toMatchObject({
      isStarted: true,
      stoppedThreads: [1],
      breakpoints: [{ source: frames[0].source.path, breakpoints: [{ line: 2 }] }],
    });
    expect((await other.values("Globals")).reloaded).toBe("1");
    other.client.close();
    await debug.finish(cell);
    expect((await debug.ask("debugInfo")).stoppedThreads).toEqual([]);
  });
});

describe("breakpoints in TypeScript", () => {
  test("stop before their line, whatever the compiler made of it", async () => {
    const code = [
      "interface Point { x: number }",
      "function twice(n: number): number { return 2 * n }",
      "// A breakpoint here goes to the next line.",
      "const point: Point = { x: 1 };",
      "class Box { size = 1 }",
      "{",
      "  using held = { [Symbol.dispose]() {} };",
      "  point.x = twice(point.x);",
      "}",
      "point.x + 1",
    ].join("\n");
    const { cell, where, reason } = await stopIn(code, 2, 3, 8, 10);
    expect([reason, where]).toEqual(["breakpoint", "(top level):4"]);
    expect(await debug.walk("continue")).toEqual(["(top level):8"]);
    expect(Object.keys(await debug.values("Locals"))).toEqual(["held"]);
    expect(await debug.walk("continue", "continue")).toEqual(["twice:2 < (top level):8", "(top level):10"]);
    expect((await debug.finish(cell)).result).toBe("3");
  });

  test("stop in an earlier cell's function, when their condition holds, until they are removed", async () => {
    const earlier = "function square(n) {\n  return n * n\n}";
    await kernel.ok(earlier);
    const { path } = await debug.breakAt(earlier, { line: 2, condition: "n % 3 === 0" });
    const cell = kernel.start("let sum = 0\nfor (let i = 1; i < 10; i++) sum += square(i)\nsum");
    expect((await debug.stopped()).frames[0].source.path).toBe(path);
    expect(await debug.values("Locals")).toEqual({ n: "3" });
    await debug.walk("continue");
    expect([await debug.evaluate("n"), await debug.evaluate("i + sum", 2)]).toEqual(["6", "61"]);
    await debug.breakAt(earlier);
    expect((await debug.finish(cell)).result).toBe("285");
  });

  test("stop in an imported file, which is listed as a module", async () => {
    writeFileSync(
      join(kernel.folder, "my half.ts"),
      "type N = number;\nexport function half(n: N) {\n  return n / 2;\n}",
    );
    await kernel.ok('import { half } from "./my half.ts"');
    const [{ name, path }] = (await debug.ask("modules")).modules;
    expect(name).toBe("my half.ts");
    expect((await debug.ask("source", { source: { path } })).content).toContain("type N");
    await debug.ask("setBreakpoints", { source: { path }, breakpoints: [{ line: 3 }] });
    const cell = kernel.start("half(3)");
    expect((await debug.stopped()).where).toBe("half:3 < (top level):1");
    await debug.finish(cell);
  });

  test("a debugger statement stops only while a debugger is attached, and detaching lets the cell go on", async () => {
    const code = 'console.log("before")\ndebugger\nconsole.log("after")';
    const { cell, where } = await stopIn(code);
    await cell.until(() => cell.stdout === "before\n");
    expect(where).toBe("(top level):2");
    await debug.ask("disconnect");
    expect((await cell.done).stdout).toBe("before\nafter\n");
    expect((await kernel.ok(code)).stdout).toBe("before\nafter\n");
  });

  test("JupyterLab's Terminate, which detaches and attaches at once, lets the cell go on", async () => {
    const { cell } = await stopIn("debugger");
    await Promise.all([debug.ask("disconnect"), debug.ask("attach")]);
    expect((await cell.done).reply.status).toBe("ok");
  });

  test("a cell that spins can be paused, and given a breakpoint", async () => {
    const code = 'let spins = true, turns = 0\nconsole.log("in")\nwhile (spins) {\n  turns++\n}';
    const cell = kernel.start(code);
    await cell.until(() => cell.stdout);
    expect((await debug.ask("inspectVariables")).variables).toBeInstanceOf(Array);
    await debug.ask("pause", { threadId: 1 });
    expect(await debug.stopped()).toMatchObject({ reason: "pause", where: expect.stringMatching(/:[34]$/) });
    await debug.ask("continue");
    await debug.breakAt(code, 4);
    expect(await debug.stopped()).toMatchObject({ reason: "breakpoint", where: "(top level):4" });
    await debug.breakAt(code);
    await debug.evaluate("spins = false");
    await debug.finish(cell);
  });
});

describe("steps in TypeScript", () => {
  const code = [
    "async function slowly(n: number) {",
    "  await new Promise((resolve) => setTimeout(resolve));",
    "  return fall(n);",
    "}",
    "function fall(n: number): number {",
    "  if (n === 0) return 0;",
    "  const rest = fall(n - 1);",
    "  return n + rest;",
    "}",
    "console.log(1);",
    "const fallen = await slowly(2);",
    "fallen;",
  ].join("\n");

  test("go over calls and awaits, and end with the cell", async () => {
    const { cell } = await stopIn(code, 10);
    expect(await debug.walk("next", "next")).toEqual(["(top level):11", "(top level):12"]);
    expect((await debug.finish(cell, "next")).result).toBe("3");
    await kernel.ok("fall(1)");
  });

  test("go into the user's functions alone, over recursion, and out to whoever awaits", async () => {
    const { cell } = await stopIn(code, 10);
    expect(await debug.walk("stepIn", "stepIn", "next", "stepIn", "next", "next")).toEqual([
      "(top level):11",
      "slowly:2 < (top level):11",
      "slowly:3",
      "fall:6 < slowly:3",
      "fall:7 < slowly:3",
      "fall:8 < slowly:3",
    ]);
    expect(await debug.values("Locals")).toEqual({ n: "2", rest: "1" });
    expect(await debug.walk("stepOut")).toEqual(["(top level):12"]);
    await debug.finish(cell);
  });

  test("follow a loop round, and a throw to its catch", async () => {
    const { cell } = await stopIn(
      "function fail() {\n  throw 1\n}\nfor (let i of [0, 1]) {\n  try {\n    fail()\n  } catch {\n    i += 0\n  }\n}",
      2,
    );
    const top = (line) => `(top level):${line}`;
    expect(await debug.walk("next", "next", "next")).toEqual([top(8), top(4), top(6)]);
    await debug.ask("disconnect");
    await cell.done;
  });
});

describe("variables", () => {
  test("come by scope, can be expanded, changed and copied, and run no getter", async () => {
    const { cell } = await stopIn(
      `const make = (step) => function count(performance) {
        const it = { list: [1, { deep: 2n }], map: new Map([["a", 1]]), get lazy() { throw 1 } };
        debugger;
        return performance + step;
      }
      make(10)(1)`,
    );
    expect((await debug.scopes()).map(({ name }) => name)).toEqual(["Locals", "Closure", "Globals"]);
    expect(await debug.values("Closure")).toEqual({ step: "10" });
    expect((await debug.values("Locals", "it")).lazy).toBe("(getter)");
    expect(await debug.values("Locals", "it", "list", "[1]")).toEqual({ deep: "2n" });
    expect(await debug.values("Locals", "it", "map")).toEqual({ "[0]": "[ 'a', 1 ]" });
    expect(await debug.evaluate("missing")).toBe("ReferenceError: missing is not defined");
    await debug.evaluate("performance = 5");
    expect((await debug.values("Locals")).performance).toBe("5");
    await debug.ask("copyToGlobals", { srcVariableName: "it", dstVariableName: "kept", srcFrameId: 1 });
    const overNode = { srcVariableName: "it", dstVariableName: "process", srcFrameId: 1 };
    await expect(debug.ask("copyToGlobals", overNode)).rejects.toThrow("one of Node's globals");
    expect((await debug.finish(cell)).result).toBe("15");
    expect(await kernel.value("kept.list[0]")).toBe("1");
  });

  test("keep their typed names where one hides another", async () => {
    const { cell } = await stopIn(
      "const n: number = 1\nfunction f(n: number) {\n  for (const n of [7, 8])\n    console.log(n)\n  return n\n}\nf(2)",
      { line: 4, condition: "n === 8" },
    );
    expect(await debug.values("Locals")).toEqual({ n: "8" });
    expect([await debug.evaluate("n"), await debug.evaluate("n", 2)]).toEqual(["8", "1"]);
    await debug.walk("next", "next");
    await debug.evaluate("n += 40");
    expect((await debug.finish(cell)).result).toBe("42");
  });

  test("the notebook's show between cells, long lists in ranges or pages", async () => {
    await kernel.ok("const long = Float64Array.from({ length: 25_000 }, (_, i) => i), crypto = 'mine'");
    const { variables } = await debug.ask("inspectVariables");
    const names = variables.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["long", "crypto"]));
    expect(names.filter((name) => /^(cuda|display|prompt|require|process)$|\$/.test(name))).toEqual([]);
    const last = await debug.valuesBelow(variables, "long", "[20000 … 24999]", "[24900 … 24999]");
    expect([Object.keys(last).length, last["[24999]"]]).toEqual([100, "24999"]);
    const page = {
      variablesReference: variables[names.indexOf("long")].variablesReference,
      filter: "indexed",
      start: 24_998,
      count: 5,
    };
    expect((await debug.ask("variables", page)).variables.map(({ value }) => value)).toEqual([
      "24998",
      "24999",
    ]);
    expect((await debug.ask("richInspectVariables", { variableName: "crypto" })).data).toEqual({
      "text/plain": "'mine'",
    });
  });

  test("arrays show their dtype, shape and values, and being looked at does not keep them alive", async () => {
    await kernel.ok(`
      let grid = cuda.toDevice([[1, 2, 3], [4, 5, 0.1]], { dtype: "float32" }), gone = cuda.zeros("int32", 4)
      const host = cuda.pinned("int64", 20), pitched = cuda.empty("uint8", [3, 3], { pitched: true })
      gone.dispose(); host.data[1] = 7n; pitched.copyFrom([1, 2, 3, 4, 5, 6, 7, 8, 9]); undefined`);
    const { variables } = await debug.ask("inspectVariables");
    expect(await debug.valuesBelow(variables)).toMatchObject({
      grid: "float32[2, 3] 1, 2, 3, 4, 5, 0.1",
      gone: "int32[4] (released)",
      host: expect.stringMatching(/^int64\[20\] -?\d+, 7, .*…$/),
      pitched: "uint8[3, 3] 1, 2, 3, 4, 5, 6, 7, 8, …",
    });
    expect(await debug.valuesBelow(variables, "grid", "[1]")).toEqual({
      "[0]": "4",
      "[1]": "5",
      "[2]": "0.1",
    });
    const { cell } = await stopIn("debugger\ngrid = undefined");
    await debug.evaluate("grid");
    await debug.finish(cell);
    expect(await kernel.json("cuda.resources().map(({ name }) => name)")).not.toContain("grid");
  });

  test("a look leaves a fault pending, and does not wait for a kernel that never ends", async () => {
    await kernel.ok(`%%cuda
      __global__ void overrun(int* a) { a[threadIdx.x] = 9; }
      __global__ void forever(volatile int* a) { while (a[0] >= 0); }`);
    const { cell } = await stopIn(
      'const a = cuda.zeros("int32", 2)\noverrun.launch({ grid: 1, block: 3 }, a)\ndebugger',
    );
    expect((await debug.values("Globals")).a).toBe("int32[2] 9, 9");
    expect((await debug.finish(cell)).error.ename).toBe("KernelFault");

    const stuck = await stopIn("forever.launch({ grid: 1, block: 1 }, a)\ndebugger");
    expect((await debug.values("Globals")).a).toBe("int32[2] (the device is still at work)");
    await kernel.interrupt();
    expect((await stuck.cell.done).error.ename).toBe("Interrupted");
  });
});

describe("while TypeScript is stopped", () => {
  test.each(["1", "for (;;);"])(
    "an interrupt ends the cell before its line, after evaluating %s",
    async (expression) => {
      const { cell } = await stopIn(
        'let reached = 0\nusing kept = cuda.zeros("int32", 1)\nawait 0\nreached = 1',
        4,
      );
      const resumed = debug.events("continued").length;
      const evaluation = debug.send("evaluate", {
        expression: `console.log("in"); ${expression}`,
        frameId: 1,
      });
      await cell.until(() => cell.stdout);
      await kernel.interrupt();
      await evaluation;
      expect((await cell.done).error.ename).toBe("Interrupted");
      expect(debug.events("continued").length).toBe(resumed + 1);
      expect(await kernel.json("[reached, kept.disposed]")).toEqual([0, true]);
    },
  );

  test("the runner may die, and the next one has the breakpoints", async () => {
    const code = "const again = 1\nagain";
    const { cell } = await stopIn(code, 2);
    expect(
      (await debug.send("evaluate", { expression: "process.kill(process.pid, 'SIGKILL')" })).success,
    ).toBe(false);
    expect((await cell.done).reply.status).toBe("error");
    expect((await debug.ask("debugInfo")).stoppedThreads).toEqual([]);
    const second = kernel.start(code);
    expect((await debug.stopped()).where).toBe("(top level):2");
    await debug.finish(second);
  });
});
