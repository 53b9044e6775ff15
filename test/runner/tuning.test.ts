import { beforeAll, expect, test } from "vitest";
import { comparableLines } from "../../kernel/client/comparable.ts";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();

beforeAll(async () => {
  await kernel.ok(`%%cuda
    #define SPIN 0
    __global__ void bump(volatile int* x) {
      x[threadIdx.x] += 1;
      for (long long start = clock64(); SPIN && clock64() - start < 2e10; );
    }`);
  await kernel.ok(`const x = cuda.toDevice(Int32Array.of(1, 2));
    const sweep = (parameters, check) => cuda.tune(bump, { parameters, config: (p) => ({ grid: 1, block: p.block }), args: () => (console.log("launching"), [x]), check });
    bump.attributes;`);
});

test("a sweep shows its progress and then a picture, of which a check compares only the failures", async () => {
  const cell = await kernel.ok(
    "sweep({ block: [1, 2, 3] }, () => { for (const t = Date.now(); Date.now() - t < 60; ); })",
  );
  const bars = cell.contents("update_display_data").map(({ data }) => data["text/plain"]);
  expect(bars).toContainEqual(expect.stringMatching(/33% · 1 \/ 3 bump with block = 2$/));
  expect(bars.at(-1)).toBe("");
  const [{ data }] = cell.contents("execute_result");
  expect(data["image/png"]).toBeTruthy();
  expect(data["text/plain"]).toContain("registers");
  expect(
    comparableLines({ source: "", outputs: [{ output_type: "execute_result", data, metadata: {} }] }),
  ).toEqual([
    "Tuning of bump: 3 combinations, 1 failed",
    "Failed:",
    expect.stringMatching(/^ {2}block = 3 · faults: bump wrote outside `x`/),
  ]);
});

test.each([
  ["a kernel", "launching", "sweep({ SPIN: [1, 2], block: [2] })"],
  ["check", "checking", "sweep({ SPIN: [0], block: [2] }, () => { console.log('checking'); for (;;); })"],
])("an interrupt in %s ends the sweep, with the arrays put back and nothing left", async (_, cue, code) => {
  const state = "[x.toArray(), cuda.resources().map(({ id }) => id), cuda.memoryInfo().heldBytes]";
  const before = await kernel.json(state);
  const cell = kernel.start(code);
  await cell.until(({ stdout }) => stdout.includes(cue));
  kernel.interrupt();
  expect((await cell.done).error.ename).toBe("Interrupted");
  expect(await kernel.json(state)).toEqual(before);
});

test("a listing's rows are not wrapped, and its source stays text", async () => {
  const [{ data }] = (await kernel.ok("bump.with({ SPIN: 1 }).listing()")).contents("execute_result");
  expect(data["text/html"]).toMatch(
    /^<pre style="[^"]*white-space:pre">bump with SPIN = 1.*start &\S+; 2e10/s,
  );
});

test("PTX shows as lines, and is still a string", async () => {
  const [{ data }] = (await kernel.ok("bump.ptx")).contents("execute_result");
  expect(data["text/html"]).toMatch(/^<pre>\/\/\n\/\/ Generated/);
  expect(data["text/plain"]).toMatch(/^'\/\/\\n'/);
  expect(await kernel.value("bump.listing()")).toMatch(/^bump, PTX for sm_\d+.*\n\n {2}ld.param/);
});
