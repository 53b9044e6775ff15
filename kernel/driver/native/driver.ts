import type { LibraryHandle } from "koffi";
import { koffi } from "../../support/koffi.ts";
import type { Driver, DriverCalls } from "../driver.ts";
import { RESULT_CODES } from "../results.ts";
import { addressOf, viewOf } from "../views.ts";
import { bind, check } from "./bindings.ts";
import { launchCalls } from "./launch.ts";
import { loadImage } from "./modules.ts";
import { type CallName, PROTOTYPES } from "./prototypes.ts";
import { encode, encodeResource, STRUCTS } from "./structs.ts";

const NAME_BYTES = 256;

/** The `Driver` over a loaded libcuda. */
export function createNativeDriver(library: LibraryHandle): Driver {
  const bindings = bind(library);
  const { raw, calls } = bindings;

  function query(name: CallName): (handle: bigint) => boolean {
    return (handle) => {
      const result = raw[name](handle);
      if (result === RESULT_CODES.CUDA_ERROR_NOT_READY) return false;
      check(name, result);
      return true;
    };
  }

  // Most calls are as their prototype says. Those below it need more than that.
  const direct = (Object.keys(PROTOTYPES) as CallName[]).map((name) => [
    name,
    (...args: unknown[]) => calls[name](...args),
  ]);
  return {
    ...(Object.fromEntries(direct) as Pick<DriverCalls, CallName & keyof DriverCalls>),
    ...launchCalls(bindings),
    simulated: false,
    hostAddress: addressOf,
    hostBuffer: viewOf,

    cuDeviceGetName(device) {
      const name = Buffer.alloc(NAME_BYTES);
      calls.cuDeviceGetName(name, NAME_BYTES - 1, device);
      return name.toString("utf8", 0, name.indexOf(0));
    },

    cuMemcpy2D: (copy) => calls.cuMemcpy2D(encode(STRUCTS.CUDA_MEMCPY2D, copy)),
    cuMemcpy2DUnaligned: (copy) => calls.cuMemcpy2DUnaligned(encode(STRUCTS.CUDA_MEMCPY2D, copy)),
    cuMemcpy2DAsync: (copy, stream) => calls.cuMemcpy2DAsync(encode(STRUCTS.CUDA_MEMCPY2D, copy), stream),
    cuMemcpy3D: (copy) => calls.cuMemcpy3D(encode(STRUCTS.CUDA_MEMCPY3D, copy)),
    cuMemcpy3DAsync: (copy, stream) => calls.cuMemcpy3DAsync(encode(STRUCTS.CUDA_MEMCPY3D, copy), stream),

    cuModuleLoadData: (image) => loadImage(bindings, image),
    cuModuleEnumerateFunctions(module) {
      const functions = new BigUint64Array(calls.cuModuleGetFunctionCount(module) as number);
      if (functions.length > 0) calls.cuModuleEnumerateFunctions(functions, functions.length, module);
      return [...functions];
    },
    cuFuncGetName: (fn) => koffi().decode.string(calls.cuFuncGetName(fn) as bigint),
    cuOccupancyMaxPotentialBlockSize: (fn, sharedBytes, blockSizeLimit) =>
      calls.cuOccupancyMaxPotentialBlockSize(fn, null, sharedBytes, blockSizeLimit) as [number, number],

    cuStreamQuery: query("cuStreamQuery"),
    cuEventQuery: query("cuEventQuery"),

    cuArray3DCreate: (array) =>
      calls.cuArray3DCreate(encode(STRUCTS.CUDA_ARRAY3D_DESCRIPTOR, array)) as bigint,
    cuTexObjectCreate: (resource, texture) =>
      calls.cuTexObjectCreate(
        encodeResource(resource),
        encode(STRUCTS.CUDA_TEXTURE_DESC, texture),
        null,
      ) as bigint,
    cuSurfObjectCreate: (resource) => calls.cuSurfObjectCreate(encodeResource(resource)) as bigint,
  };
}
