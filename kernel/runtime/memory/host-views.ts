import { types } from "node:util";
import { detach } from "../../driver/index.ts";
import type { Resource } from "../../ledger/index.ts";
import { IoWatch } from "./pending-io.ts";

// Pinned and managed memory as ArrayBuffers. A buffer keeps its array alive, but not the other way
// round as far as the ledger goes, or nothing that had been looked at could ever be collected.

const owners = new WeakMap<object, { resource: Resource; owner: object }>();

const watches = new WeakMap<Resource, IoWatch>();

/** These would give the memory a second ArrayBuffer, which could not be detached before the free. */
const TRANSFERS = ["transfer", "transferToFixedLength"].filter((method) => method in ArrayBuffer.prototype);

function refuseTransfer(): never {
  throw new TypeError("The buffer of pinned or managed memory cannot be transferred; copy it with slice()");
}

/** The one ArrayBuffer over a pinned or managed allocation. It holds `owner`. */
export function bufferOf(resource: Resource, owner: object): ArrayBuffer {
  const known = resource.buffer?.deref();
  if (known && known.byteLength === resource.bytes) return known;
  if (resource.bytes === 0) return new ArrayBuffer(0);
  const buffer = resource.ledger.driver.hostBuffer(resource.hostAddress, resource.bytes);
  for (const method of TRANSFERS)
    Object.defineProperty(buffer, method, { value: refuseTransfer, configurable: true });
  owners.set(buffer, { resource, owner });
  resource.buffer = new WeakRef(buffer);
  if (!watches.has(resource)) watches.set(resource, new IoWatch());
  return buffer;
}

/** Empties every typed array over an allocation that is about to be freed. */
export function detachViews(resource: Resource): void {
  const buffer = resource.buffer?.deref();
  if (!buffer) return;
  for (const method of TRANSFERS) Reflect.deleteProperty(buffer, method);
  detach(buffer);
}

/**
 * Empties the typed arrays over an allocation, and frees it. While a read or a write that may have been given one
 * is under way, the free waits, so that the bytes cannot land in the next allocation.
 */
export function freeWithViews(
  resource: Resource,
  call: "cuMemFree" | "cuMemFreeHost",
  pointer: bigint,
): void {
  const { ledger, context } = resource;
  detachViews(resource);
  if (pointer === 0n) return;
  const hasEnded = !ledger.poison && watches.get(resource)?.underWay();
  if (!hasEnded) {
    ledger.call(resource, call, pointer);
    return;
  }
  const identity = (): bigint => ledger.callAbout(context.bookkeeping, "cuCtxGetId", context.handle);
  const before = identity();
  ledger.postponed.add(context, hasEnded, () => {
    // A reset of the device has freed it already, and the address may be another's by now.
    if (identity() !== before) return;
    ledger.callAbout(context.bookkeeping, "cuCtxPushCurrent", context.handle);
    try {
      ledger.callAbout(resource, call, pointer);
    } finally {
      ledger.callAbout(context.bookkeeping, "cuCtxPopCurrent");
    }
  });
}

/** The allocation, live or not, that a typed array or an ArrayBuffer is a view of. */
export function resourceBehind(value: object): Resource | undefined {
  if (ArrayBuffer.isView(value)) return owners.get(value.buffer)?.resource;
  return types.isArrayBuffer(value) ? owners.get(value)?.resource : undefined;
}

/** Refuses a typed array that has lost its memory, which would otherwise pass for an empty one. */
export function requireAttached(array: ArrayBufferView, name: string): void {
  resourceBehind(array)?.touch();
  if (array.byteLength > 0) return;
  try {
    new Uint8Array(array.buffer, 0, 0);
  } catch {
    throw new TypeError(`${name} is detached: its ArrayBuffer has been transferred`);
  }
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}
