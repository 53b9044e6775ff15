import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { once } from "../../../support/once.ts";
import { built } from "../../../support/paths.ts";
import { SharedCopy } from "./slices.ts";

/** The calling thread among them. More no longer helps, as the bus is the limit by then. */
const MOST_THREADS = 8;

/** The threads that fill and empty staging buffers. They start when first asked for. */
export const copyThreads: () => SharedCopy = once(() => {
  const shared = new SharedCopy();
  // With streams of its own, a worker leaves fd 1 blocking, which C's printf needs.
  const options = { workerData: shared.memory, execArgv: [], env: {}, stdout: true, stderr: true };
  for (let threads = 1; threads < Math.min(MOST_THREADS, availableParallelism()); threads++) {
    // One that fails to start takes no slices, and the copy goes on without it.
    new Worker(built("kernel/runtime/copies/staging/worker.js"), options).on("error", () => {}).unref();
  }
  return shared;
});
