import { type LaunchConfig, LaunchRequest } from "../kernels/config.ts";
import { type Kernel, partsOf } from "../kernels/kernel.ts";
import { macroNames, unknownMacro } from "../kernels/macro-names.ts";
import { templateParametersOf } from "../kernels/template-arguments.ts";
import { type Combination, combinationsOf, type TuneOptions } from "./options.ts";
import type { Steps } from "./trial.ts";

/** The steps of each combination. What is wrong with all of them is thrown before anything is compiled. */
export class Plan {
  readonly trials: [Combination, Steps][];
  readonly #kernel: Kernel<never>;
  /** The parameters that are not in the source, and that neither `config` nor `args` has read so far. */
  readonly #unread: Set<string>;
  readonly #badConfigs: unknown[] = [];

  constructor(kernel: Kernel<never>, { parameters, config, args, check }: TuneOptions) {
    const { code } = partsOf(kernel);
    const inSource = [...templateParametersOf(kernel.signature, code), ...macroNames(code)];
    const names = Object.keys(parameters);
    const compiled = names.filter((name) => inSource.includes(name));
    this.#kernel = kernel;
    this.#unread = new Set(names.filter((name) => !compiled.includes(name)));
    this.trials = combinationsOf(parameters).map((combination) => [
      combination,
      {
        kernel: () => kernel.with(Object.fromEntries(compiled.map((name) => [name, combination[name]]))),
        config: this.#settled(() =>
          typeof config === "function" ? config(this.#watched(combination)) : config,
        ),
        args: () => (typeof args === "function" ? args(this.#watched(combination)) : args),
        check: check && ((given) => check(combination, given)),
      },
    ]);
    if (this.#badConfigs.length === this.trials.length) throw this.#badConfigs[0];
    const unused = typeof args !== "function" && this.unusedParameter();
    if (unused) throw new TypeError(unused);
  }

  /** Says what is wrong, if some parameter has had no effect so far. Most likely it is misspelt. */
  unusedParameter(): string | undefined {
    const [name] = this.#unread;
    if (name === undefined) return undefined;
    const { code } = partsOf(this.#kernel);
    const { message } = unknownMacro(name, code, templateParametersOf(this.#kernel.signature, code));
    return `${message}\n  Neither config nor args reads it, so it changes nothing.`;
  }

  #watched(combination: Combination): Combination {
    return new Proxy(combination, {
      get: (target, name) => {
        this.#unread.delete(name as string);
        return Reflect.get(target, name);
      },
    });
  }

  /** Makes and checks a config now, and gives what repeats it or its error. */
  #settled(make: () => LaunchConfig): () => LaunchConfig {
    try {
      const config = make();
      if (config === undefined)
        throw new TypeError(
          "config returned nothing\n  An arrow function's object needs parentheses: (p) => ({ grid, block }).",
        );
      new LaunchRequest().read(config);
      return () => config;
    } catch (error) {
      this.#badConfigs.push(error);
      return () => {
        throw error;
      };
    }
  }
}
