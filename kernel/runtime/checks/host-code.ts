/** The C++ host code that launches a module's kernels, as far as messages need it. */
export interface HostCode {
  /** Its source texts, by name, and the execution count of their cell, or 0. */
  readonly files: Record<string, string>;
  readonly cell: number;
  /** The place of a recent launch, such as `line 58`. */
  launchedAt(launch: number): string | undefined;
  /** How that launch spelled one of its arguments. */
  argumentAt(launch: number, index: number): string | undefined;
}

/** The parts of a message that depend on the language of the host code. */
export const WORDS = {
  typescript: {
    array: "array",
    setSharedBytes: "set `sharedBytes`",
    cooperative: "`cooperative: true`",
    allocate: "cuda.empty()",
    clear: "cuda.zeros()",
    pitch: "the array's `pitch`",
    uncheck: "launch with `checks: false`",
    roundUp: "use Math.ceil(n / block), or give { threads: n }",
    smallerBlocks: "Use more blocks of fewer threads, or give { threads } and leave the block out.",
    sharedBytes: "sharedBytes",
    waitOnHost: "Call cuda.synchronize() or the stream's synchronize() first, or wait for an event.",
    waitOnStream: "Put both on one stream, or call second.wait(first.record()) between them.",
    setHeapSize: "cuda.driver.cuCtxSetLimit(cuda.driver.CU_LIMIT_MALLOC_HEAP_SIZE, bytes)",
    freeArray: "dispose()",
  },
  cpp: {
    array: "allocation",
    setSharedBytes: "that is the third value in <<< >>>",
    cooperative: "cudaLaunchCooperativeKernel",
    allocate: "cudaMalloc",
    clear: "cudaMemset",
    pitch: "the pitch that cudaMallocPitch gave",
    uncheck: "turn checks off",
    roundUp: "use (n + block - 1) / block",
    smallerBlocks: "Use more blocks of fewer threads.",
    sharedBytes: "The third value in <<< >>>",
    waitOnHost: "Call cudaDeviceSynchronize or cudaStreamSynchronize first, or wait for an event.",
    waitOnStream:
      "Put both on one stream, or call cudaEventRecord on the first and cudaStreamWaitEvent on the second between them.",
    setHeapSize: "cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes)",
    freeArray: "cudaFree",
  },
};

export type Words = (typeof WORDS)["cpp"];

export function wordsFor({ host }: { host: HostCode | undefined }): Words {
  return host ? WORDS.cpp : WORDS.typescript;
}
