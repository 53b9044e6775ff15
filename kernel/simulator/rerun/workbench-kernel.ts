import type { PtxFunction, PtxModule } from "../../ptx/index.ts";
import { LoadedModule } from "../engine/module.ts";
import type { DebugTracer } from "../engine/tracer.ts";
import { Translation } from "../engine/translate/translation.ts";
import type { Workbench } from "./workbench.ts";

/** A kernel without checks. */
export interface KernelCode {
  module: PtxModule;
  symbol: string;
  /** Where its variables are, by symbol. Any others get their initial values. */
  variables: ReadonlyMap<string, bigint>;
}

/** A kernel on a workbench, with its translations. Loading it spoils what memory holds. */
export class WorkbenchKernel {
  private readonly module: LoadedModule;
  private readonly entry: PtxFunction;
  private readonly fast = new Map<string, Translation>();
  private readonly debug = new WeakMap<object, Translation>();

  constructor(bench: Workbench, { module, symbol, variables }: KernelCode) {
    const own: bigint[] = [];
    this.module = new LoadedModule(
      bench.machine,
      module,
      (bytes, _, name) => variables.get(name) ?? own[own.push(bench.allocate(bytes)) - 1],
    );
    for (const address of own) bench.keep(address);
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
