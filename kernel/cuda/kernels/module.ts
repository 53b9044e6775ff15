import { inspect } from "node:util";
import { parameterTypes, type Signature, type Source } from "../../compiler/index.ts";
import { CudaError } from "../../driver/index.ts";
import { compileCode, type ObjectCode, session, targetOf } from "../../runtime/index.ts";
import { listed } from "../../support/format.ts";
import { refuseCloning } from "../../support/threads.ts";
import { show } from "../../support/validate.ts";
import type { DeviceArray } from "../memory/array.ts";
import type { DType } from "../memory/dtypes.ts";
import { constantsIn, dtypeIn, requireSource } from "./definitions.ts";
import { Kernel } from "./kernel.ts";
import { macroNames, unknownMacro } from "./macro-names.ts";
import { matching, overloadName, prototypeOf, spellingsOf } from "./names.ts";
import { templateParametersOf, withTemplateArguments } from "./template-arguments.ts";
import { variableArray } from "./variables.ts";
import { labelOf, type Macros, readMacros, type Values, Variants } from "./variants.ts";

/** What a module was compiled to, and in which cell. */
export let codeOf: (module: Module) => ObjectCode;

function requireName(name: unknown, call: string): void {
  if (typeof name === "string" && /^[^\n\0]+$/.test(name)) return;
  throw new TypeError(`${call} takes a name, but got ${show(name)}`);
}

/** Compiled kernels, and the `__device__` and `__constant__` variables that they share. */
export class Module {
  readonly #code: ObjectCode;
  readonly #source: Source | undefined;

  /** By symbol, and by each name that was asked for. */
  readonly #kernels = new Map<string, Kernel>();
  /** For what `with` made: the module whose variables it shares, and all the values that differ from the source's. */
  readonly #parent: Module | undefined;
  readonly #values: Values;
  #variants: Variants<Module> | undefined;

  static {
    codeOf = (module) => module.#code;
  }

  /** @internal */
  constructor(code: ObjectCode, parent?: Module, values: Values = new Map()) {
    refuseCloning(this);
    this.#code = code;
    this.#source = code.origin?.source;
    this.#parent = parent;
    this.#values = values;
  }

  /**
   * A kernel by its name in the source: `"saxpy"`, `"blas::scale"`, `"reduce<float, 256>"`, or for one of
   * several overloads, `"scale(float*, int)"`. A specialization is compiled when it is first asked for.
   */
  kernel<Args extends unknown[] = unknown[]>(name: string): Kernel<Args> {
    requireName(name, "kernel()");
    this.#code.requireAlive();
    const kernel = this.#kernels.get(name) ?? this.#find(name);
    this.#kernels.set(name, kernel);
    return kernel;
  }

