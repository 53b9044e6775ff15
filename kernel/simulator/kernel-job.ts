import { writeSync } from "node:fs";
import { CU, type LaunchDescriptor, type ResultName } from "../driver/index.ts";
import type { Observation } from "./analysis/observation.ts";
import { addressOf, createHeap, offsetOf } from "./engine/index.ts";
import type { DeviceFault, Heap, Launch, LaunchHost, LaunchState, Loan } from "./engine/types.ts";
import type { Machine } from "./machine.ts";
import type { Registration } from "./memory/host.ts";
import type { Allocation } from "./memory/space.ts";
import type { Context, Kernel } from "./objects.ts";
import { Refusal } from "./refusal.ts";
import type { Job, StepResult } from "./scheduler.ts";

const FAULT_CODES: Record<DeviceFault["kind"], ResultName> = {
  "illegal-address": "CUDA_ERROR_ILLEGAL_ADDRESS",
  misaligned: "CUDA_ERROR_MISALIGNED_ADDRESS",
  "illegal-instruction": "CUDA_ERROR_ILLEGAL_INSTRUCTION",
  assert: "CUDA_ERROR_ASSERT",
  trap: "CUDA_ERROR_LAUNCH_FAILED",
  // A GPU would hang, or be stopped by its watchdog.
  deadlock: "CUDA_ERROR_LAUNCH_TIMEOUT",
  "out-of-memory": "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
};

/** Mirroring this much takes about as long as a slice, so larger ranges get more slices per mirroring. */
const MIRRORED_BYTES_PER_SLICE = 2 ** 20;

const NO_HEAP: Heap = { malloc: () => 0n, free: () => false };

/** One execution of a kernel, from the queue's point of view. */
export class KernelJob implements Job {
  private readonly machine: Machine;
  private readonly kernel: Kernel;
  private readonly config: LaunchDescriptor;
  private readonly parameters: Uint8Array;
  private launch?: Launch;
  private observation?: Observation;
  private reported = false;
  private cancelled = false;
  private output = { stdout: "", stderr: "" };

  constructor(machine: Machine, kernel: Kernel, config: LaunchDescriptor, parameters: Uint8Array) {
    this.machine = machine;
    this.kernel = kernel;
    this.config = config;
    this.parameters = parameters;
  }

  get blocksDone(): number {
    return this.launch?.blocksDone ?? 0;
  }

  step(): StepResult {
    const { machine } = this;
    if (this.cancelled) return "done";
    const { blocksDone } = this;
    let state: LaunchState;
    try {
      state = this.runSlices();
    } catch (error) {
      // Left at the head of its stream, this launch would fail every later wait in the same way.
      machine.fail("CUDA_ERROR_LAUNCH_FAILED", `The simulator failed in ${this.kernel.code.name}: ${error}`);
      return "done";
    } finally {
      this.flush();
    }
    if (state === "running" || state === "stalled") {
      this.report(false);
      return state === "running" && this.blocksDone !== blocksDone ? "advanced" : state;
    }
    const fault = this.launch?.fault;
    const explained = this.end(fault);
    if (fault && !explained) machine.fail(FAULT_CODES[fault.kind], describe(fault));
    return "done";
  }

  cancel(): void {
    this.cancelled = true;
    this.launch?.cancel();
    this.end();
  }

  private runSlices(): LaunchState {
    const { host } = this.machine;
    this.launch ??= this.start();
    const { launch } = this;
    const mirrors = this.mirrors();
    const slices = mirrors.reduce((sum, { length }) => sum + length, 0) / MIRRORED_BYTES_PER_SLICE;
    return host.mirrored(mirrors, () => {
      let state = launch.run();
      for (let slice = 1; slice < slices && state === "running"; slice++) state = launch.run();
      return state;
    });
  }

  private mirrors(): Registration[] {
    return [...this.machine.host.registrations].filter(({ mirror }) => mirror && this.mayReach(mirror));
  }

