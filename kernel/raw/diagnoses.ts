// Raw loads and launches go to the driver as they are. If it refuses one, it gets the explanation that
// `loadModule` or `launch` would have given, under the driver's own code.

import { CU, CudaError, type LaunchDescriptor, STICKY_ERRORS } from "../driver/index.ts";
import type { DeviceFacts, Resource } from "../ledger/index.ts";
import { chooseImage, diagnoseLaunch, Entry, explainRefusedImage, Geometry } from "../runtime/index.ts";
import { formatCount, listed } from "../support/format.ts";

/** Runs a call, and adds to its failure what `explain` can say. */
export function explaining<Result>(
  call: () => Result,
  explain: (error: CudaError) => string | undefined,
): Result {
  try {
    return call();
  } catch (error) {
    if (!(error instanceof CudaError) || STICKY_ERRORS.has(error.code)) throw error;
    const why = explain(error);
    if (why === undefined) throw error;
    const { code, log } = error;
    throw new CudaError(code, error.call, `${error.call} failed with ${code}\n  ${why}`, { log });
  }
}

export function whyNotLoaded(error: CudaError, image: string | Uint8Array, device: DeviceFacts): string {
  const bytes = Buffer.from(image);
  try {
    if (error.code !== "CUDA_ERROR_UNSUPPORTED_PTX_VERSION") chooseImage(bytes, device);
  } catch (refusal) {
    if (refusal instanceof CudaError) return refusal.message;
  }
  return explainRefusedImage(error, bytes.toString("latin1"), device).message;
}

export function whyNotFound({ code }: CudaError, module: Resource, name: string): string | undefined {
  if (code !== "CUDA_ERROR_NOT_FOUND") return undefined;
  const { ledger, handle } = module;
  const missing = `The module has no function \`${name}\`.`;
  const hint = 'C++ mangles the name of a kernel that is not extern "C".';
  return ledger.quietly(
    () => {
      const all = ledger.call(module, "cuModuleEnumerateFunctions", handle);
      const names = all.map((fn) => ledger.call(module, "cuFuncGetName", fn));
      return `${missing} It has ${listed(names) || "none"}.\n  ${hint}`;
    },
    // Drivers before CUDA 12.4 cannot list them.
    () => `${missing} ${hint}`,
  );
}

export function whyNotLaunched(
  module: Resource,
  fn: bigint,
  name: string,
  launch: Omit<LaunchDescriptor, "hStream">,
): string | undefined {
  const geometry = new Geometry().set(launch);
  const entry = new Entry(module, fn, { name, symbol: name, parameters: [], parameterBytes: 0 }, false);
  const allowed = entry.attribute(CU.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  if (geometry.sharedBytes <= allowed || geometry.sharedBytes > entry.maxDynamicSharedBytes) {
    return diagnoseLaunch(geometry, entry)?.message;
  }
  return (
    `${name} is allowed ${formatCount(allowed)} bytes of dynamic shared memory, and asks for ${formatCount(geometry.sharedBytes)}.\n` +
    "  Opt in with cuFuncSetAttribute and CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES."
  );
}
