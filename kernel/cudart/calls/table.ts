import { once } from "../../support/once.ts";
import { buildStubs, IN_GLUE, PER_THREAD_SUFFIX } from "../glue/stubs.ts";
import { ARRAY_CALLS } from "./arrays.ts";
import { CAPTURE_CALLS, CAPTURE_CALLS_12 } from "./capture.ts";
import { COPY_CALLS } from "./copies.ts";
import { DEVICE_CALLS } from "./devices.ts";
import { ERROR_CALLS } from "./errors.ts";
import { EVENT_CALLS } from "./events.ts";
import { GRAPH_NODE_CALLS } from "./graph-nodes.ts";
import { GRAPH_CALLS, GRAPH_CALLS_12 } from "./graphs.ts";
import { KERNEL_CALLS } from "./kernels.ts";
import { MANAGED_CALLS, MANAGED_CALLS_12 } from "./managed.ts";
import { MEMORY_CALLS } from "./memory.ts";
import { PINNED_CALLS } from "./pinned.ts";
import { POOL_CALLS } from "./pools.ts";
import type { Calls, Served } from "./served.ts";
import { STREAM_CALLS } from "./streams.ts";
import { SYMBOL_CALLS } from "./symbols.ts";
import { TEXTURE_CALLS } from "./textures.ts";

const CUDA_13: Calls = {
  ...ARRAY_CALLS,
  ...CAPTURE_CALLS,
  ...COPY_CALLS,
  ...DEVICE_CALLS,
  ...ERROR_CALLS,
  ...EVENT_CALLS,
  ...GRAPH_CALLS,
  ...GRAPH_NODE_CALLS,
  ...KERNEL_CALLS,
  ...MANAGED_CALLS,
  ...MEMORY_CALLS,
  ...PINNED_CALLS,
  ...POOL_CALLS,
  ...STREAM_CALLS,
  ...SYMBOL_CALLS,
  ...TEXTURE_CALLS,
};

/** CUDA 12 has today's form of these under a suffix, and some older forms under the plain names. */
const SUFFIXES_12 = {
  cudaEventElapsedTime: "_v2",
  cudaGetDeviceProperties: "_v2",
  cudaGraphAddDependencies: "_v2",
  cudaGraphGetEdges: "_v2",
  cudaGraphNodeGetDependencies: "_v2",
  cudaGraphNodeGetDependentNodes: "_v2",
  cudaGraphRemoveDependencies: "_v2",
  cudaMemAdvise: "_v2",
  cudaMemPrefetchAsync: "_v2",
  cudaStreamGetCaptureInfo: "_v3",
};

const CUDA_12: Calls = {
  ...CUDA_13,
  ...Object.fromEntries(Object.entries(SUFFIXES_12).map(([name, suffix]) => [name + suffix, CUDA_13[name]])),
  ...CAPTURE_CALLS_12,
  ...GRAPH_CALLS_12,
  ...MANAGED_CALLS_12,
  cudaThreadSynchronize: CUDA_13.cudaDeviceSynchronize,
  cudaThreadExit: CUDA_13.cudaDeviceReset,
};

/** By the major version of CUDA. */
const TABLES: Record<number, Calls | undefined> = { 12: CUDA_12, 13: CUDA_13 };

export interface NumberedCall {
  /** As the source spells it. */
  name: string;
  toolkit: number;
  served: Served;
}

const numbered = once((): NumberedCall[] =>
  Object.entries(TABLES).flatMap(([major, calls]) =>
    Object.entries(calls as Calls).map(([symbol, served]) => ({
      name: symbol.replace(/^__|_v\d$/g, ""),
      toolkit: Number(major),
      served,
    })),
  ),
);

export function callNumbered(number: number): NumberedCall {
  return numbered()[number];
}

export function isServed(symbol: string, major: number): boolean {
  const calls = TABLES[major];
  return (
    calls !== undefined &&
    (Object.hasOwn(calls, symbol.replace(PER_THREAD_SUFFIX, "")) || IN_GLUE.includes(symbol))
  );
}

/** The path of a library that stands in for that version of NVIDIA's runtime. */
export function stubsFor(major: number): string {
  return buildStubs(
    TABLES[major] ?? {},
    numbered().findIndex(({ toolkit }) => toolkit === major),
  );
}
