import { inspect } from "node:util";
import type { Signature } from "../../compiler/index.ts";
import { KernelDebug } from "../../debugger/index.ts";
import { CU } from "../../driver/index.ts";
import { type Entry, type ObjectCode, session } from "../../runtime/index.ts";
import { checkOptions } from "../../support/validate.ts";
import { analyze } from "../analysis/analyze.ts";
import type { KernelAnalysis } from "../analysis/report.ts";
import { capture } from "../debug/capture.ts";
import { regionOf } from "../memory/array.ts";
import { benchmark, type Timing } from "./benchmark.ts";
import { type Dimensions, type LaunchConfig, LaunchRequest } from "./config.ts";
import { Launcher } from "./launcher.ts";
import { type Listing, type ListingForm, listingOf } from "./listing.ts";
import type { Module } from "./module.ts";
import { prototypeOf } from "./names.ts";
import type { DeclaredTypes } from "./struct-sizes.ts";
import type { Macros } from "./variants.ts";

/** What a kernel needs of the current device, without checks. */
export interface KernelAttributes {
  /** Per thread. */
  registers: number;
  /** Static shared memory, per block. */
  sharedBytes: number;
  /** Per thread: local arrays and spilled registers. */
  localBytes: number;
  /** The largest block that it can be launched with. */
  maxThreadsPerBlock: number;
  /** The most that a launch's `sharedBytes` can be. */
  maxDynamicSharedBytes: number;
}

/** How much of a multiprocessor a kernel can fill. */
export interface Occupancy {
  blocksPerMultiprocessor: number;
  warpsPerMultiprocessor: number;
  /** Of the most warps that a multiprocessor holds, from 0 to 1. */
  fraction: number;
  /** The most blocks that are resident at once, which is the largest cooperative grid. */
  maxActiveBlocks: number;
}

/** What a kernel is made of, for a sweep. */
export let partsOf: (kernel: Kernel<never>) => { code: ObjectCode; launcher: Launcher };

/** A `__global__` function. It belongs to no context: it is loaded wherever it is launched. */
export class Kernel<Args extends unknown[] = unknown[]> {
  /** The module that it came from, which has its `__device__` and `__constant__` variables. */
  readonly module: Module;
  /** Its name and its parameters, with their C++ types. */
  readonly signature: Signature;
  readonly #code: ObjectCode;
  readonly #launcher: Launcher;
  readonly #vary: (macros: Macros) => Kernel;

  static {
    partsOf = (kernel) => ({ code: kernel.#code, launcher: kernel.#launcher });
  }

  /** @internal */
  constructor(
    module: Module,
    code: ObjectCode,
    signature: Signature,
    vary: (macros: Macros) => Kernel,
    declaredTypes?: DeclaredTypes,
  ) {
    this.module = module;
    this.signature = signature;
    this.#code = code;
    this.#vary = vary;
    this.#launcher = new Launcher(code, signature, declaredTypes);
  }

  /** Its name in the source. */
  get name(): string {
    return this.signature.name;
  }

  /** Its module's PTX, without checks. Empty for a cubin. `listing("ptx")` shows this kernel's, by source line. */
  get ptx(): string {
    return this.#code.compilation.ptx;
  }

  /**
   * Queues a launch and returns at once. Each argument is converted to its parameter's type, or refused
   * with a `TypeError` or `RangeError`. A fault surfaces at the next wait, or at the end of the cell.
   */
  launch(config: LaunchConfig, ...args: Args): void {
    if (session.hooks.beforeLaunch !== undefined) this.#announce(config, args);
    this.#launcher.launch(config, args);
  }

  /**
   * Times it with events, without checks, after a warm-up. Its arrays and module variables are put back
   * after every run. Simulated times are `NaN`.
   */
  benchmark(config: LaunchConfig, ...args: Args): Timing {
    return benchmark(this.#launcher, this.#code, this.#launcher.prepare(config, args));
  }

  /**
   * Runs it on the simulator, on copies of its arguments, from either device. It gives the faults (races and
   * uninitialised reads among them) and, per source line, memory transactions, bank conflicts and divergence.
   */
  analyze(config: LaunchConfig, ...args: Args): KernelAnalysis {
    return analyze(this.#launcher, this.signature, this.#code, config, args, false);
  }

  /**
   * Copies a launch, from either device, to look into it on the simulator: step through any thread, or ask where any
   * element came from. The launch itself does not happen, and the arrays stay as they are.
   */
  debug(config: LaunchConfig, ...args: Args): KernelDebug {
    return new KernelDebug(capture(this.#launcher, this.signature, this.#code, config, args), regionOf);
  }

  /**
   * The kernel compiled again with other values for its macros, constants or template parameters:
   * `matmul.with({ TILE: 32, REAL: "double" })`. It sees this kernel's `__constant__` and `__device__` variables.
   */
  with(macros: Macros): Kernel {
    return this.#vary(macros);
  }

  /**
   * Its instructions beside their source lines, with its registers and spills. `"sass"` is the machine code for the
   * current device, and needs no GPU.
   */
  listing(form: ListingForm = "ptx"): Listing {
    return listingOf(this.#code, this.signature, form);
  }

  /** Its registers, its shared and local memory, and its limits on the current device. */
  get attributes(): KernelAttributes {
    const entry = this.#entry();
    return {
      registers: entry.registers,
      sharedBytes: entry.staticSharedBytes,
      localBytes: entry.attribute(CU.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
      maxThreadsPerBlock: entry.maxThreads,
      maxDynamicSharedBytes: entry.maxDynamicSharedBytes,
    };
  }

  /** How many blocks of this size a multiprocessor of the current device holds. One that cannot launch throws. */
  occupancy(block: Dimensions, options?: { sharedBytes?: number }): Occupancy {
    const { sharedBytes } = checkOptions(options, "occupancy", ["sharedBytes"]);
    const geometry = new LaunchRequest();
    geometry.read({ grid: 1, block: block ?? null, sharedBytes });
    const entry = this.#entry();
    const refusal = entry.admit(geometry);
    if (refusal) throw refusal;
    const { device } = entry;
    const warp = device.attribute("WARP_SIZE");
    const blocks = entry.blocksPerMultiprocessor(geometry.block.count, geometry.sharedBytes);
    const warps = blocks * Math.ceil(geometry.block.count / warp);
    return {
      blocksPerMultiprocessor: blocks,
      warpsPerMultiprocessor: warps,
      fraction: (warps * warp) / device.attribute("MAX_THREADS_PER_MULTIPROCESSOR"),
      maxActiveBlocks: blocks * device.attribute("MULTIPROCESSOR_COUNT"),
    };
  }

  toString(): string {
    const label = this.#code.origin?.label;
    return `Kernel ${prototypeOf(this.signature)}${label ? ` with ${label}` : ""}`;
  }

  [inspect.custom](): string {
    return this.toString();
  }

  /** Apart from `launch`, where its closure would cost every call an allocation. */
  #announce(config: LaunchConfig, args: Args): void {
    session.hooks.beforeLaunch?.(this.name, () =>
      analyze(this.#launcher, this.signature, this.#code, config, args, true),
    );
  }

  #entry(): Entry {
    return this.#launcher.loadedIn(session.context()).plain;
  }
}
