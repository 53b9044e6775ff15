import type { Call } from "../call.ts";
import type { Stream } from "../work/streams.ts";

const MOST_CALLS = 10_000;
/** What nvcc adds, to register kernels and to pass on a launch's configuration. */
const FROM_NVCC = /^cuda(Register|Unregister|InitModule|GetKernel|(Push|Pop)CallConfiguration)/;

/** One call that a program made of the CUDA runtime. */
export interface RuntimeCall {
  /** Such as `cudaMemcpyAsync`. A `<<< >>>` is `cudaLaunchKernel`. */
  call: string;
  line: number;
  /** 0 for the default stream. The others count from 1, in the order in which they were first used. */
  stream?: number;
  /** The kernel that it launches. */
  kernel?: string;
  /** What it copies. `pinned` says whether one side is pinned host memory. */
  copy?: { from: "host" | "device"; to: "host" | "device"; bytes: number; pinned: boolean };
}

/** A program's first calls, as its source has them. Unlike the driver's calls, they do not depend on the device. */
export class CallLog {
  readonly calls: RuntimeCall[] = [];
  readonly #numbers = new Map<Stream, number>();

  add({ name, site, kernel, copy, usedStream }: Call): void {
    if (this.calls.length >= MOST_CALLS || name === "" || FROM_NVCC.test(name)) return;
    this.calls.push({
      call: name,
      line: site.line,
      stream: usedStream && this.#numberOf(usedStream),
      kernel,
      copy,
    });
  }

  #numberOf(stream: Stream): number {
    if (stream.legacy) return 0;
    const number = this.#numbers.get(stream) ?? this.#numbers.size + 1;
    this.#numbers.set(stream, number);
    return number;
  }
}
