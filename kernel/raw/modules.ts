import type { Dim3, DriverCalls, LaunchDescriptor } from "../driver/index.ts";
import { formatAddress, type Queue, type Resource, releaseOne, type Work } from "../ledger/index.ts";
import { bytesOf, requireAttached, requireReach, session, unloadModule } from "../runtime/index.ts";
import { checkOptions, flag, show } from "../support/validate.ts";
import { explaining, whyNotFound, whyNotLaunched, whyNotLoaded } from "./diagnoses.ts";
import { deviceRange, expose, handleOf, pointer, refusal, streamAt, touched, uint } from "./lookup.ts";

export function moduleOfFunction(call: string, value: unknown): Resource {
  const fn = pointer(value, `The function given to ${call}`);
  const module = touched(session.open().handles.find(fn, ({ functions }) => functions?.has(fn) === true));
  if (module) return module;
  const problem = `${formatAddress(fn)} did not come from cuModuleGetFunction`;
  throw refusal("CUDA_ERROR_INVALID_HANDLE", call, problem);
}

function remember(module: Resource, fn: bigint, name: string): bigint {
  module.functions = (module.functions ?? new Map()).set(fn, name);
  module.ledger.handles.add(module, fn);
  return fn;
}

function text(value: unknown, name: string): string {
  if (typeof value === "string") return value;
  throw new TypeError(`${name} must be a string, but is ${show(value)}`);
}

function packed(parameters: unknown): Uint8Array {
  if (parameters === undefined || parameters === null) return new Uint8Array(0);
  if (!ArrayBuffer.isView(parameters)) {
    throw new TypeError(
      `parameters must be a typed array with the arguments at their C offsets, but is ${show(parameters)}`,
    );
  }
  requireAttached(parameters, "parameters");
  return bytesOf(parameters);
}

/** Holds the module, and each allocation whose address is among the parameters; a released one is refused. */
function launch(
  call: string,
  fn: bigint,
  queue: Queue,
  parameters: Uint8Array,
  config: Omit<LaunchDescriptor, "hStream">,
  submit: (work: Work) => void,
): void {
  const module = moduleOfFunction(call, fn);
  requireReach(queue.context, module, "The launch", call);
  const view = new DataView(parameters.buffer, parameters.byteOffset, parameters.byteLength);
  const words = Array.from({ length: parameters.length >> 3 }, (_, i) => view.getBigUint64(8 * i, true));
  for (const resource of [module, ...words.map((word) => deviceRange(call, word, 0))])
    if (resource) queue.use(resource);
  const label = module.functions?.get(fn) ?? call;
  explaining(
    () => submit({ kind: "kernel", label }),
    () => whyNotLaunched(module, fn, label, config),
  );
}

function dim3(value: unknown, name: string): Dim3 {
  if (!Array.isArray(value) || value.length !== 3)
    throw new TypeError(`${name} must be [x, y, z], but is ${show(value)}`);
  return [uint(value[0], `${name} x`), uint(value[1], `${name} y`), uint(value[2], `${name} z`)];
}

export const moduleCalls = {
  cuModuleLoadData(image) {
    const context = session.context();
    const { ledger } = context;
    const checked =
      typeof image === "string" ? image : ArrayBuffer.isView(image) ? bytesOf(image) : text(image, "image");
    ledger.drainDevice();
    const load = (module: Resource): bigint => ledger.call(module, "cuModuleLoadData", checked);
    return explaining(
      () => expose(context.acquire({ kind: "module", destroy: unloadModule }, load)),
      (error) => whyNotLoaded(error, checked, context.device),
    );
  },
  cuModuleUnload: (handle) => releaseOne(handleOf("cuModuleUnload", "module", handle), "driver"),
  cuModuleGetFunction(handle, name) {
    const module = handleOf("cuModuleGetFunction", "module", handle);
    // The driver loads a function when it is first asked for.
    module.ledger.drainDevice();
    const fn = explaining(
      () => module.ledger.call(module, "cuModuleGetFunction", module.handle, text(name, "name")),
      (error) => whyNotFound(error, module, name),
    );
    return remember(module, fn, name);
  },
  cuModuleEnumerateFunctions(handle) {
    const module = handleOf("cuModuleEnumerateFunctions", "module", handle);
    const all = module.ledger.call(module, "cuModuleEnumerateFunctions", module.handle);
    return all.map((fn) => remember(module, fn, module.ledger.call(module, "cuFuncGetName", fn)));
  },
  cuModuleGetGlobal(handle, name) {
    const module = handleOf("cuModuleGetGlobal", "module", handle);
    return module.ledger.call(module, "cuModuleGetGlobal", module.handle, text(name, "name"));
  },
  cuLaunchKernel(handle, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes, stream, parameters) {
    const [grid, block] = [dim3([gridX, gridY, gridZ], "grid"), dim3([blockX, blockY, blockZ], "block")];
    const [fn, shared, bytes] = [
      pointer(handle, "function"),
      uint(sharedBytes, "sharedBytes"),
      packed(parameters),
    ];
    const queue = streamAt("cuLaunchKernel", stream);
    launch("cuLaunchKernel", fn, queue, bytes, { grid, block, sharedMemBytes: shared }, (work) =>
      queue.launch(work, fn, ...grid, ...block, shared, bytes),
    );
  },
  cuLaunchKernelEx(config, handle, parameters) {
    const given = checkOptions(config, "cuLaunchKernelEx", [
      "grid",
      "block",
      "sharedMemBytes",
      "hStream",
      "cooperative",
      "cluster",
    ]);
    const [fn, bytes, queue] = [
      pointer(handle, "function"),
      packed(parameters),
      streamAt("cuLaunchKernelEx", given.hStream ?? 0),
    ];
    const checked = {
      grid: dim3(given.grid, "grid"),
      block: dim3(given.block, "block"),
      sharedMemBytes: uint(given.sharedMemBytes ?? 0, "sharedMemBytes"),
      hStream: queue.handle,
      cooperative: flag(given.cooperative, "cooperative"),
      cluster: given.cluster && dim3(given.cluster, "cluster"),
    };
    launch("cuLaunchKernelEx", fn, queue, bytes, checked, (work) =>
      queue.submit(work, () => queue.ledger.call(queue, "cuLaunchKernelEx", checked, fn, bytes)),
    );
  },
} satisfies Partial<DriverCalls>;
