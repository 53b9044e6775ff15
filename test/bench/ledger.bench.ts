// What the ledger itself costs. The driver here does nothing, so these run without a GPU.

import * as cuda from "../../kernel/index.ts";
import { Ledger } from "../../kernel/ledger/index.ts";
import { session } from "../../kernel/runtime/session/session.ts";
import type { Bench } from "./harness.ts";

const REPEATS = 200_000;

function idleDriver() {
  let handles = 0n;
  const give = () => {
    handles += 512n;
    return handles;
  };
  const nothing = () => {};
  const giving = [
    "cuDevicePrimaryCtxRetain",
    "cuMemAlloc",
    "cuEventCreate",
    "cuModuleLoadData",
    "cuModuleGetFunction",
  ];
  const silent = [
    "cuInit",
    "cuCtxSetCurrent",
    "cuLaunchKernel",
    "cuEventRecord",
    "cuMemFree",
    "cuMemsetD8",
    "cuStreamSynchronize",
  ];
  return {
    ...Object.fromEntries([...giving.map((name) => [name, give]), ...silent.map((name) => [name, nothing])]),
    cuDeviceGet: () => 0,
    cuDeviceGetName: () => "idle",
    cuDeviceTotalMem: () => 0,
    cuDevicePrimaryCtxGetState: () => [0, false],
    cuEventQuery: () => true,
    cuStreamQuery: () => true,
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
  const ledger = new Ledger(idleDriver(), session);
  session.ledger = ledger;
  const queue = ledger.contexts.current().defaultQueue;
  const pool = cuda.createPool();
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

  const cu = cuda.driver;
  const fn = cu.cuModuleGetFunction(cu.cuModuleLoadData(""), "k");
  const rawCalls = () => {
    const memory = cu.cuMemAlloc(256);
    cu.cuMemsetD8(memory, 0, 256);
    cu.cuLaunchKernel(fn, 1, 1, 1, 1, 1, 1, 0, 0, BigUint64Array.of(memory));
    cu.cuMemFree(memory);
  };
  const among = (count) => () => {
    const others = Array.from({ length: count }, () => cu.cuMemAlloc(256));
    const cost = costOf(rawCalls);
    for (const other of others) cu.cuMemFree(other);
    return cost;
  };
  await bench.compare({
    title: "cuda.driver: allocate, fill, launch and free, in CPU time",
    unit: "µs",
    rounds: 5,
    contenders: { "10 live allocations": among(10), "10,000 live allocations": among(10_000) },
    targets: [{ of: "10,000 live allocations", to: "10 live allocations", atMost: 1.1 }],
  });
}
