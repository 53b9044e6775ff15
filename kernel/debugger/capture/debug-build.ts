import { isDeepStrictEqual } from "node:util";
import {
  type Compilation,
  CompileError,
  compileSource,
  compileSpecialization,
  type Signature,
  type Target,
} from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { type ObjectCode, targetOf } from "../../runtime/index.ts";
import type { DebugBuild } from "./model.ts";

/** For each code, by target and options. The device may have changed since the code was compiled. */
const builds = new WeakMap<ObjectCode, Map<string, Compilation | undefined>>();

/** The code that a launch on this device runs. */
export function optimizedBuildOf(code: ObjectCode, device: DeviceFacts): Compilation {
  const target = targetOf(device);
  return isDeepStrictEqual(target, code.target)
    ? code.compilation
    : (buildOf(code, target, false) ?? code.compilation);
}

/** Undefined for code without a source, and for a source that would no longer compile to the same kernel. */
export function debugBuildOf(
  code: ObjectCode,
  { name, symbol }: Signature,
  device: DeviceFacts,
): DebugBuild | undefined {
  const { ptx = "", kernels = [], variables = [] } = buildOf(code, targetOf(device), true) ?? {};
  // The symbols of an unnamed namespace may differ between two compilations.
  const kernel = kernels.find((one) => one.symbol === symbol) ?? kernels.find((one) => one.name === name);
  return kernel && { ptx, symbol: kernel.symbol, variables };
}

function buildOf(code: ObjectCode, target: Target, debug: boolean): Compilation | undefined {
  const known = builds.get(code) ?? new Map<string, Compilation | undefined>();
  const key = JSON.stringify([target, debug]);
  builds.set(code, known);
  if (!known.has(key)) known.set(key, build(code, target, debug));
  return known.get(key);
}

function build({ origin, compilation }: ObjectCode, target: Target, debug: boolean): Compilation | undefined {
  if (!origin) return undefined;
  const { source, expression } = origin;
  const hasFlag = source.options.some((option) => /^(-G|--device-debug)$/.test(option));
  const wanted = hasFlag || !debug ? source : { ...source, options: [...source.options, "-G"] };
  try {
    const built =
      expression === undefined
        ? compileSource(wanted, target)
        : compileSpecialization(wanted, target, expression);
    // A header on disk may have been edited since.
    return isDeepStrictEqual(built.files, compilation.files) ? built : undefined;
  } catch (error) {
    if (error instanceof CompileError) return undefined;
    throw error;
  }
}
