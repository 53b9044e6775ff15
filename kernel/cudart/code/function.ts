import { demangle, type Signature } from "../../compiler/index.ts";
import type { ContextResource } from "../../ledger/index.ts";
import { type Entry, LoadedKernel, ParameterBlock } from "../../runtime/index.ts";
import { glue, nativeAddress } from "../glue/glue.ts";
import { invalid } from "../refusal.ts";
import type { Fatbin } from "./fatbin.ts";

/** A kernel as one context has it. */
export class LoadedFunction {
  readonly signature: Signature;
  readonly kernel: LoadedKernel;
  /** It has a reference for each place that the kernel uses as a pointer. */
  readonly block: ParameterBlock;
  /** For each reference, the parameter that it is, or is part of. */
  readonly parameters: number[] = [];
  readonly #layout: Int32Array;
  readonly #addresses: { block: number; layout: number };

  constructor({ fatbin, symbol }: DeviceFunction, context: ContextResource) {
    const code = fatbin.load(symbol, context);
    const signature = code.compilation.kernels.find((each) => each.symbol === symbol) as Signature;
    const { parameters, parameterBytes } = signature;
    this.signature = signature;
    this.block = new ParameterBlock(parameterBytes);
    for (const offset of code.imageFor(context.device).plan?.kernels[symbol]?.pointers ?? []) {
      const index = parameters.findLastIndex((each) => each.offset <= offset);
      const { offset: start, type, declared } = parameters[index];
      if (offset + 8 > start + type.bytes) continue;
      this.block.addReference(offset, !/^const\b[^*]*\*$|^[^*]*\bconst ?\*$/.test(declared));
      this.parameters.push(index);
    }
    this.kernel = new LoadedKernel(code, signature, this.block, context);
    this.#layout = Int32Array.of(
      parameters.length,
      ...parameters.flatMap(({ offset, type }) => [offset, type.bytes]),
    );
    this.#addresses = { block: nativeAddress(this.block.bytes), layout: nativeAddress(this.#layout) };
  }

  /** A copy of the arguments that a C array of pointers leads to, at their offsets. */
  pack(args: number): Buffer {
    const { block, layout } = this.#addresses;
    if (!glue().pack(block, args, layout))
      invalid("it cannot read the kernel's arguments", "The array must hold a pointer to each argument.");
    const packed = Buffer.allocUnsafe(this.block.bytes.length);
    packed.set(this.block.bytes);
    return packed;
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
    let loaded = this.#loaded.get(context);
    if (loaded?.kernel.alive) return loaded;
    loaded = new LoadedFunction(this, context);
    this.#loaded.set(context, loaded);
    return loaded;
  }

  /** The most dynamic shared memory that a launch may ask for, as things stand. */
  sharedLimit({ device, staticSharedBytes }: Entry): number {
    return this.maxDynamicSharedBytes ?? device.attribute("MAX_SHARED_MEMORY_PER_BLOCK") - staticSharedBytes;
  }
}
