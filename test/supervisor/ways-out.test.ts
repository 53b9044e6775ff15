import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { Client, SUPERVISOR } from "../support/client.ts";
import { expectOrderlyRelease, readTrace } from "../support/cuda.ts";
import { DebugClient } from "../support/debugger.ts";
import { startKernel, useKernel } from "../support/kernel.ts";
import { isRunning, processTree } from "../support/process-tree.ts";

const LIBC = `require(${JSON.stringify(join(packageRoot, "node_modules/koffi"))}).load("libc.so.6")`;
const traces = mkdtempSync(join(tmpdir(), "warpbook-test-"));
afterAll(() => rmSync(traces, { recursive: true }));

const KERNELS = `%%cuda
  __global__ void set(int* x) { *x = 1; }
  __global__ void spin(volatile int* x) { for (long long start = clock64(); *x != 2 && clock64() - start < 2e10; ); }`;

/** A kernel with something of every kind alive, in two contexts, and a child process. */
async function busyKernel({ env, ...options } = {}) {
  const file = join(traces, `${crypto.randomUUID()}.jsonl`);
  const kernel = await startKernel({ ...options, env: { ...env, WARPBOOK_TRACE: file } });
  await kernel.ok(KERNELS);
  await kernel.ok(`const other = cuda.createContext(), stream = cuda.createStream(), event = stream.record();
    const x: object = cuda.zeros("int32", 4), staged = cuda.pinned("int32", 4), theirs = other.pinned("int8", 4);
    const pool = cuda.createPool(), pooled = cuda.empty("int8", 4, { pool });
    set.launch({ threads: 1, block: 1, stream }, x); other.push();
    void require("node:child_process").spawn("sleep", ["600"]);`);
  const runner = Number(await kernel.value("process.pid"));
  const processes = processTree(kernel.process.pid);
  const allGone = () => vi.waitUntil(() => !processes.some(isRunning), 30_000);
  return { kernel, runner, allGone, trace: () => readTrace(file).filter(({ pid }) => pid === runner) };
}

const spinning = (kernel, code = "for (;;);") =>
  kernel.start(`console.log("running"); ${code}`).until(({ stdout }) => stdout);
const shutDown = (kernel, restart) => kernel.ask("shutdown_request", { restart }, { channel: "control" });

/** Starts the kernel as VS Code's Jupyter extension does: Node's `spawn` with pipes, and no JPY_PARENT_PID. */
function inVsCode(...wrapper) {
  const editor = `require("node:child_process").spawn(process.argv[1], process.argv.slice(2)); setInterval(() => {}, 1e6)`;
  return {
    fileName: `kernel-v3${"5f".repeat(20)}.json`,
    env: { JPY_PARENT_PID: undefined },
    argv: (file) => [process.execPath, "-e", editor, ...wrapper, process.execPath, SUPERVISOR, file],
  };
}

