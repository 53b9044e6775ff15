import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectOrderlyRelease, onGpu, readTrace } from "../support/cuda.ts";
import { useKernel } from "../support/kernel.ts";

const folder = mkdtempSync(join(tmpdir(), "warpbook-test-"));
const traceFile = join(folder, "trace.jsonl");
afterAll(() => rmSync(folder, { recursive: true }));
const kernel = useKernel({ env: { WARPBOOK_TRACE: traceFile } });

beforeAll(async () => {
  await kernel.ok(`%%cuda
    __global__ void set(int* x, int value) { *x = value; }
    __global__ void spin(volatile int* flag) { for (long long start = clock64(); !*flag && clock64() - start < 2e10; ); }`);
  await kernel.ok(`const kept = cuda.toDevice(new Int32Array([1, 2, 3])), flag = cuda.zeros("int32", 1);
    const home = cuda.context(), other = cuda.createContext(), stream = cuda.createStream();
    const ONE = { grid: 1, block: 1 }, sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
    const isUsers = ({ kind }) => kind !== "module", before = cuda.resources().filter(isUsers).map(({ id }) => id);`);
});

async function expectSound() {
  await kernel.ok("set.launch(ONE, kept.subarray(2), 4)");
  const state =
    "[kept.toArray(), cuda.context() === home, cuda.resources().filter(isUsers).filter(({ id }) => !before.includes(id))]";
  expect(await kernel.json(state)).toEqual([[1, 2, 4], true, []]);
}

test.each([
  ["the cell's final wait", ""],
  ["toHost()", "flag.toHost()"],
  ["dispose()", "doomed.dispose()"],
  ["a module load", "unloaded.launch(ONE); cuda.synchronize()"],
  ["an awaited stream", "await cuda.defaultStream().finished()"],
])(
  "an interrupt ends a kernel that waits for ever, from %s, and keeps device memory",
  async (_name, wait) => {
    await kernel.ok(`const unloaded = cuda.compile("__global__ void k() {}").kernel("k")`);
    const cell = kernel.start(
      `{ const doomed = cuda.zeros("int32", 1); spin.launch(ONE, doomed); console.log("launched"); ${wait} }`,
    );
    await cell.until(({ stdout }) => stdout);
    await kernel.interrupt();
    expect([(await cell.done).error.ename, cell.stderr]).toEqual(["Interrupted", ""]);
    await expectSound();
  },
);

const lastBar = (cell) =>
  [...cell.contents("display_data"), ...cell.contents("update_display_data")].findLast(
    ({ metadata }) => metadata.warpbook?.aside === "progress",
  ).data["text/plain"];

test.skipIf(onGpu)("a long simulated launch gets a bar, which an interrupt does not fill", async () => {
  const cell = kernel.start("spin.launch({ grid: 4, block: 1 }, flag)");
  await cell.until(() => cell.asides("progress")[0]);
  await kernel.interrupt();
  expect(lastBar(await cell.done)).toMatch(/░ 0% · 0 \/ 4 blocks of spin, simulated · interrupted$/);
});

test.skipIf(onGpu)("a launch that ends takes its bar away", async () => {
  const cell = await kernel.ok(`{
    using released = cuda.pinned("int32", 1, { mapped: true }).fill(0);
    const { data } = released;
    setTimeout(() => (data[0] = 1), 1500);
    spin.launch({ ...ONE, checks: false }, released);
    await cuda.defaultStream().finished();
  }`);
  expect([cell.asides("progress"), lastBar(cell)]).toEqual([[expect.stringContaining("0 / 1 blocks")], ""]);
});

const WORKLOADS = [
  "for (;;) cuda.zeros('float32', 16).dispose()",
  "for (;;) cuda.scope(() => { cuda.pinned('int8', 16).data[0] = 1; cuda.createEvent() })",
  "for (;;) other.run(() => { using array = cuda.zeros('int32', 4); array.toHost() })",
  "for (;;) { set.launch(ONE, flag, 0); flag.toHost() }",
  "for (;;) stream.capture(() => set.launch({ ...ONE, stream }, flag, 0)).dispose()",
  "for (;;) await cuda.scope(async () => { cuda.zeros('int8', 8); await sleep(1) })",
  "for (;;) { console.log('line'); display(1); await sleep(1) }",
  "await sleep(2); void cuda.zeros('int8', 8)",
  "%%time\nconst short: number = 1",
];

test("500 interrupts at random moments leave the kernel and the ledger sound", {
  timeout: 300_000,
}, async () => {
  const rounds = fc.sample(fc.tuple(fc.constantFrom(...WORKLOADS), fc.nat(6)), { numRuns: 500, seed: 6 });
  for (const [code, delay] of rounds) {
    const cell = await kernel.start(code).until(({ messages }) => messages.length > 1);
    if (delay > 0) await sleep(delay);
    await kernel.interrupt();
    const { error, stderr } = await cell.done;
    expect([error?.evalue ?? "Variables are kept", stderr], code).toEqual([
      expect.stringContaining("Variables are kept"),
      "",
    ]);
  }
  await expectSound();
  expect(await kernel.stop()).toBe(0);
  expectOrderlyRelease(readTrace(traceFile));
});