  private start(): Launch {
    const { machine, kernel, config, parameters } = this;
    const { context } = kernel.module;
    this.observation = machine.analyzer.observe(kernel, config, parameters);
    if (!this.observation) this.assumeWritten();
    const host: LaunchHost = {
      print: (text, stream) => {
        this.output[stream] += text;
      },
      texture: (handle) => machine.textures.find(handle)?.value,
      textures: () =>
        new Map(Array.from(machine.textures.entries(), ([handle, { value }]) => [handle, value])),
      surface: (handle) => machine.surfaces.find(handle)?.value,
      heap: () => heapOf(machine, context),
      borrow: (bytes) => borrow(machine, context, bytes),
      extentAt(offset) {
        const allocation = machine.space.find(offset);
        return allocation && [allocation.offset, allocation.offset + allocation.bytes];
      },
    };
    return kernel.code.launch({
      grid: config.grid,
      block: config.block,
      dynamicSharedBytes: config.sharedMemBytes,
      cooperative: config.cooperative,
      multiprocessors: context.device.limits.MULTIPROCESSOR_COUNT,
      // What a slice changes in a mirror goes out to the host, where it could not be undone.
      serial: this.mirrors().length > 0,
      parameters,
      host,
      observer: this.observation,
    });
  }

  /** Nobody sees what an unobserved launch writes, so none of what it can reach may raise an alarm later. */
  private assumeWritten(): void {
    const { space } = this.machine;
    const reachable = this.kernel.module.loadsPointers
      ? space.all()
      : this.pointers().map((offset) => space.find(offset));
    for (const allocation of reachable) {
      if (allocation?.kind === "device") space.unwritten.set(allocation.offset, allocation.bytes, false);
    }
  }

  private mayReach({ offset, bytes }: Allocation): boolean {
    return (
      this.kernel.module.loadsPointers || this.pointers().some((at) => at >= offset && at <= offset + bytes)
    );
  }

  /** Every aligned word of the parameters, read as an address: structs hold pointers too. */
  private pointers(): number[] {
    const { buffer, length } = this.parameters;
    return Array.from(new BigUint64Array(buffer, 0, length >> 3), offsetOf);
  }

  /** Whether the analysis has made the fault one of its findings. */
  private end(fault?: DeviceFault): boolean {
    const { observation } = this;
    this.observation = undefined;
    if (this.reported) this.report(true);
    return observation?.finish(fault) ?? false;
  }

  private report(ended: boolean): void {
    const { blocksDone = 0, blockCount: blocks = 0 } = this.launch ?? {};
    this.reported = !ended;
    this.machine.options.onProgress?.({ entry: this.kernel.code.name, blocksDone, blocks, ended });
  }

  private flush(): void {
    const print = this.machine.options.print ?? printToDescriptor;
    const { stdout, stderr } = this.output;
    this.output = { stdout: "", stderr: "" };
    if (this.machine.options.isMuted?.()) return;
    if (stdout) print(stdout, "stdout");
    if (stderr) print(stderr, "stderr");
  }
}

function heapOf({ space }: Machine, context: Context): Heap {
  try {
    if (!context.heap) {
      const { offset, bytes } = space.allocate("heap", context, context.limits[CU.CU_LIMIT_MALLOC_HEAP_SIZE]);
      context.heap = createHeap(addressOf(offset), bytes);
    }
    return context.heap;
  } catch (error) {
    if (error instanceof Refusal) return NO_HEAP;
    throw error;
  }
}

function borrow({ space }: Machine, context: Context, bytes: number): Loan | undefined {
  try {
    const allocation = space.allocate("workspace", context, bytes);
    return { offset: allocation.offset, release: () => space.free(allocation) };
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function describe({ message, source, ptxLine, thread, block }: DeviceFault): string {
  const where = source ? `line ${source.line} of ${source.file}` : `PTX line ${ptxLine}`;
  return `${message} (${where}; thread ${thread.join(",")} of block ${block.join(",")})`;
}

function printToDescriptor(text: string, stream: "stdout" | "stderr"): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(stream === "stdout" ? 1 : 2, bytes, written);
    } catch (error) {
      // Node makes a piped descriptor non-blocking: wait for the reader. If it has gone, so has the text.
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}
