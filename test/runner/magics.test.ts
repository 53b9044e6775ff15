import { describe, expect, test } from "vitest";
import { startKernel, useKernel } from "../support/kernel.ts";

const kernel = useKernel();
const SHIFT = "%%cuda\n__global__ void shift(float* x) { x[threadIdx.x + 1] = 1; }";
const HELD = "cuda.resources().filter(({ kind }) => kind === 'device').map(({ name, cell }) => [name, cell])";

describe("the table", () => {
  test("an unknown magic lists the known ones, and nothing of its cell runs", async () => {
    const cell = await kernel.run("console.log('ran')\n%time");
    expect([cell.error.ename, cell.stdout]).toEqual(["UsageError", ""]);
    expect(cell.error.evalue).toMatch(/Did you mean %%time\? The magics are .*%%cuda.*%recover/);
  });

  test("Windows line ends and blank lines may come before a magic", async () => {
    expect(await kernel.value("\r\n\r\n%%time\r\n%summary on\r\n1 + 1\r\n")).toBe("2");
  });

  test("%help describes all magics, or one", async () => {
    const text = async (code) => (await kernel.ok(code)).displays[0]["text/plain"];
    expect(await text("%help")).toMatch(/%%expect Name \[text\]\n.*%reset\n/s);
    expect((await text("%help checks")).split("\n")).toEqual([
      "%checks [on | off | strict]",
      expect.any(String),
    ]);
  });

  test.each([
    "%checks maybe",
    "%summary 0",
    "%reset all",
    "%help nothing",
    "%%time 3\n1",
    "%%expect\n1",
    "1\n%recover",
    "%recover now",
  ])("%j is a usage error", async (code) => expect((await kernel.run(code)).error.ename).toBe("UsageError"));
});

describe("the line that ends a cell", () => {
  test("comes only when something changed, apart from stdout, and %summary off hides it", async () => {
    const cell = await kernel.ok("const first = cuda.zeros('float32', 64)");
    expect([cell.summary, cell.stdout]).toEqual([expect.stringContaining("+ first (256 B)"), ""]);
    expect((await kernel.ok("first.length")).summary).toBeUndefined();
    expect((await kernel.ok("%summary off\nfirst.dispose()")).summary).toBeUndefined();
    await kernel.ok("%summary on");
  });

  test("a re-run releases the last run's array, and neither a result nor an error holds one", async () => {
    await kernel.ok("%reset\nconst again = cuda.zeros('float32', 64)");
    const { reply } = await kernel.ok("const again = cuda.zeros('float32', 64); cuda.zeros('int8', 1)");
    await kernel.run("throw Object.assign(new Error(), { array: cuda.zeros('int8', 1) })");
    await kernel.ok("using brief = cuda.zeros('int8', 1)");
    expect(await kernel.json(HELD)).toEqual([["again", reply.execution_count]]);
  });
});

describe("%%expect", () => {
  test.each([
    ["RangeError", "throw new RangeError('too far')"],
    ["Error too far", "throw new RangeError('too far')"],
    ['Error "ENOENT"', "require('node:fs').readFileSync('absent')"],
    ["SyntaxError", "let x = ;"],
    ["CompileError undefined", "%%cuda\n__global__ void k() { missing(); }"],
  ])("%s passes, shows the error and sets cuda.lastError", async (args, body) => {
    const [shown] = (await kernel.ok(`%%expect ${args}\n${body}`)).displays;
    expect(shown["text/plain"]).toContain(await kernel.json("cuda.lastError.message"));
  });

  test.each([
    ["TypeError", "1", "threw nothing"],
    ["TypeError", "throw new RangeError('other')", "threw RangeError.\nCaused by RangeError: other"],
    ["RangeError near", "throw new RangeError('too far')", "lack that text"],
    ["Error", "throw 'Error'", "threw Uncaught"],
  ])("%s fails for %s", async (args, body, why) => {
    const { error } = await kernel.run(`%%expect ${args}\n${body}`);
    expect([error.ename, error.traceback]).toEqual(["ExpectationError", expect.stringContaining(why)]);
  });

  test("puts the context stack back, as any throw does", async () => {
    await kernel.ok("const home = cuda.context()");
    await kernel.ok("%%expect Error\ncuda.createContext().push(); throw new Error()");
    expect(await kernel.value("cuda.context() === home")).toBe("true");
  });
});

describe("a fault", () => {
  test("surfaces at the cell's final wait, with its picture before it", async () => {
    await kernel.ok(SHIFT);
    const cell = await kernel.run(
      "const four = cuda.zeros('float32', 4); shift.launch({ grid: 1, block: 4 }, four); 'result'",
    );
    expect([cell.error.ename, cell.result, cell.asides("picture").length]).toEqual([
      "KernelFault",
      undefined,
      1,
    ]);
    expect(cell.types.at(-2)).toBe("error");
  });

  test("is matched by its kind", async () => {
    await kernel.ok("%%expect KernelFault out-of-bounds\nshift.launch({ grid: 1, block: 4 }, four)");
    expect(await kernel.json("cuda.lastError.faults[0].index")).toBe(4);
  });

  test("in a cell that throws anyway is shown there, and not blamed on the next", async () => {
    const cell = await kernel.run("shift.launch({ grid: 1, block: 4 }, four); throw new RangeError()");
    expect([cell.error.ename, cell.stderr]).toEqual(["RangeError", expect.stringContaining("KernelFault")]);
    await kernel.ok("cuda.synchronize()");
  });

  test("goes unseen after %checks off", async () => {
    await kernel.ok(
      "%checks off\nconst five = cuda.zeros('float32', 5); shift.launch({ grid: 1, block: 4 }, five.subarray(0, 4))",
    );
    expect([(await kernel.ok("%checks")).asides("notice"), await kernel.json("five.toHost()[4]")]).toEqual([
      ["%checks is off"],
      1,
    ]);
    await kernel.ok("%checks on");
  });
});

describe("the device", () => {
  test("changes only after %reset, which keeps host variables", async () => {
    await kernel.ok("const kept = 7, gone = cuda.zeros('float32', 4)");
    expect((await kernel.run("%device sim:gtx-260")).error.evalue).toContain("%reset");
    const [notice] = (await kernel.ok("%reset\n%device sim:gtx-260")).asides("notice");
    expect(notice).toMatch(/GTX 260.*simulated|simulated.*GTX 260/i);
    expect([await kernel.value("kept"), (await kernel.run("gone.toHost()")).error.ename]).toEqual([
      "7",
      "LifetimeError",
    ]);
  });

  test("%%time does not pass simulated time off as a GPU's, and times a cell that fails", async () => {
    const [line] = (await kernel.run("%%time\ncuda.synchronize(); throw 1")).asides("time");
    expect(line).toMatch(/^Wall time [\d.]+ [µm]?s · CPU time .* not a GPU's time$/);
  });

  test("and the other settings outlive the runner", async () => {
    await kernel.run("%summary off\nprocess.exit()");
    const cell = await kernel.ok("cuda.zeros('int8', 1); cuda.device().name");
    expect([cell.result, cell.summary]).toEqual([expect.stringContaining("GTX 260"), undefined]);
  });

  test("auto says once that it took the simulator, also when a silent request chose it", async () => {
    const own = await startKernel({ env: { WARPBOOK_DEVICE: "auto", CUDA_VISIBLE_DEVICES: "" } });
    await own.ok("%device auto", { silent: true });
    expect((await own.ok("cuda.device().name")).asides("notice")).toEqual([
      expect.stringContaining("simulator"),
    ]);
    expect((await own.ok("cuda.device().name")).asides("notice")).toEqual([]);
  });
});
