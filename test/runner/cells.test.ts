import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();
const SLEEP = "new Promise((wake) => setTimeout(wake, 5))";
const LIBC = `require(${JSON.stringify(join(packageRoot, "node_modules/koffi"))}).load("libc.so.6")`;

function writeFiles(files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(kernel.folder, name)), { recursive: true });
    writeFileSync(join(kernel.folder, name), text);
  }
}

describe("cells", () => {
  test("anything can be redeclared, and closures see the new value", async () => {
    await kernel.ok("const rate = 1; const read = () => rate; class Shape {}; enum Side { Left }");
    await kernel.ok("let rate: number = await Promise.resolve(2); function Shape() {}; const Side = 3");
    expect(await kernel.json("[read(), Side]")).toEqual([2, 3]);
  });

  test("bindings made before a throw are kept", async () => {
    await kernel.run("const early = 1; throw new Error(); const late = 2");
    expect(await kernel.json("[early, typeof late]")).toEqual([1, "undefined"]);
  });

  test("top-level using ends with the cell, also one that throws", async () => {
    const cell = await kernel.run(
      "using held = { [Symbol.dispose]() { console.log('disposed') } }; throw new RangeError()",
    );
    expect([cell.stdout, cell.error.ename]).toEqual(["disposed\n", "RangeError"]);
  });

  test.each([
    ["{ a: 1 }", "{ a: 1 }"],
    ["undefined", undefined],
    ["null", "null"],
    ["new Promise(() => {})", "Promise { <pending> }"],
    ["new Proxy({}, { get: () => () => 1 })", "{}"],
    ["let total = 0; for await (const n of [Promise.resolve(1), 2]) total += n; total", "3"],
    [
      "const order = []; Promise.resolve().then(() => order.push(1)).then(() => order.push(3)); await null; order.push(2); order",
      "[ 1, 2, 3 ]",
    ],
    ["await require('node:util').promisify(setTimeout)(1, 'woken')", "'woken'"],
  ])("%s gives %s", async (code, result) => {
    expect(await kernel.value(code)).toBe(result);
  });

  test("a cell that replaces Node's globals does not break the kernel", async () => {
    await kernel.ok("const JSON = 1, process = 2, Promise = 3, setImmediate = 4, Buffer = 5, Map = 6");
    expect(
      await kernel.value("await 0; display(1); JSON + process + Promise + setImmediate + Buffer + Map"),
    ).toBe("21");
    await kernel.ok("const { JSON, process, Promise, setImmediate, Buffer, Map } = globalThis");
  });
});

