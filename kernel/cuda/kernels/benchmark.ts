import { CudaError } from "../../driver/index.ts";
import type { Queue } from "../../ledger/index.ts";
import { type ObjectCode, session } from "../../runtime/index.ts";
import type { Launcher } from "./launcher.ts";
import { preserving } from "./preserve.ts";

export interface Timing {
  /** `NaN` on the simulator. */
  medianMs: number;
  minMs: number;
  /** How many launches were timed. */
  runs: number;
  simulated: boolean;
}

const FEWEST_RUNS = 3;
const MOST_RUNS = 100;
const BUDGET_MS = 250;

function measure(launcher: Launcher, queue: Queue, restore: () => void): number[] {
  const { ledger, context } = queue;
  const [start, end] = [context.createEvent({ internal: true }), context.createEvent({ internal: true })];
  session.scopes.current?.add(start);
  session.scopes.current?.add(end);
  // Every run starts from the caller's data: a second run on the first one's results may take another path.
  const run = (checks: boolean): number => {
    // The copies of a specialization's variables are no part of its time.
    launcher.loadedIn(context).mirror?.copyIn(queue);
    ledger.call(start, "cuEventRecord", start.handle, queue.handle);
    launcher.enqueue(queue, checks, false);
    ledger.call(end, "cuEventRecord", end.handle, queue.handle);
    restore();
    queue.wait();
    ledger.call(end, "cuEventSynchronize", end.handle);
    return ledger.call(end, "cuEventElapsedTime", start.handle, end.handle);
  };
  // A faulty kernel is found here, before an unchecked launch can ruin the process.
  if (launcher.request.checks ?? session.settings.checks) run(true);
  if (ledger.driver.simulated) return [run(false)];
  const warmUpMs = run(false);
  const runs = Math.min(Math.max(Math.floor(BUDGET_MS / warmUpMs), FEWEST_RUNS), MOST_RUNS);
  return Array.from({ length: runs }, () => run(false));
}

/** Times the launch that was last prepared. */
export function benchmark(launcher: Launcher, code: ObjectCode, queue: Queue): Timing {
  const { ledger, context } = queue;
  if (context.capturing) {
    throw new CudaError(
      "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
      "cuStreamSynchronize",
      "benchmark() waits for its launches, so it cannot run inside capture()",
    );
  }
  ledger.drainDevice(context.device);
  context.wait();
  const { timing } = ledger;
  const run = (): Timing => {
    ledger.timing = false;
    const times = preserving(launcher, code, queue, (restore) => measure(launcher, queue, restore)).sort(
      (a, b) => a - b,
    );
    const middle = (times.length - 1) / 2;
    const medianMs = (times[Math.floor(middle)] + times[Math.ceil(middle)]) / 2;
    return { medianMs, minMs: times[0], runs: times.length, simulated: ledger.driver.simulated };
  };
  return session.unwind.protect(run, () => {
    ledger.timing = timing;
  });
}
