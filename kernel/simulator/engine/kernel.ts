import type { PtxFunction } from "../../ptx/index.ts";
import { layOut, variableBytes } from "../../ptx/index.ts";
import { MAX_PARAMETER_BYTES } from "./layout.ts";
import type { LoadedModule } from "./module.ts";
import { GridLaunch } from "./run/launch.ts";
import { type Mode, Translation } from "./translate/translation.ts";
import { type EngineKernel, type Launch, type LaunchOptions, LoadError } from "./types.ts";

export class LoadedKernel implements EngineKernel {
  readonly name: string;
  readonly parameters: { offset: number; size: number }[];
  readonly parameterBytes: number;
  readonly staticSharedBytes: number;
  readonly localBytes: number;
  private readonly translations: Partial<Record<Mode, Translation>> = {};
  private readonly module: LoadedModule;
  private readonly source: PtxFunction;

  constructor(module: LoadedModule, source: PtxFunction, observed: boolean) {
    this.module = module;
    this.source = source;
    this.name = source.name;
    const { offsets, bytes } = layOut(source.params);
    this.parameters = source.params.map((param, index) => ({
      offset: offsets[index],
      size: variableBytes(param),
    }));
    this.parameterBytes = bytes;
    if (bytes > MAX_PARAMETER_BYTES) {
      const problem = `${this.name} has ${bytes} bytes of parameters; the limit is ${MAX_PARAMETER_BYTES}`;
      throw new LoadError(problem, { ptxLine: source.line }, false);
    }
    this.refuseClusters();
    // Lowering visits every instruction, so whatever cannot run is refused now. A checked kernel will be observed.
    const checked = module
      .flat(source)
      .code.some((statement) => "inserted" in statement && statement.inserted);
    const translation = this.translation(checked || observed ? "observed" : "plain");
    this.staticSharedBytes = translation.staticSharedBytes;
    this.localBytes = translation.kernel.localBytes;
  }

  private refuseClusters(): void {
    const { directives, line } = this.source;
    const directive = directives.find(
      ({ name }) => name === "reqnctapercluster" || name === "explicitcluster",
    );
    if (!directive) return;
    const body = this.module.flat(this.source);
    // What checks put at the kernel's start has no line in the source.
    const first = body.code
      .flatMap((statement) =>
        statement.kind === "instruction" ? this.module.positionOf(statement, body) : [],
      )
      .find(({ source }) => source);
    const position = { ...first, ptxLine: line };
    throw new LoadError(
      `The simulator does not support thread block clusters (\`.${directive.name}\`)`,
      position,
      true,
    );
  }

  private translation(mode: Mode): Translation {
    this.translations[mode] ??= new Translation(this.module, this.source, mode);
    return this.translations[mode];
  }

  launch(options: LaunchOptions): Launch {
    const { observer } = options;
    const mode = observer?.profile ? "lockstep" : "observed";
    return new GridLaunch(this.translation(observer ? mode : "plain"), options);
  }
}
