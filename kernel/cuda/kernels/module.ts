import { inspect } from "node:util";
import { parameterTypes, type Signature, type Source } from "../../compiler/index.ts";
import { CudaError } from "../../driver/index.ts";
import { compileCode, type ObjectCode, session, targetOf } from "../../runtime/index.ts";
import { listed } from "../../support/format.ts";
import { refuseCloning } from "../../support/threads.ts";
import { show } from "../../support/validate.ts";
import type { DeviceArray } from "../memory/array.ts";
import type { DType } from "../memory/dtypes.ts";
import { Kernel } from "./kernel.ts";
import { matching, overloadName, prototypeOf, spellingsOf } from "./names.ts";
import { variableArray } from "./variables.ts";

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
  readonly #specializations: ObjectCode[] = [];

  static {
    codeOf = (module) => module.#code;
  }

  /** @internal */
  constructor(code: ObjectCode, source?: Source) {
    refuseCloning(this);
    this.#code = code;
    this.#source = source;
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
    return variableArray(this.#code, this.#source, name) as DeviceArray<D>;
  }

  /** Whether `dispose()` was called. The end of a context only unloads a module: it loads again when needed. */
  get disposed(): boolean {
    return this.#code.disposedIn !== undefined;
  }

  /** Unloads it from every context, after its running kernels. Its kernels and variables cannot be used again. */
  dispose(): void {
    for (const code of [this.#code, ...this.#specializations]) code.dispose(session.execution.count);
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
    return [this.disposed ? "Module (released)" : "Module", ...lines].join("\n  ");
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
    const code = compileCode(session.device(), { source, expression }, this.#code);
    const [signature] = code.compilation.kernels;
    if (!signature)
      throw this.#miss(`\`${expression}\` is not a kernel`, "Only a __global__ function can be launched.");
    // An explicit instantiation is in the module already, under whatever spelling.
    const existing = this.#code.compilation.kernels.find(({ symbol }) => symbol === signature.symbol);
    if (existing) return this.#kernelOf(this.#code, existing);
    if (!this.#kernels.has(signature.symbol)) this.#specializations.push(code);
    return this.#kernelOf(code, signature, [expression]);
  }

  #kernelOf(code: ObjectCode, signature: Signature, expressions: string[] = []): Kernel {
    const source = this.#source;
    const declaredTypes =
      source && (() => parameterTypes(source, targetOf(session.device()), signature.symbol, expressions));
    const kernel = this.#kernels.get(signature.symbol) ?? new Kernel(this, code, signature, declaredTypes);
    this.#kernels.set(signature.symbol, kernel);
    return kernel;
  }

  #miss(problem: string, remedy: string): CudaError {
    return new CudaError("CUDA_ERROR_NOT_FOUND", "cuModuleGetFunction", `${problem}\n  ${remedy}`);
  }
}
