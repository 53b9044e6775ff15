import { isDeepStrictEqual } from "node:util";
import {
  type Compilation,
  CompileError,
  compileSource,
  compileSpecialization,
  type Signature,
} from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { type ObjectCode, targetOf } from "../../runtime/index.ts";
import type { DebugBuild } from "./model.ts";

const builds = new WeakMap<ObjectCode, Compilation | undefined>();

/** Undefined for code without a source, and for a source that would no longer compile to the same kernel. */
export function debugBuildOf(
  code: ObjectCode,
  { name, symbol }: Signature,
  device: DeviceFacts,
): DebugBuild | undefined {
  if (!builds.has(code)) builds.set(code, build(code, device));
  const { ptx = "", kernels = [], variables = [] } = builds.get(code) ?? {};
  // The symbols of an unnamed namespace may differ between two compilations.
  const kernel = kernels.find((one) => one.symbol === symbol) ?? kernels.find((one) => one.name === name);
  return kernel && { ptx, symbol: kernel.symbol, variables };
}

function build({ origin, compilation }: ObjectCode, device: DeviceFacts): Compilation | undefined {
  if (!origin) return undefined;
  const { source, expression } = origin;
  const hasFlag = source.options.some((option) => /^(-G|--device-debug)$/.test(option));
  const debugged = hasFlag ? source : { ...source, options: [...source.options, "-G"] };
  const target = targetOf(device);
  try {
    const built =
      expression === undefined
        ? compileSource(debugged, target)
        : compileSpecialization(debugged, target, expression);
    // A header on disk may have been edited since.
    return isDeepStrictEqual(built.files, compilation.files) ? built : undefined;
  } catch (error) {
    if (error instanceof CompileError) return undefined;
    throw error;
  }
}
