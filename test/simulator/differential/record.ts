// Records what a GPU makes of the forms, the simulator's own kernels or the corpus, for replay.test.ts:
//   node scripts/run-typescript.js test/simulator/differential/record.ts forms|kernels|corpus [FOLDER]
// It needs compute capability 9.0, and goes on past whatever fails. WARPBOOK_DEVICE=sim rehearses it; the
// recording then names the simulator as its device, and the replay refuses it.
import { join } from "node:path";
import type { Driver } from "../../../kernel/driver/index.ts";
import { openNativeDriver } from "../../../kernel/driver/native/open.ts";
import * as cuda from "../../../kernel/index.ts";
import { createSimulator } from "../../../kernel/simulator/index.ts";
import { batches, keyOf, operandDigest, runBatch } from "./batches.ts";
import { corpusCases } from "./corpus.ts";
import { buffersOf, bytesOf, runKernel } from "./device.ts";
import type { Form } from "./forms.ts";
import { inputsOf, KERNELS, type KernelCase, pinnedPtx } from "./kernels.ts";
import { type Entry, RECORDINGS, writeRecording } from "./recording.ts";

const [name, folder = RECORDINGS] = process.argv.slice(2);

function openDriver(): Driver {
  if (process.env.WARPBOOK_DEVICE === "sim") return createSimulator();
  const state = openNativeDriver();
  if (state.status !== "ready") throw new Error(`There is nothing to record on: ${state.reason}`);
  return state.driver;
}

const driver = openDriver();
driver.cuInit(0);
const device = driver.simulated ? "simulator" : driver.cuDeviceGetName(0);
const entries = new Map<string, Entry>();
const save = () =>
  writeRecording(join(folder, `${name}.br`), { device, driverVersion: driver.cuDriverGetVersion(), entries });

function attempt(what: string, work: () => void) {
  try {
    work();
  } catch (error) {
    console.error(`${what}: ${error.message} ${error.log ?? ""}`);
    process.exitCode = 1;
  }
}

function recordBatch(batch: Form[]) {
  try {
    const inputs = operandDigest(batch[0]);
    for (const [index, results] of runBatch(driver, batch).entries())
      entries.set(keyOf(batch[index]), { inputs, parts: [results] });
  } catch (error) {
    const half = batch.length >> 1;
    if (half === 0) throw error;
    for (const part of [batch.slice(0, half), batch.slice(half)])
      attempt(keyOf(part[0]), () => recordBatch(part));
  }
}

const modules = new Map<string, bigint>();

/** The PTX is kept too, so that a replay does not depend on the compiler's version. */
function recordKernel(kernel: KernelCase) {
  if (!modules.has(kernel.file)) {
    const ptx = pinnedPtx(kernel.file);
    modules.set(kernel.file, driver.cuModuleLoadData(ptx));
    entries.set(kernel.file, { inputs: "", parts: [Buffer.from(ptx)] });
    // In case one of its kernels hangs.
    save();
  }
  const before = buffersOf(kernel).map(bytesOf);
  const after = runKernel(driver, modules.get(kernel.file), kernel);
  // A buffer that the kernel left alone is stored as nothing.
  const parts = after.map((bytes, index) => (bytes.equals(before[index]) ? Buffer.alloc(0) : bytes));
  entries.set(kernel.name, { inputs: inputsOf(kernel), parts });
}

const RECORDERS: Record<string, () => void> = {
  forms() {
    driver.cuCtxCreate(0, 0);
    for (const batch of batches()) attempt(keyOf(batch[0]), () => recordBatch(batch));
  },
  kernels() {
    driver.cuCtxCreate(0, 0);
    for (const kernel of KERNELS) attempt(kernel.name, () => recordKernel(kernel));
  },
  corpus() {
    cuda.setDevice(driver.simulated ? "sim" : "gpu");
    for (const { name, inputs, run } of corpusCases())
      attempt(name, () => entries.set(name, { inputs, parts: run().map(bytesOf) }));
  },
};

if (!RECORDERS[name]) throw new Error(`Say what to record: ${Object.keys(RECORDERS).join(", ")}`);
RECORDERS[name]();
save();
console.log(`${name}: recorded ${entries.size - modules.size} on ${device}`);
