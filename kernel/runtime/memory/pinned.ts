import { types } from "node:util";
import { CU, CudaError, type HostMemory } from "../../driver/index.ts";
import { type ContextResource, describe, type MemoryTrait, type Resource } from "../../ledger/index.ts";
import { show } from "../../support/validate.ts";
import { makingRoom } from "./device.ts";
import { checkHostRoom } from "./host-room.ts";
import { bytesOf, freeWithViews, requireAttached } from "./host-views.ts";
import type { Layout } from "./layout.ts";

/** `cuMemHostRegister` gives the first two the same bits. */
export const HOST_FLAGS = {
  portable: CU.CU_MEMHOSTALLOC_PORTABLE,
  mapped: CU.CU_MEMHOSTALLOC_DEVICEMAP,
  writeCombined: CU.CU_MEMHOSTALLOC_WRITECOMBINED,
} as const;

export const HOST_TRAITS = Object.keys(HOST_FLAGS) as (keyof typeof HOST_FLAGS)[];

function traitsOf(flags: number): MemoryTrait[] {
  return HOST_TRAITS.filter((trait) => flags & HOST_FLAGS[trait]);
}

/** Finds where kernels see mapped memory; if that fails, the memory is given back. */
function map(resource: Resource, host: HostMemory): bigint {
  try {
    if (resource.traits.includes("mapped")) {
      resource.address = resource.ledger.call(resource, "cuMemHostGetDevicePointer", host, 0);
    }
  } catch (error) {
    resource.destroy(resource);
    throw error;
  }
  return resource.hostAddress;
}

function freePinned(resource: Resource): void {
  freeWithViews(resource, "cuMemFreeHost", resource.hostAddress);
}

export function allocatePinned(
  context: ContextResource,
  contents: Layout,
  flags: number,
  name?: string,
): Resource {
  const bytes = contents.byteLength;
  const spec = {
    kind: "pinned",
    name,
    bytes,
    contents,
    traits: traitsOf(flags),
    destroy: freePinned,
  } as const;
  return makingRoom(context, () =>
    context.acquire(spec, (resource) => {
      if (bytes === 0) return 0n;
      checkHostRoom(resource, "cuMemHostAlloc");
      resource.hostAddress = resource.ledger.call(resource, "cuMemHostAlloc", bytes, flags);
      return map(resource, resource.hostAddress);
    }),
  );
}

function refuseOverlap({ ledger }: ContextResource, start: bigint, bytes: number): void {
  for (const holder of [ledger.hostAddresses.at(start), ...ledger.registrations]) {
    if (!holder?.alive) continue;
    const { hostAddress, traits } = holder;
    if (start >= hostAddress + BigInt(holder.bytes) || hostAddress >= start + BigInt(bytes)) continue;
    const registered = traits.includes("registered");
    throw new CudaError(
      "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
      "cuMemHostRegister",
      `This memory, or part of it, is already ${registered ? "registered" : "pinned"}: ${describe(holder)} holds it\n` +
        `  Use that array${registered ? ", or dispose() of it and register again" : ""}.`,
    );
  }
}

/** Pins the user's own bytes. The ledger then holds a typed array, since an address keeps no buffer alive. */
export function registerBytes(
  context: ContextResource,
  host: Uint8Array | bigint,
  contents: Layout,
  flags: number,
  name?: string,
): Resource {
  const { ledger } = context;
  const bytes = contents.byteLength;
  const view = typeof host === "bigint" ? undefined : host;
  const destroy = (resource: Resource): void => {
    if (bytes > 0)
      ledger.call(resource, "cuMemHostUnregister", view?.byteLength ? view : resource.hostAddress);
  };
  const traits: MemoryTrait[] = ["registered", ...traitsOf(flags & ~HOST_FLAGS.writeCombined)];
  return context.acquire({ kind: "pinned", name, bytes, contents, traits, destroy }, (resource) => {
    if (bytes === 0) return 0n;
    resource.hostAddress = view ? ledger.driver.hostAddress(view) : (host as bigint);
    refuseOverlap(context, resource.hostAddress, bytes);
    ledger.call(resource, "cuMemHostRegister", host, bytes, flags);
    resource.registered = view;
    return map(resource, host);
  });
}

export function registrable(array: unknown, name: string): Uint8Array {
  if (!types.isTypedArray(array)) throw new TypeError(`${name} must be a typed array, but is ${show(array)}`);
  requireAttached(array, name);
  if ((array.buffer as { resizable?: boolean }).resizable) {
    throw new TypeError(
      `${name} lies in a resizable ArrayBuffer, whose pages could go while they are pinned`,
    );
  }
  return bytesOf(array);
}
