import { CudaError } from "../../driver/index.ts";
import type { Queue, Resource, Work } from "../../ledger/index.ts";
import { freeDeviceMemory, type ObjectCode, session } from "../../runtime/index.ts";
import { scope } from "../lifetimes/scope.ts";
import type { Launcher } from "./launcher.ts";

export interface Timing {
  /** `NaN` on the simulator. */
  medianMs: number;
  minMs: number;
  /** How many launches were timed. */
  runs: number;
  simulated: boolean;
}

/** Memory that a kernel may change. */
interface Range {
  resource: Resource;
  address: bigint;
  bytes: number;
}

const FEWEST_RUNS = 3;
const MOST_RUNS = 100;
const BUDGET_MS = 250;

const COPY: Work = { kind: "copy", label: "benchmark", internal: true };

function writableRanges({ args }: Launcher, code: ObjectCode, queue: Queue): Range[] {
  const arrays = args.references.flatMap(({ region, writable }) => {
    if (!region || !writable) return [];
    region.touch();
    return [{ resource: region.resource, address: region.address, bytes: region.layout.extent }];
  });
  const loaded = code.loadedIn(queue.context);
  const variables = code.compilation.variables
    .filter(({ space }) => space === "global")
    .map(({ symbol, bytes }) => ({ resource: loaded, address: loaded.addressOf(symbol), bytes }));
  return [...arrays, ...variables].filter(({ bytes }) => bytes > 0);
}

/** Copies the ranges aside, on the device, and gives what puts them back. The copies end with the scope. */
function save(ranges: Range[], queue: Queue): () => void {
  const { ledger, context } = queue;
  const copy = (to: Range, from: Range): void => {
    queue.use(to.resource);
    queue.use(from.resource);
    queue.submit(COPY, (stream) =>
      ledger.call(queue, "cuMemcpyDtoDAsync", to.address, from.address, to.bytes, stream),
    );
  };

  const backups = ranges.map((range) => {
    const { bytes } = range;
    const spec = { kind: "device", internal: true, bytes, destroy: freeDeviceMemory } as const;
    const resource = context.acquire(spec, (made) => {
      const address = ledger.call(made, "cuMemAlloc", bytes);
      session.scopes.current?.add(made);
      return address;
    });
    const backup = { resource, address: resource.handle, bytes };
    copy(backup, range);
    return backup;
  });
  return () => {
    for (const [index, range] of ranges.entries()) copy(range, backups[index]);
  };
}

function measure(launcher: Launcher, queue: Queue, restore: () => void): number[] {
  const { ledger, context } = queue;
  const [start, end] = [context.createEvent({ internal: true }), context.createEvent({ internal: true })];
  session.scopes.current?.add(start);
  session.scopes.current?.add(end);
  // Every run starts from the caller's data: a second run on the first one's results may take another path.
  const run = (checks: boolean): number => {
    ledger.call(start, "cuEventRecord", start.handle, queue.handle);
    launcher.enqueue(queue, checks);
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
    const times = scope(() =>
      measure(launcher, queue, save(writableRanges(launcher, code.base ?? code, queue), queue)),
    ).sort((a, b) => a - b);
    const middle = (times.length - 1) / 2;
    const medianMs = (times[Math.floor(middle)] + times[Math.ceil(middle)]) / 2;
    return { medianMs, minMs: times[0], runs: times.length, simulated: ledger.driver.simulated };
  };
  return session.unwind.protect(run, () => {
    ledger.timing = timing;
  });
}
