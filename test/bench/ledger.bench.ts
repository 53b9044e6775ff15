// What the ledger itself costs. The driver here does nothing, so these run without a GPU.

import { withLedger } from "../../kernel/cuda/session.ts";
import * as cuda from "../../kernel/index.ts";
import { Ledger } from "../../kernel/ledger/index.ts";
import type { Bench } from "./harness.ts";

const REPEATS = 200_000;

function idleDriver() {
  let handles = 0n;
  const give = () => {
    handles += 512n;
    return handles;
  };
  const nothing = () => {};
  const giving = ["cuDevicePrimaryCtxRetain", "cuMemAlloc", "cuEventCreate"];
  const silent = ["cuInit", "cuCtxSetCurrent", "cuLaunchKernel", "cuEventRecord"];
  return {
    ...Object.fromEntries([...giving.map((name) => [name, give]), ...silent.map((name) => [name, nothing])]),
    cuDeviceGet: () => 0,
    cuDeviceGetName: () => "idle",
    cuDeviceTotalMem: () => 0,
    cuDevicePrimaryCtxGetState: () => [0, false],
    cuEventQuery: () => true,
  };
}

/** Microseconds of this process's CPU time for each call of `step`. */
function costOf(step: () => void): number {
  const before = process.cpuUsage();
  for (let i = 0; i < REPEATS; i++) step();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / REPEATS;
}

export default async function (bench: Bench): Promise<void> {
  const ledger = new Ledger(idleDriver());
  const queue = ledger.contexts.current().defaultQueue;
  const pool = withLedger(ledger, () => cuda.createPool());
  for (let i = 0; i < 3; i++) cuda.empty("float32", 256, { pool });
  const arrays = [...ledger.live].filter(({ kind }) => kind === "device");
  const [work, parameters] = [{ kind: "kernel", label: "saxpy" }, new Uint8Array(32)];

  await bench.compare({
    title: "The ledger's share of a call, in CPU time",
    unit: "µs",
    contenders: {
      "launch with 3 resources": () =>
        costOf(() => {
          for (const array of arrays) queue.use(array);
          queue.launch(work, 1n, 1, 1, 1, 256, 1, 1, 0, parameters);
        }),
      "allocate and dispose from a pool": () => costOf(() => cuda.empty("float32", 256, { pool }).dispose()),
    },
  });
}
