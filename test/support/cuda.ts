import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, expect } from "vitest";
import { peekLedger } from "../../kernel/cuda/session.ts";
import * as cuda from "../../kernel/index.ts";
import { release } from "../../kernel/ledger/index.ts";
import { isUsers } from "../../kernel/ledger/tally.ts";
import { built } from "../../kernel/support/paths.ts";

export const onGpu = process.env.WARPBOOK_DEVICE === "gpu";

/**
 * Call at the top of a test file. Each test then ends with an empty ledger: whatever it left is released
 * in order, and it fails if that fails or if a fault was never reported. The primary context and loaded
 * modules stay until the file ends, since they are slow to make on a GPU.
 */
export function useCuda() {
  afterEach(() => {
    const ledger = peekLedger();
    if (!ledger) return;
    const lasting = (r) => r.kind === "module" || (r.kind === "context" && r.primary);
    try {
      cuda.synchronize();
    } finally {
      ledger.contexts.restore([]);
      release(
        [...ledger.live].filter((r) => isUsers(r) && !lasting(r)),
        "reset",
      );
    }
    expect(ledger.usage).toEqual({ device: 0, pinned: 0 });
  });
}

/** The live resources that a test can have made, without the primary context and modules. */
export function held() {
  return cuda.resources().filter(({ kind, id }) => kind !== "module" && !isPrimary(id));
}

function isPrimary(id) {
  return [...peekLedger().contexts.all].some((context) => context.id === id && context.primary);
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
