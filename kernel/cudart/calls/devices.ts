import { CU, DEVICE_ATTRIBUTES, type DeviceAttributeName } from "../../driver/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { emptyQuarantines } from "../../runtime/index.ts";
import { formatBytes } from "../../support/format.ts";
import type { Call } from "../call.ts";
import { ERROR_CODES } from "../error-codes.ts";
import { Struct, writeInt, writeWord } from "../glue/memory.ts";
import { invalid, refuse, requireAmong, requireFlags } from "../refusal.ts";
import { propertiesOf, wishesMet } from "./properties.ts";
import { type Calls, serve } from "./served.ts";

const ATTRIBUTE_NAMES = new Map(
  Object.entries(DEVICE_ATTRIBUTES).map(([name, id]) => [id as number, name as DeviceAttributeName]),
);
const LAST_LIMIT = 6;
const LARGEST_STACK = 512 * 2 ** 10;

/** What a program has set for a device. Most of it is hints, which are only kept. A reset forgets it. */
interface Settings {
  flags: number;
  cacheConfig: number;
  limits: number[];
}

const settings = new WeakMap<DeviceFacts, Settings>();

function settingsOf(device: DeviceFacts): Settings {
  const known = settings.get(device) ?? { flags: 0, cacheConfig: 0, limits: [] };
  settings.set(device, known);
  return known;
}

function setFlags(call: Call, device: DeviceFacts, flags: number): void {
  requireFlags(flags, CU.CU_CTX_FLAGS_MASK);
  const scheduling = flags & CU.CU_CTX_SCHED_MASK;
  if (scheduling & (scheduling - 1)) invalid("its flags name more than one way of scheduling");
  settingsOf(device).flags = flags;
  // Warpbook polls, so of all the flags only this one matters, and only to a device without unified addressing.
  if (!(flags & CU.CU_CTX_MAP_HOST) || device.attribute("UNIFIED_ADDRESSING")) return;
  call.ledger.call(undefined, "cuDevicePrimaryCtxSetFlags", device.ordinal, flags);
  call.runtime.contextOf(device.ordinal).flags = flags;
}

/** A library shares the notebook's context, so its reset takes only what it made itself. */
function reset(call: Call): void {
  const { runtime, device, site } = call;
  const context = runtime.peekContext(call.ordinal);
  settings.delete(device);
  if (!context) return;
  for (const capture of runtime.captures.in(context)) runtime.captures.end(capture);
  if (!call.ledger.poison) runtime.scheduler.waitForAll([context]);
  const made = site.object?.library ? site.object.resources : [...call.ledger.live];
  call.release(made.filter((resource) => resource.context === context));
}

