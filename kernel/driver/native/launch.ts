import type { DriverCalls } from "../driver.ts";
import { addressOf } from "../views.ts";
import { type Bindings, check } from "./bindings.ts";
import { encodeLaunch, STRUCTS } from "./structs.ts";

const CU_LAUNCH_PARAM_END = 0n;
const CU_LAUNCH_PARAM_BUFFER_POINTER = 1n;
const CU_LAUNCH_PARAM_BUFFER_SIZE = 2n;

/**
 * Gives the address of a launch's `extra` argument, which points the driver at the parameters where they lie.
 * That form needs no table of pointers to each argument. Each block's address is looked up once, so that a
 * launch neither copies the block nor hands koffi a typed array.
 */
function extraArgument(): (parameters: Uint8Array) => bigint | null {
  const table = new BigUint64Array(new ArrayBuffer(6 * 8));
  const size = new Uint32Array(table.buffer, 5 * 8, 1);
  table.set([
    CU_LAUNCH_PARAM_BUFFER_POINTER,
    0n,
    CU_LAUNCH_PARAM_BUFFER_SIZE,
    addressOf(size),
    CU_LAUNCH_PARAM_END,
  ]);
  const tableAddress = addressOf(table);
  const addresses = new WeakMap<Uint8Array, bigint>();
  let current: Uint8Array | undefined;

  function pointAt(parameters: Uint8Array): void {
    let address = addresses.get(parameters);
    if (address === undefined) {
      address = addressOf(parameters);
      addresses.set(parameters, address);
    }
    table[1] = address;
    current = parameters;
  }

  return (parameters) => {
    if (parameters.length === 0) return null;
    if (parameters !== current) pointAt(parameters);
    size[0] = parameters.length;
    return tableAddress;
  };
}

export function launchCalls({
  raw,
  calls,
}: Bindings): Pick<DriverCalls, "cuLaunchKernel" | "cuLaunchKernelEx"> {
  const extra = extraArgument();

  // A plain launch goes through cuLaunchKernelEx too. Its shape is then seven stores here instead of seven
  // conversions in koffi, which is a tenth of the whole launch.
  const { bytes, fields } = STRUCTS.CUlaunchConfig;
  const config = new ArrayBuffer(bytes);
  const configAddress = addressOf(new Uint8Array(config));
  const shape = new Uint32Array(config, fields.gridDimX[0], 7);
  const hStream = new BigUint64Array(config, fields.hStream[0], 1);

  let launch: Bindings["raw"]["cuLaunchKernelEx"] | undefined;
  return {
    cuLaunchKernel(fn, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes, stream, parameters) {
      launch ??= raw.cuLaunchKernelEx;
      shape[0] = gridX;
      shape[1] = gridY;
      shape[2] = gridZ;
      shape[3] = blockX;
      shape[4] = blockY;
      shape[5] = blockZ;
      shape[6] = sharedBytes;
      hStream[0] = stream;
      check("cuLaunchKernel", launch(configAddress, fn, null, extra(parameters)));
    },
    cuLaunchKernelEx: (config, fn, parameters) =>
      calls.cuLaunchKernelEx(encodeLaunch(config), fn, null, extra(parameters)),
  };
}
