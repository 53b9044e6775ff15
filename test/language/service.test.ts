import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { Scope } from "../../kernel/language/service/scope.ts";
import { LanguageService } from "../../kernel/language/service.ts";
import { startKernel } from "../support/kernel.ts";

const folder = fs.mkdtempSync(join(tmpdir(), "warpbook-test-"));
const magics = [
  { name: "%%cuda", usage: "[--module NAME]", help: "Compiles CUDA C++." },
  { name: "%device", usage: "[auto | sim | sim:PROFILE]", help: "Chooses the device." },
];
const service = new LanguageService({ folder, magics });

/** `|` marks the cursor, which is otherwise at the end. */
const at = (code) => [code.replace("|", ""), code.includes("|") ? code.indexOf("|") : code.length];

/** The cell as it would be after each match was chosen. */
async function completed(marked) {
  const [code, cursor] = at(marked);
  const { matches, start, end } = await service.complete(code, cursor);
  return matches.map(({ text }) => code.slice(0, start) + text + code.slice(end));
}

const help = async (code) => (await service.inspect(...at(code)))?.["text/plain"];
const warnings = async (code) => (await service.record(code)).join("\n");

beforeAll(async () => {
  await service.record(`
    import { existsSync as exists } from "node:fs";
    interface Point { x: number; y?: number }
    type Side = "left" | "right";
    /** Adds to a point. */
    function shift(point: Point, by = 2) { return point.x + by }
    let counter = 0;
    const { title, sizes: [width] } = { title: "t", sizes: [1] };
    const buffer = cuda.zeros("float32", 4);`);
  service.declare([{ name: "scale", type: "{ launch(n: number): void }", doc: "Scales /* all */ of x." }]);
});

afterAll(() => {
  service.close();
  fs.rmSync(folder, { recursive: true });
});

describe("completion in an empty folder", () => {
  test.each([
    ["cuda.memoryM", "cuda.memoryMap"],
    ["cuda.memorym", "cuda.memoryMap"],
    ["buffer.toH", "buffer.toHost"],
    ['cuda.zeros("bfl|")', 'cuda.zeros("bfloat16")'],
    ["display.mark", "display.markdown"],
    ["coun| + 1", "counter + 1"],
    ["width.toFi", "width.toFixed"],
    ["shift({ x: 1, | })", "shift({ x: 1, y })"],
    ["let side: Sid", "let side: Side"],
    ["scale.la", "scale.launch"],
    ["function f() {\n  title.toUpp", "function f() {\n  title.toUpperCase"],
    ["const title = [1]; title.fil|(", "const title = [1]; title.fill("],
    ['import {} from "node:wor|"', 'import {} from "node:worker_threads"'],
    ['import { toDev| } from "warpbook"', 'import { toDevice } from "warpbook"'],
    ["\r\n%%time\r\n'😀'; Math.fl|\r\n", "\r\n%%time\r\n'😀'; Math.floor\r\n"],
    ["%dev", "%device"],
    ["%%", "%%cuda"],
    ["%device a", "%device auto"],
    ["%device sim:w", "%device sim:wsl2"],
    ["%%cuda --m|\n", "%%cuda --module\n"],
    ["%%cuda\nint i = threadI", "%%cuda\nint i = threadIdx"],
  ])("%j", async (code, expected) => {
    expect((await completed(code))[0]).toBe(expected);
  });

  test("matches say what they are", async () => {
    expect((await service.complete("cuda.toD", 8)).matches).toEqual([{ text: "toDevice", type: "function" }]);
  });
});

describe("help", () => {
  test.each([
    ["shift", "shift(point: Point, by?: number): number\n\nAdds to a point."],
    ["shift({ x: 1 }, ", "Adds to a point."],
    ["shift(Math.abs(1), |)", "Adds to a point."],
    ["shift(wid|th)", "width: number"],
    ["let s: Side", 'type Side = "left" | "right"'],
    ["exists(", "exists(path: PathLike): boolean"],
    ["buffer", 'DeviceArray<"float32">'],
    ["cuda.scope(", "releases what it made"],
    ["display", "Shows a value"],
    ["scale", "Scales"],
    ["%%cu|da\n", "Compiles CUDA C++."],
  ])("%j", async (code, expected) => {
    expect(await help(code)).toContain(expected);
  });

  test.each(["unheardOf", "1 + ", "", "%nothing"])("there is none for %j", async (code) => {
    expect(await help(code)).toBeUndefined();
  });
});