describe("everything is released in order, and no process remains", () => {
  test("after a shutdown, in which every call succeeds and the status is 0", async () => {
    const { kernel, trace, allGone } = await busyKernel();
    expect(await shutDown(kernel, false)).toEqual({ status: "ok", restart: false });
    expect([await kernel.exited, kernel.log]).toEqual([0, ""]);
    expectOrderlyRelease(trace());
    expect(
      trace().filter(({ result }) => result !== "CUDA_SUCCESS" && result !== "CUDA_ERROR_NOT_READY"),
    ).toEqual([]);
    const calls = trace().map(({ call }) => call);
    expect(calls).toEqual(
      expect.arrayContaining(["cuStreamDestroy", "cuModuleUnload", "cuMemFreeHost", "cuCtxDestroy"]),
    );
    await allGone();
  });

  test("after a restart during a checked kernel that never ends", async () => {
    const { kernel, trace, allGone } = await busyKernel();
    const cell = await spinning(kernel, "other.pop(); spin.launch({ grid: 1, block: 1 }, x); x.toHost()");
    expect(await shutDown(kernel, true)).toEqual({ status: "ok", restart: true });
    expect([await kernel.exited, (await cell.done).error.ename]).toEqual([0, "Interrupted"]);
    expectOrderlyRelease(trace());
    await allGone();
  });

  test.each([
    ["TypeScript", "debugger"],
    ["a GPU thread", "other.pop(); set.launch({ grid: 1, block: 1 }, x)"],
  ])("after a restart while the debugger has stopped %s", async (_name, code) => {
    const { kernel, trace, allGone } = await busyKernel();
    const debug = await new DebugClient(kernel).attach();
    await debug.breakAt(KERNELS, 2);
    const cell = kernel.start(code);
    await debug.stopped();
    expect(await shutDown(kernel, true)).toEqual({ status: "ok", restart: true });
    expect([await kernel.exited, (await cell.done).error.ename, cell.stderr]).toEqual([0, "Interrupted", ""]);
    expect(debug.events("continued")).toHaveLength(1);
    expectOrderlyRelease(trace());
    await allGone();
  });

  test.each([
    ["SIGTERM", 0],
    ["SIGHUP", 0],
    ["SIGKILL", "SIGKILL"],
  ])("after %s to the supervisor's group, while a cell spins", async (signal, status) => {
    const { kernel, trace, allGone } = await busyKernel();
    await spinning(kernel);
    process.kill(-kernel.process.pid, signal);
    expect(await kernel.exited).toBe(status);
    await allGone();
    expectOrderlyRelease(trace());
  });

  test("after the server that started it is killed", async () => {
    const script = 'JPY_PARENT_PID=$$ "$@" & wait';
    const argv = (file) => ["sh", "-c", script, "server", process.execPath, SUPERVISOR, file];
    const { kernel, trace, allGone } = await busyKernel({ argv });
    await spinning(kernel);
    kernel.process.kill("SIGKILL");
    await allGone();
    expectOrderlyRelease(trace());
  });

  test.each([
    ["directly", []],
    ["through a script that waits", ["sh", "-c", '"$@"; exit', "wrapper"]],
  ])("after VS Code, which started it %s, is killed", async (_name, wrapper) => {
    const { kernel, trace, allGone } = await busyKernel(inVsCode(...wrapper));
    await spinning(kernel);
    kernel.process.kill("SIGKILL");
    await allGone();
    expectOrderlyRelease(trace());
  });

  test("after SIGTERM to each process, children first, which is how VS Code closes a notebook", async () => {
    const { kernel, trace, allGone } = await busyKernel();
    spawnSync("sh", ["-c", `kill ${processTree(kernel.process.pid).reverse().join(" ")}`]);
    await allGone();
    expectOrderlyRelease(trace());
  });

  test("after process.exit() in a cell, whose own exit listeners may still use the device", async () => {
    const { kernel, trace } = await busyKernel();
    const cell = await kernel.run("process.on('exit', () => console.log(x.toHost()[0])); process.exit(3)");
    expect([cell.stdout, cell.error.evalue]).toEqual(["1\n", expect.stringContaining("process.exit(3)")]);
    expectOrderlyRelease(trace());
  });

  test("after SIGTERM to the runner alone, which the next cell hears of", async () => {
    const { kernel, runner, trace } = await busyKernel();
    process.kill(runner, "SIGTERM");
    await vi.waitUntil(() => processTree(kernel.process.pid).every((pid) => pid !== runner), 30_000);
    const cell = await kernel.run("typeof x");
    expect(cell.stderr + cell.error?.evalue).toMatch(/SIGTERM.*lost: set, spin \(cell 1\)/s);
    expectOrderlyRelease(trace());
  });
});

