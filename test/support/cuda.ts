import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, beforeAll, expect } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { describe, isExplicit, release } from "../../kernel/ledger/index.ts";
import { session } from "../../kernel/runtime/session/session.ts";
import { built } from "../../kernel/support/paths.ts";

export const onGpu = process.env.WARPBOOK_DEVICE === "gpu";

/**
 * Call at the top of a test file. A test then fails if it leaves a resource alive, a context pushed or a
 * fault unreported, or has a warning that it did not take. The primary context and kernels' modules stay until the file ends, since they are slow
 * to make on a GPU.
 */
export function useCuda() {
  session.warnings.onNew = (fault, text) => warned.push({ ...fault, text });
  const { notice } = session.hooks;
  session.hooks.notice = (text) => text.startsWith("Warning: ") || notice(text);
  afterEach(expectNoLeaks);
}

const warned = [];

/** The warnings since the last call, as faults with their `text`. It does not wait for work. */
export function takeWarnings() {
  session.warnings.clear();
  return warned.splice(0);
}

export function expectNoLeaks() {
  const { ledger } = session;
  if (!ledger) return;
  const isRawModule = ({ kind, exposed }) => kind === "module" && exposed;
  const leaked = [...ledger.live].filter((resource) => isExplicit(resource) || isRawModule(resource));
  try {
    cuda.synchronize();
    expect(takeWarnings(), "warned").toEqual([]);
    expect(leaked.map(describe), "leaked").toEqual([]);
    expect(ledger.contexts.stack.map(describe), "left pushed").toEqual([]);
    expect(ledger.usage).toEqual({ device: 0, pinned: 0 });
  } finally {
    // So that the next test does not fail for this one's leaks.
    ledger.contexts.restore([]);
    release(leaked, "reset");
  }
}

/** The live resources that a test can have made, without the primary context and modules. */
export function held() {
  const explicit = new Set([...(session.ledger?.live ?? [])].filter(isExplicit).map(({ id }) => id));
  return cuda.resources().filter(({ id }) => explicit.has(id));
}

/** Runs `fn` on another device, such as `sim:gtx-260`, and then goes back to the suite's. */
export async function onDevice(device, fn) {
  cuda.reset();
  cuda.setDevice(device);
  try {
    return await fn();
  } finally {
    cuda.reset();
    cuda.setDevice(process.env.WARPBOOK_DEVICE);
  }
}

/** What `fn` throws. */
export function thrownBy(fn) {
  try {
    fn();
  } catch (error) {
    return error;
  }
  throw new Error("It did not throw");
}

/**
 * Runs JavaScript in a new Node process, from dist/, with `cuda` imported and WARPBOOK_TRACE on.
 * `whenPrinted: [text, (child) => …]` acts once the script has printed that text.
 */
export async function runScript(source, { env = {}, args = [], whenPrinted = undefined } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-script-"));
  const [script, traceFile] = [join(folder, "script.mjs"), join(folder, "trace.jsonl")];
  writeFileSync(script, `import * as cuda from "${pathToFileURL(built("kernel/index.js"))}";\n${source}`);
  writeFileSync(traceFile, "");
  const child = spawn(process.execPath, [...args, script], {
    cwd: folder,
    env: { ...process.env, WARPBOOK_TRACE: traceFile, ...env },
    timeout: 100_000,
    killSignal: "SIGKILL",
  });
  const output = { stdout: "", stderr: "" };
  let acted = false;
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
      if (acted || !whenPrinted || !output.stdout.includes(whenPrinted[0])) return;
      acted = true;
      whenPrinted[1](child);
    });
  }
  const [status, signal] = await new Promise((resolve) => child.on("close", (...ending) => resolve(ending)));
  const trace = readTrace(traceFile);
  rmSync(folder, { recursive: true });
  return { ...output, status, signal, trace };
}

export function readTrace(path) {
  return readFileSync(path, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

const MAKES =
  /^cu(MemAlloc\w*|MemHostAlloc|MemHostRegister|\w+Create|ModuleLoadData|GraphInstantiate|DevicePrimaryCtxRetain)$/;
const ENDS =
  /^cu(MemFree\w*|MemHostUnregister|(Ctx|Stream|Event|TexObject|SurfObject|GraphExec|Array)Destroy|ModuleUnload|DevicePrimaryCtxRelease)$/;

/** Expects a trace to release all that it made, children before their contexts, with no failure from then on. */
export function expectOrderlyRelease(trace) {
  const live = new Map();
  for (const { call, result, resource, context, kind } of trace) {
    if (MAKES.test(call) && result === "CUDA_SUCCESS") live.set(resource, context);
    if (!ENDS.test(call)) continue;
    expect(result, call).toBe("CUDA_SUCCESS");
    live.delete(resource);
    if (kind === "context")
      expect([...live.values()], "children of a released context").not.toContain(context);
  }
  expect(trace.some(({ call }) => ENDS.test(call))).toBe(true);
  expect([...live.keys()], "never released").toEqual([]);
}

/** For `describe.each`: the devices to look for warnings on. Off a GPU, the second is a simulator that tells nothing. */
export const TELLING = onGpu
  ? [["a GPU", false]]
  : [
      ["the simulator", true],
      ["a device that cannot tell what a kernel touched", false],
    ];

/** Call in a `describe`. Unless `tells`, the device keeps its analysis to itself, and Warpbook must do as on a GPU. */
export function useAnalysis(tells) {
  beforeAll(() => {
    cuda.reset();
    const { driver } = session.open();
    const { analysis } = driver;
    if (!tells) driver.analysis = undefined;
    return () => {
      cuda.reset();
      driver.analysis = analysis;
    };
  });
}

let cells = 0;

/** The warnings about what `work` does, as a cell of its own and in a scope, once it has finished. */
export function warningsOf(work) {
  const { execution } = session;
  session.execution = { count: ++cells, digest: String(cells), cursor: { line: 0 } };
  try {
    cuda.scope(() => {
      work();
      cuda.synchronize();
    });
  } finally {
    session.execution = execution;
  }
  return takeWarnings();
}