describe("imports", () => {
  test("packages come from the notebook's folder, ESM and CommonJS alike", async () => {
    writeFiles({
      "node_modules/modern/package.json": '{ "type": "module", "exports": { "import": "./main.js" } }',
      "node_modules/modern/main.js": "export const kind = await 'esm'; export default 1;",
      "node_modules/classic/index.js": "const api = () => 2; api['ki' + 'nd'] = 'cjs'; module.exports = api;",
      "settings.json": '{ "size": 3 }',
    });
    await kernel.ok(`import one, { kind as first } from "modern"; import two, { kind as second } from "classic";
      import { basename } from "node:path"; import settings from "./settings.json"; import * as own from "warpbook";`);
    expect(await kernel.json("[one, first, two(), second, basename('/a/b'), settings.size]")).toEqual([
      1,
      "esm",
      2,
      "cjs",
      "b",
      3,
    ]);
    expect(await kernel.json("[require('classic') === two, own === cuda]")).toEqual([true, true]);
  });

  test("TypeScript files share their state, and are read again when edited", async () => {
    writeFiles({
      "lib/count.ts":
        "\uFEFFexport interface Tally { n: number }\r\nexport const tally: Tally = { n: await 0 };",
      "lib/bump.ts":
        "import { tally, Tally } from './count.js';\nexport const bump = (): Tally => (tally.n++, tally);",
    });
    await kernel.ok('import { bump } from "./lib/bump"; import { tally } from "./lib/count.ts"; bump()');
    expect(await kernel.value("tally.n")).toBe("1");
    writeFiles({ "lib/count.ts": "export const tally = { n: 100 };" });
    expect(await kernel.value('import { bump } from "./lib/bump"; bump().n')).toBe("101");
  });

  test("a TypeScript file's errors have its lines, and it can be mended", async () => {
    writeFiles({ "broken.ts": "type A = 1;\nlet x = ;" });
    expect((await kernel.run('import "./broken.ts"')).error.traceback).toContain(
      "broken.ts, line 2 │ let x = ;",
    );
    writeFiles({ "broken.ts": "type A = 1;\n\nthrow new Error('at load');" });
    expect((await kernel.run('import "./broken.ts"')).error.traceback).toContain(
      "broken.ts, line 3 │ throw new",
    );
    writeFiles({ "broken.ts": "export default 'mended'" });
    expect(await kernel.value('import text from "./broken.ts"; text')).toBe("'mended'");
  });

  test("what is missing is named", async () => {
    expect((await kernel.run('import "absent"')).error.evalue).toMatch(
      /Cannot find package 'absent'.*npm install absent/s,
    );
    expect((await kernel.run('import "./absent.ts"')).error.evalue).toContain(
      join(kernel.folder, "absent.ts"),
    );
    expect((await kernel.run('import { jion } from "node:path"')).error.evalue).toContain(
      'no export named "jion"',
    );
  });
});

describe("errors", () => {
  test("a traceback has each frame's cell, line and source, and no other frames", async () => {
    const first = await kernel.ok(
      `interface Gone {}\r\n\r\nasync function fail(n: number) {\r\n  await ${SLEEP};\r\n  [n].map(() => new URL("?"));\r\n}`,
    );
    const count = first.reply.execution_count;
    expect((await kernel.run("\ntype T = 1;\nawait fail(1);")).error.traceback.split("\n")).toEqual([
      "TypeError: Invalid URL",
      `  at cell ${count}, line 5 │ [n].map(() => new URL("?"));`,
      `  at fail, cell ${count}, line 5 │ [n].map(() => new URL("?"));`,
      `  at cell ${count + 1}, line 3 │ await fail(1);`,
    ]);
  });

  test("error.stack speaks of cells too", async () => {
    const cell = await kernel.ok("type T = 1;\nconsole.log(new Error('shown').stack)");
    expect(cell.stdout).toBe(`Error: shown\n    at cell ${cell.reply.execution_count}:2:13\n`);
  });

  test.each([
    ["throw { code: 7 }", "Uncaught", "{ code: 7 }"],
    ["throw undefined", "Uncaught", "undefined"],
    ["class Mine extends Error {}; throw new Mine('own')", "Mine", "own"],
    [
      "const loop = new Error('a'); loop.cause = new TypeError('b', { cause: loop }); throw loop",
      "Error",
      "Caused by TypeError: b",
    ],
    ["await Promise.any([Promise.reject(new RangeError('c'))])", "AggregateError", "Including RangeError: c"],
    [
      "throw Object.defineProperty(new Error(), 'message', { get() { throw 1 } })",
      "Uncaught",
      "throws when it is read",
    ],
    ["function deep() { deep() }; deep()", "RangeError", "more times"],
    ["\nlet x = ;", "SyntaxError", "line 2 │ let x = ;"],
  ])("%s is reported as %s", async (code, ename, text) => {
    expect((await kernel.run(code)).error).toMatchObject({ ename, traceback: expect.stringContaining(text) });
  });

  test("an unhandled rejection and an error in a timer are shown, and fail no cell", async () => {
    const cell = await kernel.ok(
      "setTimeout(() => { throw new Error('in a timer') }, 30); void Promise.reject(new Error('dropped'))",
    );
    expect(cell.stderr).toContain("Unhandled rejection: Error: dropped");
    await cell.until(({ stderr }) => stderr.includes("Error: in a timer\n  at cell"));
  });
});

