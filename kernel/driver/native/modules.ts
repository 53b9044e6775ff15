import { CudaError } from "../errors.ts";
import { resultName } from "../results.ts";
import { addressOf } from "../views.ts";
import type { Bindings } from "./bindings.ts";
import { Output } from "./outputs.ts";

const CU_JIT_ERROR_LOG_BUFFER = 5;
const CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6;
const LOG_BYTES = 16384;

/** Loads a module so that a failure carries what the driver's JIT compiler said. */
export function loadImage({ raw }: Bindings, image: string | Uint8Array): bigint {
  const module = new Output();
  // The driver gets no length, so PTX must end in a zero, whether it came as text or as bytes.
  const terminated = Buffer.alloc(Buffer.byteLength(image) + 1);
  terminated.set(typeof image === "string" ? Buffer.from(image) : image);
  const log = Buffer.alloc(LOG_BYTES);
  const options = Uint32Array.of(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  const values = BigUint64Array.of(addressOf(log), BigInt(LOG_BYTES - 1));
  const result = raw.cuModuleLoadData(module.cleared(), terminated, options.length, options, values);
  if (result === 0) return module.handle;
  throw new CudaError(resultName(result), "cuModuleLoadData", undefined, {
    log: log.toString("utf8", 0, log.indexOf(0)).trim(),
  });
}