export const DEVICE_CALLS: Calls = {
  cudaGetDeviceCount: serve("out", (call, count) => writeInt(count, call.runtime.deviceCount)),
  cudaGetDevice: serve("out", (call, ordinal) => writeInt(ordinal, call.ordinal)),
  cudaSetDevice: serve("int", (call, ordinal) => {
    call.thread.device = call.contextOn(ordinal).device.ordinal;
  }),
  cudaInitDevice: serve("int uint uint", (call, ordinal, deviceFlags, flags) => {
    const { device } = call.contextOn(ordinal);
    if (flags & 1) setFlags(call, device, deviceFlags);
  }),
  cudaChooseDevice: serve("out pointer", (call, ordinal, wishes) => {
    const scores = Array.from({ length: call.runtime.deviceCount }, (_, each) =>
      wishesMet(call.ledger.device(each), call.toolkit, wishes),
    );
    writeInt(ordinal, scores.indexOf(Math.max(...scores)));
  }),
  cudaGetDeviceProperties: serve("out int", (call, properties, ordinal) =>
    propertiesOf(call.requireDevice(ordinal), call.toolkit).storeAt(properties),
  ),
  cudaDeviceGetAttribute: serve("out int int", (call, value, attribute, ordinal) => {
    const [device, name] = [call.requireDevice(ordinal), ATTRIBUTE_NAMES.get(attribute)];
    writeInt(
      value,
      (name && device.find(name)) ?? invalid(`${attribute} is no attribute that this driver knows`),
    );
  }),
  cudaDeviceGetPCIBusId: serve("out int int", (call, text, length, ordinal) => {
    const device = call.requireDevice(ordinal);
    const [domain, bus, slot] = (["DOMAIN", "BUS", "DEVICE"] as const).map((part, index) =>
      device
        .attribute(`PCI_${part}_ID`)
        .toString(16)
        .toUpperCase()
        .padStart(index === 0 ? 4 : 2, "0"),
    );
    if (length < 13) invalid("the name needs 13 bytes");
    new Struct(Buffer.from(`${domain}:${bus}:${slot}.0\0`)).storeAt(text);
  }),
  cudaRuntimeGetVersion: serve("out", (call, version) =>
    writeInt(version, call.site.object?.build.toolkit ?? 1000 * call.toolkit),
  ),
  cudaDriverGetVersion: serve("out", (call, version) => writeInt(version, call.device.driverVersion)),
  cudaMemGetInfo: serve("pointer pointer", (call, free, total) => {
    emptyQuarantines(call.ledger);
    const [freeBytes, totalBytes] = call.ledger.call(call.context, "cuMemGetInfo");
    writeWord(free, freeBytes);
    writeWord(total, totalBytes);
  }),

  cudaDeviceSynchronize: serve("", (call) => {
    const { context, runtime } = call;
    runtime.captures.admitWait(call, runtime.captures.in(context));
    runtime.scheduler.waitForAll([context]);
    // A library such as cuBLAS may have streams of its own.
    if (runtime.sharesDevice) call.ledger.call(context, "cuCtxSynchronize");
  }),
  cudaDeviceReset: serve("", reset),

  cudaSetDeviceFlags: serve("uint", (call, flags) => setFlags(call, call.device, flags)),
  cudaGetDeviceFlags: serve("out", ({ device }, flags) =>
    writeInt(
      flags,
      settingsOf(device).flags | (device.attribute("UNIFIED_ADDRESSING") ? CU.CU_CTX_MAP_HOST : 0),
    ),
  ),
  cudaDeviceSetLimit: serve("int size", (call, limit, value) => {
    requireAmong(limit, 0, LAST_LIMIT, "cudaLimit");
    const { context, ledger } = call;
    const isStack = limit === CU.CU_LIMIT_STACK_SIZE;
    if (isStack && value > LARGEST_STACK)
      invalid(`a thread's stack can have at most ${formatBytes(LARGEST_STACK)}`);
    call.runtime.scheduler.waitForAll([context]);
    // Checked recursion has raised the stack's size, and relies on it.
    const isKept = isStack
      ? value < ledger.call(context, "cuCtxGetLimit", limit)
      : limit > CU.CU_LIMIT_MALLOC_HEAP_SIZE && ledger.driver.simulated;
    if (isKept) settingsOf(context.device).limits[limit] = value;
    else {
      ledger.call(context, "cuCtxSetLimit", limit, value);
      delete settingsOf(context.device).limits[limit];
    }
  }),
  cudaDeviceGetLimit: serve("out int", (call, value, limit) => {
    requireAmong(limit, 0, LAST_LIMIT, "cudaLimit");
    const { context, ledger } = call;
    const isUnknown = ledger.driver.simulated && limit > CU.CU_LIMIT_MALLOC_HEAP_SIZE;
    writeWord(
      value,
      settingsOf(context.device).limits[limit] ??
        (isUnknown ? 0 : ledger.call(context, "cuCtxGetLimit", limit)),
    );
  }),
  cudaDeviceSetCacheConfig: serve("int", (call, config) => {
    requireAmong(config, 0, 3, "cudaFuncCache");
    settingsOf(call.device).cacheConfig = config;
  }),
  cudaDeviceGetCacheConfig: serve("out", (call, config) =>
    writeInt(config, settingsOf(call.device).cacheConfig),
  ),
  // Banks have been four bytes wide since Maxwell, whatever is asked for.
  cudaDeviceSetSharedMemConfig: serve("int", (_, config) =>
    requireAmong(config, 0, 2, "cudaSharedMemConfig"),
  ),
  cudaDeviceGetSharedMemConfig: serve("out", (_, config) => writeInt(config, 1)),
  // Hints to the cache and to a profiler, which change no result.
  cudaCtxResetPersistingL2Cache: serve("", () => ERROR_CODES.Success),
  cudaProfilerStart: serve("", () => ERROR_CODES.Success),
  cudaProfilerStop: serve("", () => ERROR_CODES.Success),

  cudaDeviceCanAccessPeer: serve("out int int", (call, can, ordinal, peer) => {
    for (const each of [ordinal, peer]) call.requireDevice(each);
    writeInt(
      can,
      Number(ordinal !== peer && call.ledger.call(undefined, "cuDeviceCanAccessPeer", ordinal, peer)),
    );
  }),
  cudaDeviceEnablePeerAccess: serve("int uint", (call, ordinal, flags) => {
    const peer = call.contextOn(ordinal);
    if (peer === call.context) refuse("PeerAccessUnsupported", "a device is no peer of its own");
    call.ledger.call(call.context, "cuCtxEnablePeerAccess", peer.handle, flags);
  }),
  cudaDeviceDisablePeerAccess: serve("int", (call, ordinal) => {
    const peer = call.contextOn(ordinal);
    if (peer === call.context) refuse("PeerAccessNotEnabled", "a device is no peer of its own");
    call.ledger.call(call.context, "cuCtxDisablePeerAccess", peer.handle);
  }),
};