describe("output", () => {
  test("console, process.stdout, C, child processes and displays keep their order", async () => {
    const cell = await kernel.ok(`const puts = ${LIBC}.func("int puts(const char*)");
      for (let round = 0; round < 20; round++) {
        console.log("console"); puts("C"); console.error("error"); process.stdout.write("stdout\\n");
        require("node:child_process").execSync("echo child", { stdio: "inherit" }); display("display\\n");
      }`);
    const texts = cell.messages
      .filter(({ content }) => !content.metadata?.warpbook)
      .map(({ content }) => content.text ?? content.data?.["text/plain"] ?? "");
    expect(texts.join("")).toBe("console\nC\nerror\nstdout\nchild\ndisplay\n".repeat(20));
    expect(cell.stderr).toBe("error\n".repeat(20));
  });

  test("a child process can open the streams by name", async () => {
    const command = "echo out > /dev/stdout; echo err > /dev/stderr";
    const cell = await kernel.ok(
      `require("node:child_process").execSync("${command}", { stdio: "inherit" })`,
    );
    expect([cell.stdout, cell.stderr]).toEqual(["out\n", "err\n"]);
  });

  test("C's printf loses nothing after a worker and a Node child have touched the pipe", async () => {
    await kernel.ok(`const { Worker } = require("node:worker_threads");
      await new Promise((done) => new Worker("console.log(1)", { eval: true }).on("exit", done));
      require("node:child_process").spawnSync(process.execPath, ["-e", "console.log(1); process.kill(process.pid, 9)"], { stdio: "inherit" })`);
    const cell = await kernel.ok(`void ${LIBC}.func("int puts(const char*)")("x".repeat(3e6))`);
    expect(cell.stdout.length).toBe(3e6 + 1);
  });

  test("100,000 lines all arrive before idle, in few messages", async () => {
    const cell = await kernel.ok("for (let line = 0; line < 100_000; line++) console.log(line)");
    expect(cell.stdout === Array.from({ length: 100_000 }, (_, line) => `${line}\n`).join("")).toBe(true);
    expect([cell.types.at(-1), cell.messages.length < 2_000]).toEqual(["idle", true]);
  });

  test("past the cap it is cut with a notice, and the supervisor does not grow", async () => {
    const peakKiB = () =>
      Number(/Vm(?:HWM|RSS):\s*(\d+)/.exec(readFileSync(`/proc/${kernel.process.pid}/status`, "utf8"))[1]);
    const before = peakKiB();
    const cell = await kernel.ok(
      "const row = 'x'.repeat(2 ** 20); for (let i = 0; i < 600; i++) console.log(row); 'end'",
    );
    expect(cell.stdout.length).toBeLessThanOrEqual(16 * 2 ** 20);
    expect([cell.stderr, cell.result]).toEqual([expect.stringContaining("at most 16 MiB of text"), "'end'"]);
    expect(peakKiB() - before).toBeLessThan(300 * 1024);
    expect((await kernel.ok("console.log('again')")).stdout).toBe("again\n");
  });

  test("huge values are abridged", async () => {
    expect(await kernel.value("new Float32Array(1e7)")).toContain("9999900 more items");
    const wide = await kernel.value(
      "Object.fromEntries(Array.from({ length: 3e4 }, (_, key) => [key, key]))",
    );
    expect([wide.length < 101_000, wide]).toEqual([true, expect.stringMatching(/more characters$/)]);
  });

  test("a stream that was piped to, or ended, still works", async () => {
    const cell = await kernel.ok(`const { Readable, promises } = require("node:stream");
      await promises.pipeline(Readable.from(["a", "b"]), process.stdout); process.stdout.end("c"); console.log("d")`);
    expect([cell.stdout, cell.stderr]).toEqual(["abcd\n", ""]);
  });
});

