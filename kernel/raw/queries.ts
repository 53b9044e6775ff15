import type { DriverCalls } from "../driver/index.ts";
import type { CallName, Resource } from "../ledger/index.ts";
import { session } from "../runtime/index.ts";
import { wholeNumber } from "../support/validate.ts";
import { contextAt, deviceRange, hostRange, pointer, streamAt, uint } from "./lookup.ts";
import { moduleOfFunction } from "./modules.ts";

// Calls that make nothing, end nothing and queue nothing: their arguments are checked and passed on.

/** Gives an argument as the driver takes it, and the resource that the call is then about. */
type Reader = (value: unknown, name: string, call: string) => [value: unknown, about?: Resource];

const READERS = {
  int: (value, name) => [wholeNumber(value, name, -(2 ** 31), 2 ** 31 - 1)],
  uint: (value, name) => [uint(value, name)],
  size: (value, name) => [wholeNumber(value, name)],
  context: (value, _name, call) => [contextAt(call, value).handle],
  function: (value, name, call) => [pointer(value, name), moduleOfFunction(call, value)],
  stream(value, _name, call) {
    const queue = streamAt(call, value);
    return [queue.handle, queue];
  },
  address: (value, name, call) => [pointer(value, name), deviceRange(call, pointer(value, name), 0)],
  host(value, _name, call) {
    const { memory, resource } = hostRange(call, value, 0);
    return [memory, resource];
  },
} satisfies Record<string, Reader>;

const PARAMETERS = {
  cuInit: ["uint"],
  cuDriverGetVersion: [],
  cuDeviceGetCount: [],
  cuDeviceGet: ["int"],
  cuDeviceGetName: ["int"],
  cuDeviceTotalMem: ["int"],
  cuDeviceGetAttribute: ["int", "int"],
  cuDeviceGetTexture1DLinearMaxWidth: ["uint", "uint", "int"],
  cuDeviceCanAccessPeer: ["int", "int"],
  cuDevicePrimaryCtxGetState: ["int"],
  cuCtxGetDevice: [],
  cuCtxGetFlags: [],
  cuCtxGetLimit: ["uint"],
  cuCtxSetLimit: ["uint", "size"],
  cuCtxEnablePeerAccess: ["context", "uint"],
  cuCtxDisablePeerAccess: ["context"],
  cuMemGetInfo: [],
  cuMemGetAddressRange: ["address"],
  cuPointerGetAttribute: ["uint", "address"],
  cuMemHostGetFlags: ["host"],
  cuFuncGetName: ["function"],
  cuFuncGetParamInfo: ["function", "size"],
  cuFuncGetAttribute: ["int", "function"],
  cuFuncSetAttribute: ["function", "int", "int"],
  cuOccupancyMaxActiveBlocksPerMultiprocessor: ["function", "int", "size"],
  cuOccupancyMaxPotentialBlockSize: ["function", "size", "int"],
  cuStreamGetFlags: ["stream"],
  cuStreamIsCapturing: ["stream"],
} satisfies Partial<Record<CallName, (keyof typeof READERS)[]>>;

type Query = keyof typeof PARAMETERS;

const NEEDS_NO_CONTEXT = /^cu(Init|Driver|Device)/;
const BLOCKS = /^cuCtx(Set|Enable|Disable)/;

function passOn(call: Query, given: unknown[]): unknown {
  const ledger = session.open();
  const read = PARAMETERS[call].map((kind, i) =>
    (READERS[kind] as Reader)(given[i], `Argument ${i + 1} of ${call}`, call),
  );
  const about =
    read.find(([, resource]) => resource)?.[1] ??
    (NEEDS_NO_CONTEXT.test(call) ? undefined : session.context());
  if (BLOCKS.test(call)) ledger.drainDevice();
  return ledger.call(about, call, ...(read.map(([value]) => value) as Parameters<DriverCalls[Query]>));
}

export const queryCalls = Object.fromEntries(
  (Object.keys(PARAMETERS) as Query[]).map((call) => [call, (...args: unknown[]) => passOn(call, args)]),
) as Pick<DriverCalls, Query>;
