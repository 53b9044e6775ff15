import { readFileSync } from "node:fs";
import { assemble } from "../../../kernel/compiler/index.ts";
import { CU, CudaError, type Driver } from "../../../kernel/driver/index.ts";
import { openNativeDriver } from "../../../kernel/driver/native/open.ts";
import { createSimulator, type SimulatorOptions } from "../../../kernel/simulator/index.ts";
import { compilePtx } from "../../support/ptx.ts";

export const onGpu = process.env.WARPBOOK_DEVICE === "gpu";

export function ptxOf(file: string, capability = 75) {
  return compilePtx(readFileSync(new URL(file, import.meta.url), "utf8"), [], capability);
}

export function simulator(options: SimulatorOptions = {}) {
  return createSimulator({ assemble: (ptx) => assemble(ptx, { capability: 90 })?.usage, ...options });
}

export function gpu() {
  const state = openNativeDriver();
  if (state.status !== "ready") throw new Error(`No GPU: ${state.reason}`);
  return state.driver;
}

/** Packs a kernel's arguments: a bigint takes 8 bytes, a number is an int, and `[x]` is a float. */
export function pack(...args: (bigint | number | [number])[]) {
  const view = new DataView(new ArrayBuffer(8 * args.length));
  let end = 0;
  for (const arg of args) {
    const size = typeof arg === "bigint" ? 8 : 4;
    const at = Math.ceil(end / size) * size;
    if (typeof arg === "bigint") view.setBigUint64(at, arg, true);
    else if (typeof arg === "number") view.setInt32(at, arg, true);
    else view.setFloat32(at, arg[0], true);
    end = at + size;
  }
  return new Uint8Array(view.buffer, 0, end);
}

/** Collects a driver's answers to a run of steps. */
export class Probe {
  readonly answers: Record<string, unknown> = {};
  private module: bigint | undefined;

  constructor(readonly d: Driver) {}

  /** Records what the step returns, or its result code if that is nothing. */
  ask(name: string, step: () => unknown) {
    try {
      this.answers[name] = step() ?? "CUDA_SUCCESS";
    } catch (error) {
      if (!(error instanceof CudaError)) throw error;
      this.answers[name] = error.code;
    }
  }

  /** Records the step's result code, and returns what it returned. */
  attempt<T>(name: string, step: () => T) {
    let value: T | undefined;
    this.ask(name, () => {
      value = step();
    });
    return value as T;
  }

  context(flags = 0) {
    this.d.cuInit(0);
    this.module = undefined;
    return this.d.cuCtxCreate(flags, 0);
  }

  /** The kernels of kernels.cu, loaded in the context that was made last. */
  loaded() {
    this.module ??= this.d.cuModuleLoadData(ptxOf("kernels.cu"));
    return this.module;
  }

  kernel(name: string) {
    return this.d.cuModuleGetFunction(this.loaded(), name);
  }

  launch(fn: bigint, parameters = pack(), { threads = 1, stream = 0n, shared = 0 } = {}) {
    this.d.cuLaunchKernel(fn, 1, 1, 1, threads, 1, 1, shared, stream, parameters);
  }

  zeroed(bytes: number) {
    const address = this.d.cuMemAlloc(bytes);
    this.d.cuMemsetD8(address, 0, bytes);
    this.d.cuCtxSynchronize();
    return address;
  }

  ints(address: bigint, count = 1) {
    const values = new Int32Array(count);
    this.d.cuMemcpyDtoH(values, address, values.byteLength);
    return [...values];
  }

  floats(address: bigint, count = 1) {
    return [...new Float32Array(Int32Array.from(this.ints(address, count)).buffer)];
  }

  /** Starts a kernel that runs until `stop()`, or for a few seconds. */
  spin(flags = CU.CU_STREAM_NON_BLOCKING) {
    const { d } = this;
    const flag = this.zeroed(8);
    const one = d.cuMemHostAlloc(4, 0);
    new Int32Array(d.hostBuffer(one, 4))[0] = 1;
    const [stream, side] = [d.cuStreamCreate(flags), d.cuStreamCreate(CU.CU_STREAM_NON_BLOCKING)];
    this.launch(this.kernel("spin"), pack(flag, 8_000_000), { stream });
    const stop = () => {
      d.cuMemcpyHtoDAsync(flag, one, 4, side);
      d.cuStreamSynchronize(side);
    };
    return { stream, stop, turnsLeft: () => this.ints(flag, 2)[1] };
  }
}

export type Groups = Record<string, (p: Probe, d: Driver) => void>;
