import { isDeepStrictEqual } from "node:util";
import { CompileError, compileSource, compileSpecialization, type Signature } from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { type ObjectCode, targetOf } from "../../runtime/index.ts";
import type { DebugBuild } from "./model.ts";

const builds = new WeakMap<Signature, DebugBuild | undefined>();

/** Undefined for code without a source, and for a source that would no longer compile to the same kernel. */
export function debugBuildOf(
  code: ObjectCode,
  signature: Signature,
  device: DeviceFacts,
): DebugBuild | undefined {
  if (!builds.has(signature)) builds.set(signature, build(code, signature, device));
  return builds.get(signature);
}

function build(
  { origin, compilation }: ObjectCode,
  { name, symbol }: Signature,
  device: DeviceFacts,
): DebugBuild | undefined {
  if (!origin) return undefined;
  const { source, expression } = origin;
  const hasFlag = source.options.some((option) => /^(-G|--device-debug)$/.test(option));
  const debugged = hasFlag ? source : { ...source, options: [...source.options, "-G"] };
  const target = targetOf(device);
  try {
    const { ptx, kernels, variables, files } =
      expression === undefined
        ? compileSource(debugged, target)
        : compileSpecialization(debugged, target, expression);
    // The symbols of an unnamed namespace may differ between two compilations.
    const kernel = kernels.find((one) => one.symbol === symbol) ?? kernels.find((one) => one.name === name);
    // A header on disk may have been edited since.
    return kernel && isDeepStrictEqual(files, compilation.files)
      ? { ptx, symbol: kernel.symbol, variables }
      : undefined;
  } catch (error) {
    if (error instanceof CompileError) return undefined;
    throw error;
  }
}
