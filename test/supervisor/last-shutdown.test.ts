import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { shutdownPicture } from "../../kernel/notebook/shutdowns/picture.ts";
import { packageRoot, warpbookHome } from "../../kernel/support/paths.ts";
import { closeShutdownFile, newShutdownFile } from "../../kernel/support/shutdown-files.ts";
import { readTrace } from "../support/cuda.ts";
import { startKernel } from "../support/kernel.ts";
import { isRunning } from "../support/process-tree.ts";
import { scratchFolder } from "../support/processes.ts";

const FIXTURE = readFileSync(join(packageRoot, "test/fixtures/shutdown-v1.json"), "utf8");
const EVERYTHING = `const other = cuda.createContext(), stream = cuda.createStream(), event = stream.record();
  const grid = cuda.zeros("float32", 64), texture = cuda.texture(grid), staged = other.pinned("int8", 4);
  const graph = stream.capture(() => grid.fill(1, { stream })); other.push();`;
const LAST = "String(cuda.lastShutdown())";

/** Starts one kernel after another for a notebook, as Jupyter Server does. */
function notebookIn(folder = scratchFolder(), home = folder) {
  const argv = (file) => [
    "env",
    "-C",
    folder,
    process.execPath,
    join(packageRoot, "dist/kernel/supervisor/main.js"),
    file,
  ];
  const start = (env = {}) =>
    startKernel({ argv, env: { JPY_SESSION_NAME: "a.ipynb", WARPBOOK_HOME: home, ...env } });
  const files = () => readdirSync(join(home, "shutdowns")).map((name) => join(home, "shutdowns", name));
  return { start, files, folder };
}

test("the plan, the record and the driver's trace have the same order", async () => {
  const { start, files, folder } = notebookIn();
  const first = await start({ WARPBOOK_TRACE: join(folder, "trace") });
  expect(await first.json(LAST)).toBe("undefined");
  await first.ok(EVERYTHING);
  const plan = await first.json("cuda.releasePlan().steps");
  expect(plan.map(({ name }) => name)).toEqual([
    "graph",
    "texture",
    "event",
    "stream",
    "grid",
    "staged",
    undefined,
    "other",
  ]);
  expect(await first.json("String(cuda.releasePlan())")).toMatch(/1 +graph +graph +needs grid\n/);
  expect(await first.json("cuda.resources().length")).toBe(plan.length);
  expect(await first.json(LAST)).toBe("undefined");
  await first.stop();

  const ends = /^cu(MemFree|.*Destroy$|DevicePrimaryCtxRelease)/;
  const traced = readTrace(join(folder, "trace")).filter(
    ({ call, internal }) => ends.test(call) && !internal,
  );
  expect(traced.slice(-plan.length).map(({ resource }) => resource)).toEqual(plan.map(({ id }) => id));
  const second = await start();
  expect(await second.json("cuda.lastShutdown().steps")).toEqual(
    plan.map((step) => ({ ...step, ms: expect.any(Number) })),
  );
  const [shown] = (await second.ok("display(cuda.lastShutdown())")).displays;
  expect(shown["text/plain"]).toMatch(/8 released in [\d.,]+ ms.*\n.*a shutdown, a restart/);
  expect(shown["image/png"]).toMatch(/^iVBOR/);
  expect([join(folder, "shutdowns"), ...files()].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o600,
  ]);
  expect(await (await start({ JPY_SESSION_NAME: "b.ipynb" })).json(LAST)).toBe("undefined");
});

test("a crash shows at once, and after a restart, with what was alive", async () => {
  const { start } = notebookIn();
  for (const restarts of [false, true]) {
    const crashed = await start();
    await crashed.ok(EVERYTHING);
    expect((await crashed.run('process.kill(process.pid, "SIGSEGV")')).error.ename).toBe("RunnerDied");
    if (restarts) await crashed.stop();
    const kernel = restarts ? await start() : crashed;
    expect(await kernel.json(LAST)).toMatch(
      /segmentation fault[^$]*could release nothing[^$]*grid +256 B +not released/,
    );
    expect(await kernel.json("cuda.lastShutdown().steps")).toEqual([]);
    await kernel.stop();
  }
});