describe("display", () => {
  const PIXEL =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

  test("each kind has its media type and a text form, and the handle is no result", async () => {
    const cell = await kernel.ok(
      `display([1]); display.html("<b>"); display.markdown("*a*"); display.png(Buffer.from("${PIXEL}", "base64"))`,
    );
    expect(cell.displays).toEqual([
      { "text/plain": "[ 1 ]" },
      { "text/html": "<b>", "text/plain": "<b>" },
      { "text/markdown": "*a*", "text/plain": "*a*" },
      { "image/png": PIXEL, "text/plain": "PNG image, 1 × 1" },
    ]);
    expect(cell.result).toBeUndefined();
  });

  test("a later cell can update a display", async () => {
    const [{ transient }] = (await kernel.ok("const shown = display.html('old')")).contents("display_data");
    const updates = (await kernel.ok("shown.update('new')")).contents("update_display_data");
    expect(updates).toMatchObject([{ transient, data: { "text/html": "new" } }]);
  });

  test("a value can choose its display", async () => {
    const cell = await kernel.ok("({ [Symbol.for('Jupyter.display')]: () => ({ 'text/latex': '$x$' }) })");
    expect(Object.keys(cell.contents("execute_result")[0].data)).toEqual(["text/latex", "text/plain"]);
  });

  test("a progress bar sends few updates, and ends where it was left", async () => {
    const cell = await kernel.ok(
      "const bar = display.progress(2e5); for (let i = 1; i <= 1e5; i++) bar.update(i, 'half')",
    );
    const updates = cell.contents("update_display_data");
    expect(updates.length).toBeLessThan(1000);
    expect(updates.at(-1).data["text/plain"]).toMatch(/50% · 100,000 \/ 200,000 half$/);
  });

  test("a progress bar shows its last change while the cell waits", async () => {
    const cell = kernel.start(
      "const late = display.progress(9); late.update(1); late.update(5); await new Promise(() => {})",
    );
    await cell.until(() => JSON.stringify(cell.contents("update_display_data")).includes("5 / 9"));
    await kernel.interrupt();
    expect((await cell.done).error.ename).toBe("Interrupted");
  });

  test("clearing keeps its place among the output", async () => {
    const cell = await kernel.ok("console.log(1); display.clear({ wait: true }); console.log(2)");
    expect([cell.types.slice(2, -1), cell.contents("clear_output")]).toEqual([
      ["stream", "clear_output", "stream"],
      [{ wait: true }],
    ]);
  });

  test.each([
    "display.html(1)",
    "display.png('a.png')",
    "display.png(new Uint8Array(99))",
    "display.progress(NaN)",
  ])("%s is refused by name", async (code) => {
    expect((await kernel.run(code)).error.evalue).toContain(code.split("(")[0]);
  });
});

describe("habits from elsewhere", () => {
  test.each([
    ["__global__ void k(float* x) {}", "needs %%cuda"],
    ["add<<<1, 32>>>(a, b)", "kernel.launch("],
    ["!nvidia-smi", "begins with %%bash"],
    ["import numpy as np", "not Python"],
  ])("%s fails with a hint", async (code, hint) => {
    expect((await kernel.run(code)).error.traceback).toContain(hint);
  });

  test("CUDA in a template is no reason for a hint", async () => {
    const { error } = await kernel.run("absent(`\n__global__ void k() {}`)");
    expect(error.traceback).not.toContain("%%cuda");
  });

  test("exit ends a console, and is an unknown name in a notebook", async () => {
    const { reply } = await kernel.ok("exit", { allow_stdin: true });
    expect(reply.payload).toEqual([{ source: "ask_exit", keepkernel: false }]);
    expect((await kernel.run("exit", { allow_stdin: true, cellId: "a" })).error.ename).toBe("ReferenceError");
  });

  test("require gives the notebook's own Warpbook", async () => {
    expect(await kernel.value('require("warpbook") === cuda')).toBe("true");
  });
});
