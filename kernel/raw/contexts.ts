import type { DriverCalls } from "../driver/index.ts";
import type { ContextResource } from "../ledger/index.ts";
import { destroyContext, session, synchronizeContext } from "../runtime/index.ts";
import { critical } from "../support/critical.ts";
import { contextAt, deviceAt, expose, invalidValue, pointer, refusal, uint } from "./lookup.ts";

function livePrimary(device: unknown): ContextResource | undefined {
  const ledger = session.open();
  const ordinal = deviceAt(device);
  return [...ledger.contexts.all].find((context) => context.primary && context.device.ordinal === ordinal);
}

/** Ends a context, so that a later use of it is told which call did. */
function destroyBy(call: string, context: ContextResource): void {
  try {
    destroyContext(context, "driver");
  } finally {
    if (context.fate) context.fate = { ...context.fate, by: call };
  }
}

export const contextCalls = {
  cuDevicePrimaryCtxRetain(device) {
    const ledger = session.open();
    const ours = livePrimary(device) !== undefined;
    const context = ledger.contexts.primary(deviceAt(device));
    context.retains ??= { count: 0, ours };
    context.retains.count++;
    return context.handle;
  },
  cuDevicePrimaryCtxRelease(device) {
    const context = livePrimary(device);
    const held = context?.retains;
    if (!context || !held?.count) {
      const problem = "there is no cuDevicePrimaryCtxRetain left to undo";
      throw refusal("CUDA_ERROR_INVALID_CONTEXT", "cuDevicePrimaryCtxRelease", problem);
    }
    if (--held.count === 0 && !held.ours) destroyBy("cuDevicePrimaryCtxRelease", context);
  },
  cuDevicePrimaryCtxReset(device) {
    const context = livePrimary(device);
    if (context) destroyBy("cuDevicePrimaryCtxReset", context);
    session.open().call(undefined, "cuDevicePrimaryCtxReset", deviceAt(device));
  },
  cuDevicePrimaryCtxSetFlags(device, flags) {
    const context = livePrimary(device);
    session.open().call(undefined, "cuDevicePrimaryCtxSetFlags", deviceAt(device), uint(flags, "flags"));
    if (context) context.flags = uint(flags, "flags");
  },
  cuCtxCreate(flags, device) {
    const ledger = session.open();
    const [bits, ordinal] = [uint(flags, "flags"), deviceAt(device)];
    ledger.drainDevice();
    return critical(() => {
      const context = ledger.contexts.create(ordinal, bits);
      ledger.contexts.stack.push(context);
      return expose(context);
    });
  },
  cuCtxDestroy(handle) {
    const context = contextAt("cuCtxDestroy", handle);
    if (context.primary)
      throw invalidValue("cuCtxDestroy", "a primary context ends with cuDevicePrimaryCtxRelease or Reset");
    destroyBy("cuCtxDestroy", context);
  },
  cuCtxPushCurrent: (handle) => session.open().contexts.push(contextAt("cuCtxPushCurrent", handle)),
  cuCtxPopCurrent() {
    const { contexts } = session.open();
    const top = contexts.stack.at(-1);
    if (!top) throw refusal("CUDA_ERROR_INVALID_CONTEXT", "cuCtxPopCurrent", "the context stack is empty");
    contexts.pop();
    return expose(top);
  },
  cuCtxSetCurrent(handle) {
    const { contexts } = session.open();
    const next = pointer(handle, "context") === 0n ? [] : [contextAt("cuCtxSetCurrent", handle)];
    contexts.restore([...contexts.stack.slice(0, -1), ...next]);
  },
  cuCtxGetCurrent() {
    const context = session.open().contexts.peek();
    return context ? expose(context) : 0n;
  },
  cuCtxGetId(handle) {
    const context = contextAt("cuCtxGetId", handle);
    return context.ledger.callAbout(context, "cuCtxGetId", context.handle);
  },
  cuCtxSynchronize: () => synchronizeContext(session.context()),
} satisfies Partial<DriverCalls>;