test.each([
  [
    "nohup in a shell that has exited",
    { argv: (file) => ["sh", "-c", 'nohup "$@" & sleep 600', "sh", process.execPath, SUPERVISOR, file] },
    true,
  ],
  ["a program that held its output, and is not VS Code", { ...inVsCode(), fileName: "kernel.json" }, true],
  ["a script under VS Code that has exited", inVsCode("sh", "-c", '"$@" &', "wrapper"), false],
])("a kernel outlives %s", async (_name, options, isKilled) => {
  const kernel = await startKernel({ ...options, env: { JPY_PARENT_PID: undefined } });
  const supervisor = Number(await kernel.value("process.ppid"));
  const launcher = processTree(kernel.process.pid).filter((pid) => !processTree(supervisor).includes(pid));
  onTestFinished(() => {
    for (const pid of [supervisor, ...launcher].filter(isRunning)) process.kill(pid);
  });
  if (isKilled) for (const pid of launcher) process.kill(pid, "SIGKILL");
  // The test client gives up soon after the process that it started has ended.
  const other = await new Client().connect(JSON.parse(readFileSync(kernel.connectionFile, "utf8")));
  onTestFinished(() => other.close());
  await sleep(1000);
  expect(await other.value("6 * 7")).toBe("42");
});

describe("what will not stop is killed, and the trace says so", () => {
  test.each([
    [
      "an unchecked kernel",
      "other.pop(); spin.launch({ grid: 1, block: 1, checks: false }, x)",
      (kernel) => shutDown(kernel, false),
    ],
    [
      "a native call, with the supervisor dead",
      `const lock = ${LIBC}.func("int pthread_mutex_lock(void*)"), mutex = Buffer.alloc(64); lock(mutex); console.log("locked"); lock(mutex)`,
      (kernel) => kernel.process.kill("SIGKILL"),
    ],
  ])("%s", async (_name, code, end) => {
    const { kernel, trace, allGone } = await busyKernel();
    await kernel.start(`${code}; console.log("launched")`).until(({ stdout }) => stdout);
    await end(kernel);
    await allGone();
    expect(trace().at(-1)).toMatchObject({ call: "shutdown", result: "WORK_DID_NOT_STOP" });
  });
});

test("a release that does not end is not blamed on work", async () => {
  const { kernel, trace, allGone } = await busyKernel();
  // Each call is written to the trace, so this stands in for a driver that takes for ever to free.
  await kernel.ok(`const stringify = JSON.stringify, never = new Int32Array(new SharedArrayBuffer(4));
    JSON.stringify = (value) => (value?.call === "cuMemFree" && Atomics.wait(never, 0), stringify(value))`);
  await shutDown(kernel, false);
  await allGone();
  expect(trace().at(-1)).toMatchObject({ call: "shutdown", result: "RELEASE_DID_NOT_END" });
});

describe("a runner that dies costs its variables, and the next cell runs", () => {
  const kernel = useKernel({ env: { NODE_OPTIONS: "--max-old-space-size=96" } });

  test.each([
    ["a segfault", `${LIBC}.func("size_t strlen(void*)")(null)`, "segmentation fault"],
    ["an abort", "process.abort()", "aborted"],
    ["a full heap", "const hoard = []; for (;;) hoard.push(Array(1e5).fill(0.5))", "ran out of memory"],
    ["a kill", "process.kill(process.pid, 'SIGKILL')", "was killed"],
    ["an exit in a timer", "await new Promise(() => setTimeout(process.exit))", "process.exit(0)"],
  ])("%s", async (_name, code, cause) => {
    const count = (await kernel.ok("const precious = 1")).reply.execution_count;
    const { error, stdout } = await kernel.run(`console.log("last words"); ${code}`);
    expect([error.ename, stdout]).toEqual(["RunnerDied", "last words\n"]);
    expect(error.evalue).toContain(cause);
    expect(error.evalue).toContain(`were lost: precious (cell ${count})`);
    expect(await kernel.value("typeof precious")).toBe("'undefined'");
  });
});
