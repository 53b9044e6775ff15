import { CU } from "../../driver/index.ts";
import { describe, type Resource } from "../../ledger/index.ts";
import { allocatePinned, BYTE, HOST_FLAGS, HOST_TRAITS, Layout, registerBytes } from "../../runtime/index.ts";
import { formatBytes } from "../../support/format.ts";
import type { Call } from "../call.ts";
import { isHostMemory, writeInt, writeWord } from "../glue/memory.ts";
import { locate, whatIs } from "../locate.ts";
import { invalid, refuse, requireFlags } from "../refusal.ts";
import { deviceAddressOf } from "../work/bounds.ts";
import { allocate, allocationToFree, free } from "./allocations.ts";
import { type Calls, serve } from "./served.ts";

const ALLOCATION_FLAGS = HOST_FLAGS.portable | HOST_FLAGS.mapped | HOST_FLAGS.writeCombined;
const REGISTRATION_FLAGS = ALLOCATION_FLAGS | CU.CU_MEMHOSTREGISTER_READ_ONLY;

/** With unified addressing, pinned memory is mapped whether or not that was asked for. */
function withMapping({ device }: Call, flags: number): number {
  return device.attribute("UNIFIED_ADDRESSING") ? flags | HOST_FLAGS.mapped : flags;
}

function hostAlloc(call: Call, pointer: number, bytes: number, flags: number = 0): void {
  requireFlags(flags, ALLOCATION_FLAGS);
  call.runtime.captures.admitUnsafe(call);
  allocate(call, pointer, [bytes], (contents, name) =>
    allocatePinned(call.context, contents, withMapping(call, flags), name),
  );
}

/** The second argument of these calls. */
function pinnedAt(call: Call, address: number): Resource {
  const memory = locate(call.runtime, address);
  if (memory.kind === "pinned") return memory.resource as Resource;
  return invalid(
    whatIs(call.runtime, memory, call.argument(1) ?? "its pointer"),
    "It needs memory from cudaHostAlloc, cudaMallocHost or cudaHostRegister.",
  );
}

export const PINNED_CALLS: Calls = {
  cudaMallocHost: serve("out size", hostAlloc),
  cudaHostAlloc: serve("out size uint", hostAlloc),
  cudaFreeHost: serve("pointer", (call, address) => {
    if (address !== 0) free(call, allocationToFree(call, address, "pinned"));
  }),
  cudaHostRegister: serve("pointer size uint", (call, address, bytes, flags) => {
    requireFlags(flags, REGISTRATION_FLAGS);
    call.runtime.captures.admitUnsafe(call);
    if (bytes === 0 || !isHostMemory(address, bytes))
      invalid(
        `${call.argument(0) ?? "its pointer"} does not lead to ${bytes === 0 ? "any" : `${formatBytes(bytes)} of`} host memory`,
      );
    const name = call.site.argument(call.name, 0);
    call.own(
      registerBytes(call.context, BigInt(address), new Layout(BYTE, [bytes]), withMapping(call, flags), name),
    );
  }),
  cudaHostUnregister: serve("pointer", (call, address) => {
    if (address === 0) invalid("its pointer is null");
    const memory = locate(call.runtime, address);
    const { resource, start } = memory;
    if (!resource?.traits.includes("registered"))
      refuse(
        "HostMemoryNotRegistered",
        `${whatIs(call.runtime, memory, call.argument(0) ?? "its pointer")}, and is not registered`,
      );
    if (start !== address) invalid(`its pointer is not the start of ${describe(resource)}`);
    free(call, resource);
  }),
  cudaHostGetDevicePointer: serve("out pointer uint", (call, pointer, address, flags) => {
    requireFlags(flags, 0);
    const resource = pinnedAt(call, address);
    const start =
      deviceAddressOf(resource) || invalid(`${describe(resource)} was pinned without cudaHostAllocMapped`);
    writeWord(pointer, start + address - Number(resource.hostAddress));
  }),
  cudaHostGetFlags: serve("out pointer", (call, flags, address) => {
    const { traits } = pinnedAt(call, address);
    writeInt(
      flags,
      HOST_TRAITS.reduce((bits, trait) => (traits.includes(trait) ? bits | HOST_FLAGS[trait] : bits), 0),
    );
  }),
};
