// How a notebook's code would refer to a kernel.

import { types } from "node:util";
import type { Signature } from "../../compiler/index.ts";
import { callOfWith, type ObjectCode } from "../../runtime/index.ts";
import { Kernel, partsOf } from "./kernel.ts";
import { codeOf, Module } from "./module.ts";
import { overloadName } from "./names.ts";
import { KernelTemplate } from "./template.ts";

/** `instanceof` would run a proxy's traps, and is true of objects that only inherit from one of these. */
function isA<Instance>(value: unknown, { prototype }: { prototype: Instance }): value is Instance {
  const isPlain = typeof value === "object" && value !== null && !types.isProxy(value);
  return isPlain && Object.getPrototypeOf(value) === prototype;
}

/**
 * The shortest way to a kernel from these variables: `k`, `matmul.with({ TILE: 32 })`, or
 * `sum.module.kernel("sum<float>")`.
 */
export function spellKernel(
  variables: Iterable<readonly [name: string, value: unknown]>,
  code: ObjectCode,
  signature: Signature,
): string | undefined {
  const { name } = signature;
  const [root] = code.lineage;
  const isOverloaded = code.compilation.kernels.filter((one) => one.name === name).length > 1;
  const varied = callOfWith(code);
  const fromModule = `${varied}.kernel(${JSON.stringify(isOverloaded ? overloadName(signature) : name)})`;
  /** From the most direct to the least. Each gives what follows the variable's name, if it leads there. */
  const ways: ((value: unknown) => string | false)[] = [
    (value) => isA(value, Kernel) && partsOf(value).code === code && value.signature === signature && "",
    (value) =>
      isA(value, Kernel) && codeOf(value.module) === root && value.name === name && !isOverloaded && varied,
    (value) => isA(value, Module) && codeOf(value) === root && fromModule,
    (value) =>
      (isA(value, Kernel) || isA(value, KernelTemplate)) &&
      codeOf(value.module) === root &&
      `.module${fromModule}`,
  ];
  const isNamesake = ([variable]: readonly [string, unknown]): number =>
    Number(variable === name.split("<")[0]);
  const candidates = [...variables].sort((a, b) => isNamesake(b) - isNamesake(a));
  for (const way of ways)
    for (const [variable, value] of candidates) {
      const rest = way(value);
      if (rest !== false) return variable + rest;
    }
  return undefined;
}
