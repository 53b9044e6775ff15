import { demangle, type Signature } from "../../compiler/index.ts";
import type { ContextResource } from "../../ledger/index.ts";
import { type Entry, LoadedKernel, ParameterBlock } from "../../runtime/index.ts";
import { glue, nativeAddress } from "../glue/glue.ts";
import { explainingSimulator } from "../mistakes/crashes.ts";
import { invalid } from "../refusal.ts";
import { Binder } from "../work/bounds.ts";
import type { Fatbin } from "./fatbin.ts";

const CONST_POINTER = /^const\b[^*]*\*$|^[^*]*\bconst ?\*$/;

/** A kernel as one context has it. */
export class LoadedFunction {
  readonly signature: Signature;
  readonly kernel: LoadedKernel;
  /** The block from which it is launched, and that block's words. */
  readonly block: ParameterBlock;
  readonly args: Int32Array;
  /** One for each place in the block that the kernel uses as a pointer. */
  readonly binders: Binder[] = [];
  readonly #layout: Int32Array;
  readonly #addresses: { args: number; layout: number };

  constructor({ fatbin, symbol }: DeviceFunction, context: ContextResource) {
    const code = fatbin.load(symbol, context);
    const signature = code.compilation.kernels.find((each) => each.symbol === symbol) as Signature;
    const { parameters, parameterBytes } = signature;
    const block = new ParameterBlock(parameterBytes);
    for (const offset of code.imageFor(context.device).plan?.kernels[symbol]?.pointers ?? []) {
      const index = parameters.findLastIndex((each) => each.offset <= offset);
      const { offset: start, type, declared } = parameters[index];
      if (offset % 4 !== 0 || offset + 8 > start + type.bytes) continue;
      this.binders.push(
        new Binder(block.addReference(offset, !CONST_POINTER.test(declared)), index, context),
      );
    }
    this.signature = signature;
    this.block = block;
    this.kernel = new LoadedKernel(code, signature, block, context);
    explainingSimulator(symbol, context, () => this.kernel.plain);
    this.args = new Int32Array(block.bytes.buffer);
    this.#layout = Int32Array.of(
      parameters.length,
      ...parameters.flatMap(({ offset, type }) => [offset, type.bytes]),
    );
    this.#addresses = { args: nativeAddress(this.args), layout: nativeAddress(this.#layout) };
  }

  /** Fills the block with the arguments that a C array of pointers leads to. */
  pack(pointers: number): void {
    if (!glue().pack(this.#addresses.args, pointers, this.#addresses.layout))
      invalid("it cannot read the kernel's arguments", "The array must hold a pointer to each argument.");
  }
}

/** A `__global__` function, with what the program has set for it. That outlasts a reset, as in NVIDIA's runtime. */
export class DeviceFunction {
  readonly fatbin: Fatbin;
  /** The address by which host code knows it. */
  readonly standIn: number;
  readonly symbol: string;
  maxDynamicSharedBytes: number | undefined = undefined;
  carveout = -1;
  #name: string | undefined;
  /** By device. */
  readonly #latest: LoadedFunction[] = [];
  readonly #loaded = new WeakMap<ContextResource, LoadedFunction>();

  constructor(fatbin: Fatbin, standIn: number, symbol: string) {
    this.fatbin = fatbin;
    this.standIn = standIn;
    this.symbol = symbol;
  }

  get name(): string {
    this.#name ??= demangle(this.symbol).name;
    return this.#name;
  }

  in(context: ContextResource): LoadedFunction {
    const { ordinal } = context.device;
    const latest = this.#latest[ordinal];
    if (latest?.kernel.context === context && latest.kernel.alive) return latest;
    const known = this.#loaded.get(context);
    this.#latest[ordinal] = known?.kernel.alive ? known : new LoadedFunction(this, context);
    this.#loaded.set(context, this.#latest[ordinal]);
    return this.#latest[ordinal];
  }

  /** The most dynamic shared memory that a launch may ask for, as things stand. */
  sharedLimit({ device, staticSharedBytes }: Entry): number {
    return this.maxDynamicSharedBytes ?? device.attribute("MAX_SHARED_MEMORY_PER_BLOCK") - staticSharedBytes;
  }
}
