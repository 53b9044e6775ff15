import { inspect } from "node:util";
import type { TemplateSignature } from "../../compiler/index.ts";
import { show } from "../../support/validate.ts";
import type { Kernel } from "./kernel.ts";
import type { Module } from "./module.ts";
import { prototypeOf } from "./names.ts";
import type { Macros } from "./variants.ts";

/** A type as C++ spells it, such as `"float"`, or a value. */
export type TemplateArgument = string | number | bigint | boolean;

/** A `__global__` template. */
export class KernelTemplate {
  readonly module: Module;
  readonly signature: TemplateSignature;

  /** @internal */
  constructor(module: Module, signature: TemplateSignature) {
    this.module = module;
    this.signature = signature;
  }

  /** The kernel for these template arguments, compiled on first use: `reduce.specialize("float", 256)`. */
  specialize<Args extends unknown[] = unknown[]>(...templateArguments: TemplateArgument[]): Kernel<Args> {
    for (const value of templateArguments) {
      if (["string", "bigint", "boolean"].includes(typeof value) || Number.isSafeInteger(value)) continue;
      throw new TypeError(
        `A template argument is a type's name, a whole number or a boolean, but ${this.signature.name} got ${show(value)}`,
      );
    }
    return this.module.kernel(`${this.signature.name}<${templateArguments.join(", ")}>`);
  }

  /** The template compiled again with other values for its source's macros and constants. */
  with(macros: Macros): KernelTemplate {
    return new KernelTemplate(this.module.with(macros), this.signature);
  }

  /** A template cannot be launched. This says how to make a kernel of it. */
  launch(..._: never[]): never {
    const { name } = this.signature;
    throw new TypeError(
      `${name} is a template: ${prototypeOf(this.signature)}\n  Give its arguments first: ${name}.specialize(…).launch(…).`,
    );
  }

  toString(): string {
    return `KernelTemplate ${prototypeOf(this.signature)}`;
  }

  [inspect.custom](): string {
    return this.toString();
  }
}
