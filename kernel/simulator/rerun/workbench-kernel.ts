import type { PtxFunction, PtxModule } from "../../ptx/index.ts";
import { addressOf } from "../engine/memory.ts";
import { LoadedModule } from "../engine/module.ts";
import type { DebugTracer } from "../engine/tracer.ts";
import { Translation } from "../engine/translate/translation.ts";
import type { Part, Workbench } from "./workbench.ts";

/** A kernel without checks. */
export interface KernelCode {
  module: PtxModule;
  symbol: string;
  /** Where its variables are, by symbol. Any others get their initial values. */
  variables: ReadonlyMap<string, bigint>;
}

const loaded = new WeakMap<PtxModule, Map<string, WorkbenchKernel>>();

/** A kernel on a workbench, with its translations. Loading it spoils what memory holds. */
export class WorkbenchKernel {
  private readonly module: LoadedModule;
  private readonly entry: PtxFunction;
  private readonly fast = new Map<string, Translation>();
  private readonly debug = new WeakMap<object, Translation>();

  /** Its variables that the launch has no values for, with their initial ones. */
  private readonly own: Part[] = [];
  /** The addresses that its code has built in. */
  private readonly placement: string;

  /** One that was loaded for an earlier launch serves again if it can, since hot code has been compiled for SIMD. */
  static on(bench: Workbench, code: KernelCode): WorkbenchKernel {
    const placement = [bench.ownEnd, ...code.variables].join();
    const kernels = loaded.get(code.module) ?? new Map<string, WorkbenchKernel>();
    const known = kernels.get(code.symbol);
    if (known?.placement === placement) {
      for (const part of known.own) bench.adopt(part);
      return known;
    }
    const kernel = new WorkbenchKernel(bench, code, placement);
    loaded.set(code.module, kernels.set(code.symbol, kernel));
    return kernel;
  }

  private constructor(bench: Workbench, { module, symbol, variables }: KernelCode, placement: string) {
    const { machine } = bench;
    const allocate = (bytes: number): bigint =>
      addressOf(this.own[this.own.push(bench.allocate(bytes)) - 1].start);
    bench.occupy();
    this.placement = placement;
    this.module = new LoadedModule(
      machine,
      module,
      (bytes, _, name) => variables.get(name) ?? allocate(bytes),
    );
    for (const part of this.own) part.bytes = machine.memory.bytes.slice(part.start, part.end);
    this.entry = this.module.function(symbol) as PtxFunction;
  }

  translation(mode: "plain" | "observed"): Translation {
    const translation = this.fast.get(mode) ?? new Translation(this.module, this.entry, mode);
    this.fast.set(mode, translation);
    return translation;
  }

  debugTranslation(select: DebugTracer["select"]): Translation {
    const key = select ?? this;
    const translation = this.debug.get(key) ?? new Translation(this.module, this.entry, "debug", select);
    this.debug.set(key, translation);
    return translation;
  }
}