describe("type warnings", () => {
  test("one names its line in the cell", async () => {
    expect(await service.record("%%time\r\n'😀'\r\n  counter = 'one'")).toEqual([
      "Type warning: Type 'string' is not assignable to type 'number'.",
      "  line 3 │ counter = 'one'",
    ]);
  });

  test.each([
    ["shift({ x: '1' })", "'string' is not assignable"],
    ["title = 'u'", "it is a constant"],
    ["function f(n: int) {}", "one type for them all: number"],
    ["let p: Pont", "Cannot find name 'Pont'"],
    ["cuda.zeros('float', 1)", '"float"'],
    ["scale.launch()", "Expected 1 arguments"],
    ["cuda.nothingSuch", "does not exist on type 'cuda'"],
    ["const early: string = 1\n{ early, b: 2 }", "'number' is not assignable"],
  ])("%j gets one", async (code, expected) => {
    expect(await warnings(code)).toContain(expected);
  });

  test.each([
    "counter++; await 1; using held = cuda.zeros('uint8', 1)",
    "const counter = counter + 1",
    "const untyped = (a, b) => a + b, list = []; list.push(1); [{ a: 1 }].find(() => true).a",
    "const bag = {}; bag.a = 1; globalThis.shared = 2; shared; () => definedLater()",
    "for (const dtype of ['int32', 'uint8']) cuda.zeros(dtype, 1); const flags = ['mapHost']; cuda.createContext({ flags })",
    "const args = [1]; scale.launch(...args)",
    "const add = (a, b) => a + b, label = 'at: (1, 2)'; (0, add)(1, 2); // shape = (4, 4)",
    "const mode = 'fast'; mode === 'slow'",
    "try {} catch (error) { error.message }",
    "import notInstalled from 'not-installed'; require('node:os'); import.meta.dirname; prompt('?')",
    "import * as cuda from 'warpbook'; let typed: cuda.DeviceArray<'float32'> = buffer; export const name = 1",
    "{ width, more: { a: 1 }, f() {} }",
    "%%expect TypeError\nshift('wrong')",
    "%%cuda\nint a = 1;",
  ])("%j gets none", async (code) => {
    expect(await warnings(code)).toBe("");
  });

  test("a Python tuple, which JavaScript takes for its last item, gets one", async () => {
    expect(await warnings('cuda.zeros("float32", (4, 4))')).toMatch(
      /^Type warning: .*\(4, 4\) is just 4. Write \[4, 4\].\n.*$/,
    );
  });

  test("a redeclared name has its new type, and what was made from the old one keeps its own", async () => {
    for (const code of ["const first = 1", "const second = [first]", "const first = 'text'"])
      await service.record(code);
    expect(await warnings("first.trim(); second[0].toFixed()")).toBe("");
    expect(await warnings("first.toFixed()")).toContain("does not exist");
  });

  test("a local file is read again after an edit", async () => {
    const code = "import { made } from './made.ts'; made.later";
    fs.writeFileSync(join(folder, "made.ts"), "export const made = { first: 1 }");
    expect(await warnings(code)).toContain("'later' does not exist");
    fs.writeFileSync(join(folder, "made.ts"), "export const made = { later: 1 }");
    expect(await warnings(code)).toBe("");
  });
});

test("a %%cuda kernel's parameters reach completion, help and warnings", async () => {
  const kernel = await startKernel();
  const ask = (type, code) => kernel.ask(type, { code, cursor_pos: code.length });
  await kernel.ok("%%cuda\n__global__ void scale(int count, const float* values) {}");
  expect((await ask("complete_request", "scale.lau")).matches).toEqual(["launch"]);
  expect((await ask("inspect_request", "scale")).data["text/plain"]).toContain("const float* values");
  for (const code of ["scale.with", "scale.with("])
    expect((await ask("inspect_request", code)).data["text/plain"]).toMatch(/^with\(.*macros/s);
  expect((await ask("inspect_request", "scale.launch(")).data["text/plain"]).toMatch(
    /count: number, values: .*float32/,
  );

  const cell = kernel.start("const later = () => scale.launch({ threads: 1 }, 1, cuda.zeros('int32', 1))");
  await vi.waitFor(() => expect(String(cell.asides("warning"))).toContain('"int32"'), { timeout: 60_000 });
});

test("the death of TypeScript's process loses no types", async () => {
  const children = () =>
    fs.readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").match(/\d+/g) ?? [];
  const own = children().find((pid) => fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(folder));
  process.kill(Number(own), "SIGKILL");
  await vi.waitFor(() => expect(children()).not.toContain(own), { timeout: 30_000 });
  expect(await completed("buffer.toH")).toEqual(["buffer.toHost"]);
});

test("a view holds only what its cell depends on, and superseded cells are forgotten", () => {
  const scope = new Scope();
  scope.add("const kept = 1", new Map([["kept", "fixed"]]), []);
  for (let run = 0; run < 3_000; run++) {
    const [name, other] = run % 2 === 0 ? ["a", "b"] : ["b", "a"];
    scope.add(`const ${name} = ${other}`, new Map([[name, "fixed"]]), [other]);
  }
  expect(scope.view("kept", ["kept"], Infinity).files).toHaveLength(2);
  expect(scope.view("a", ["a"], 64).files).toHaveLength(65);
  expect(scope.view("a", ["a"], Infinity).files.length).toBeLessThan(1_100);
});
