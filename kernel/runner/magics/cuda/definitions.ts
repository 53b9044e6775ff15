import type { Signature, TemplateSignature } from "../../../compiler/index.ts";
import { codeOf, Kernel, KernelTemplate, Module, overloadName, prototypeOf } from "../../../cuda/index.ts";
import { supersede } from "../../../runtime/index.ts";
import { listed } from "../../../support/format.ts";
import type { Cell } from "../../cells/cell.ts";
import { valueAt } from "../../cells/variables.ts";
import { isVariableName } from "./names.ts";
import { kernelType } from "./types.ts";

function documentation(signatures: (Signature | TemplateSignature)[]): string {
  return [
    "```cpp",
    ...signatures.map((signature) => `__global__ void ${prototypeOf(signature)}`),
    "```",
  ].join("\n");
}

export function moduleOf(value: unknown): Module | undefined {
  if (value instanceof Kernel || value instanceof KernelTemplate) return value.module;
  return value instanceof Module ? value : undefined;
}

/** Call before `name` is defined anew. */
function replace(name: string, module: Module): void {
  const earlier = moduleOf(valueAt(name));
  if (earlier) supersede(codeOf(earlier), codeOf(module));
}

export function defineModule(name: string, module: Module, cell: Cell): void {
  const { kernels, templates } = codeOf(module).compilation;
  replace(name, module);
  cell.define({ name, type: "cuda.Module", doc: documentation([...kernels, ...templates]) }, module);
}

/** Defines a variable for each kernel and template that can have one, and says how to reach the others. */
export function defineKernels(module: Module, cell: Cell): void {
  const { kernels, templates, setAside } = codeOf(module).compilation;
  // Where host code was set aside, that notice has said so.
  if (kernels.length + templates.length + setAside.length === 0) {
    cell.notice(
      "There is no __global__ function, and each cell compiles alone. To share definitions, begin this one with %%cuda --header util.cuh, and #include that.",
    );
  }
  // A template's explicit instantiations are reached through the template.
  const all = [...kernels.filter(({ name }) => !name.endsWith(">")), ...templates];
  const nameless: string[] = [];
  for (const signature of all) {
    const { name } = signature;
    const isOverloaded = all.some((other) => other !== signature && other.name === name);
    const doc = documentation([signature]);
    replace(name, module);
    if (isOverloaded || !isVariableName(name)) {
      nameless.push("symbol" in signature ? (isOverloaded ? overloadName(signature) : name) : `${name}<…>`);
    } else if ("symbol" in signature) {
      cell.define({ name, type: kernelType(signature), doc }, module.kernel(signature.symbol));
    } else {
      cell.define({ name, type: "cuda.KernelTemplate", doc }, new KernelTemplate(module, signature));
    }
  }
  if (nameless.length === 0) return;
  cell.notice(
    `No variable for ${listed(nameless)}: overloaded, namespaced and reserved names get none. ` +
      `Use %%cuda --module m, then m.kernel("${nameless[0]}").`,
  );
}