test("a kernel that still runs has not ended, and one that is killed whole has", async () => {
  const { start } = notebookIn();
  const [killed, other] = await Promise.all([start(), start()]);
  await killed.ok(EVERYTHING);
  const runner = await killed.json("process.pid");
  expect(await other.json(LAST)).toBe("undefined");
  killed.process.kill("SIGSTOP");
  process.kill(runner, "SIGKILL");
  killed.process.kill("SIGKILL");
  await vi.waitUntil(() => !isRunning(runner), 30_000);
  expect(await other.json(LAST)).toMatch(/ended without warning[^$]*grid +256 B +not released/);
});

test("releases that failed are shown with the driver's answer", async () => {
  const { start } = notebookIn(scratchFolder(), warpbookHome());
  const poisoned = await start();
  await poisoned.ok("%%cuda\n__global__ void wild(int* x) { x[1 << 30] = 1; }");
  const { error } = await poisoned.run(
    'const x = cuda.zeros("int32", 1); wild.launch({ grid: 1, block: 1, checks: false }, x)',
  );
  // On a GPU the code depends on what lies at that address.
  const [code] = /CUDA_ERROR_(ILLEGAL_ADDRESS|INVALID_ADDRESS_SPACE)/.exec(error.evalue);
  await poisoned.stop();
  const kernel = await start();
  expect(await kernel.json("cuda.lastShutdown().steps")).toContainEqual(
    expect.objectContaining({ name: "x", error: code }),
  );
  expect(await kernel.json(LAST)).toMatch(
    new RegExp(`\\d failed[^$]*poisoned the process in cell 2[^$]* x +4 B .*${code}`),
  );
});

test("the record of many resources with long names is small, and its counts are exact", async () => {
  const { start, files } = notebookIn();
  const first = await start();
  await first.ok(
    'const all = Array.from({ length: 3000 }, (_, i) => cuda.empty("int8", 1, { name: i + "x".repeat(500) }))',
  );
  await first.stop();
  expect(statSync(files()[0]).size).toBeLessThan(64 * 1024);
  expect(await (await start()).json(LAST)).toMatch(/3,001 released[^$]*3,001 +context/);
});

test("a kernel that used no device leaves a record too, and an unreadable record says so", async () => {
  const { start, files } = notebookIn();
  const first = await start();
  await first.ok("1 + 1");
  await first.stop();
  const kernel = await start();
  expect(await kernel.json(LAST)).toContain("Nothing was alive.");
  for (const [text, words] of [
    ["{", "is damaged"],
    ['{"version":2}', "newer Warpbook"],
  ]) {
    writeFileSync(files()[0], text);
    expect((await kernel.run(LAST)).error.evalue).toContain(words);
  }
});

test("a home that cannot hold records costs no cell and no shutdown", async () => {
  const { start, folder } = notebookIn();
  writeFileSync(join(folder, "shutdowns"), "");
  const kernel = await start();
  expect((await kernel.ok(EVERYTHING)).stderr).toBe("");
  expect(await kernel.json(LAST)).toBe("undefined");
  expect([await kernel.stop(), kernel.log]).toEqual([0, ""]);
});

test("old records are deleted", () => {
  const { files, folder } = notebookIn();
  vi.stubEnv("WARPBOOK_HOME", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  for (let i = 0; i < 10; i++) closeShutdownFile(newShutdownFile(), 1, "ended", true);
  expect(files()).toHaveLength(4);
  for (let i = 0; i < 300; i++) writeFileSync(join(folder, "shutdowns", `${i}.json`), "");
  closeShutdownFile(newShutdownFile(), 1, "ended", true);
  expect(files().length).toBeLessThanOrEqual(200);
});

test("a record of version 1 opens", () => {
  const picture = shutdownPicture(JSON.parse(FIXTURE));
  expect(picture.steps[0]).toMatchObject({ kind: "graph", name: "graph" });
  expect(String(picture)).toMatch(
    /^Last shutdown: 2026-\d\d-\d\d [\d:]+Z · \d+ released in[^$]*texture .* needs grid/,
  );
  expect(picture.png().length).toBeGreaterThan(1000);
});