  /** An array over a `__device__`, `__managed__` or `__constant__` variable, as the current context has it. */
  global<D extends DType = DType>(name: string): DeviceArray<D> {
    requireName(name, "global()");
    this.#code.requireAlive();
    const [variable] = matching(name, this.#code.compilation.variables, (one) => [one.name, one.symbol]);
    const home = variable ? this.#code.homeOf(variable) : this.#code;
    const array = variableArray(home, home.origin?.source, name) as DeviceArray<D>;
    for (const code of home.lineage) code.variablesInUse = true;
    return array;
  }

  /**
   * The module compiled again with other values for its macros and constants: `module.with({ TILE: 32 })`. It shares
   * this module's variables, except those whose type, size or initial value then differs.
   */
  with(macros: Macros): Module {
    const values = readMacros(macros);
    this.#code.requireAlive();
    const known = macroNames(this.#code);
    for (const name of values.keys()) if (!known.includes(name)) throw unknownMacro(name, this.#code);
    if (values.size === 0) return this;
    // Otherwise `k = k.with(…)` in a loop would make a chain without end.
    let base: Module = this;
    while (base.#parent && [...base.#values.keys()].some((name) => values.has(name))) base = base.#parent;
    base.#variants ??= new Variants(base.#code, (code, all) => new Module(code, base, all));
    return base.#variants.get(new Map([...this.#values, ...values]));
  }

  /** A type of its source as a dtype, with the compiler's layout: `"Particle"`, `"physics::Body"`, `"Pair<float>"`. */
  dtype<D extends DType = DType>(name: string): D {
    requireName(name, "dtype()");
    return dtypeIn(requireSource(this.#source, "types"), name) as D;
  }

  /** The value of a macro, constant or enumerator of its source. An integer past 2^53 is a bigint. */
  constant<Value extends number | bigint | boolean = number>(name: string): Value {
    requireName(name, "constant()");
    return constantsIn(requireSource(this.#source, "constants"), [name])[0] as Value;
  }

  /** Whether `dispose()` was called. The end of a context only unloads a module: it loads again when needed. */
  get disposed(): boolean {
    return this.#code.disposed;
  }

  /** Unloads it from every context, after its running kernels. Its kernels and variables cannot be used again. */
  dispose(): void {
    this.#code.dispose(session.execution.count);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  toString(): string {
    const { kernels, templates, variables } = this.#code.compilation;
    const lines = [
      ...[...kernels, ...templates].map((signature) => `__global__ ${prototypeOf(signature)}`),
      ...variables.map(({ name, space }) => `${space === "const" ? "__constant__" : "__device__"} ${name}`),
    ];
    const title = this.#parent ? `Module with ${labelOf(this.#values)}` : "Module";
    return [this.disposed ? `${title} (released)` : title, ...lines].join("\n  ");
  }

  [inspect.custom](): string {
    return this.toString();
  }

  #find(name: string): Kernel {
    const { kernels, templates } = this.#code.compilation;
    const found = matching(name, kernels, (signature) =>
      spellingsOf(signature, name.trimEnd().endsWith(")")),
    );
    if (found.length === 1) return this.#kernelOf(this.#code, found[0]);
    if (found.length > 1) {
      throw this.#miss(
        `\`${name}\` names ${found.length} kernels`,
        `Ask for one of: ${listed(found.map((one) => `"${overloadName(one)}"`))}.`,
      );
    }
    const [, stem, templateArguments] = /^([^<]*)(.*)$/.exec(name) as RegExpExecArray;
    const [template] = matching(stem, templates, (one) => [one.name]);
    if (template && !templateArguments) {
      throw this.#miss(
        `\`${name}\` is a template: ${prototypeOf(template)}`,
        `Give its arguments, as in kernel("${name}<…>").`,
      );
    }
    if (template && this.#source) return this.#specialize(this.#source, template.name + templateArguments);
    const known = [
      ...new Set([...kernels.map((one) => one.name), ...templates.map((one) => `${one.name}<…>`)]),
    ];
    throw this.#miss(
      `The module has no kernel \`${name}\``,
      known.length > 0 ? `It has ${listed(known)}.` : "It has no __global__ function.",
    );
  }

  #specialize(source: Source, expression: string): Kernel {
    const code = compileCode(session.device(), { ...this.#code.origin, source, expression }, this.#code);
    const [signature] = code.compilation.kernels;
    if (!signature)
      throw this.#miss(`\`${expression}\` is not a kernel`, "Only a __global__ function can be launched.");
    // An explicit instantiation is in the module already, under whatever spelling.
    const existing = this.#code.compilation.kernels.find(({ symbol }) => symbol === signature.symbol);
    if (existing) return this.#kernelOf(this.#code, existing);
    return this.#kernelOf(code, signature, [expression]);
  }

  /** What `with` makes of one of its kernels, whose template parameters may be among the names. */
  #kernelWith(signature: Signature, code: ObjectCode, macros: Macros): Kernel {
    const values = readMacros(macros);
    const parameters = templateParametersOf(signature, code);
    const known = [...parameters, ...macroNames(code)];
    for (const name of values.keys()) if (!known.includes(name)) throw unknownMacro(name, code, parameters);
    const variant = this.with(Object.fromEntries([...values].filter(([name]) => !parameters.includes(name))));
    if (signature.name.endsWith(">")) return variant.kernel(withTemplateArguments(signature, code, values));
    // Its symbol changes with the types of its parameters, so an overload is known by its place.
    const [before, now] = [this, variant].map((module) =>
      module.#code.compilation.kernels.filter(({ name }) => name === signature.name),
    );
    const place = before.length === now.length ? before.indexOf(signature) : -1;
    const same = now[place] ?? now.find(({ symbol }) => symbol === signature.symbol);
    return variant.kernel(same?.symbol ?? signature.name);
  }

  #kernelOf(code: ObjectCode, signature: Signature, expressions: string[] = []): Kernel {
    const source = this.#source;
    const declaredTypes =
      source && (() => parameterTypes(source, targetOf(session.device()), signature.symbol, expressions));
    const vary = (macros: Macros): Kernel => this.#kernelWith(signature, code, macros);
    const kernel =
      this.#kernels.get(signature.symbol) ?? new Kernel(this, code, signature, vary, declaredTypes);
    this.#kernels.set(signature.symbol, kernel);
    return kernel;
  }

  #miss(problem: string, remedy: string): CudaError {
    return new CudaError("CUDA_ERROR_NOT_FOUND", "cuModuleGetFunction", `${problem}\n  ${remedy}`);
  }
}
