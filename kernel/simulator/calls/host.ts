import { CU } from "../../driver/index.ts";
import { addressOf } from "../engine/index.ts";
import type { Machine } from "../machine.ts";
import { MANAGED } from "../memory/space.ts";
import type { Context } from "../objects.ts";
import { refuse, requireFlags, requireValid } from "../refusal.ts";
import { release } from "./memory.ts";
import type { Calls } from "./types.ts";

const MAPPED = CU.CU_MEMHOSTALLOC_DEVICEMAP;
const ALLOC_FLAGS = CU.CU_MEMHOSTALLOC_PORTABLE | MAPPED | CU.CU_MEMHOSTALLOC_WRITECOMBINED;
const REGISTER_FLAGS =
  CU.CU_MEMHOSTREGISTER_PORTABLE | MAPPED | CU.CU_MEMHOSTREGISTER_IOMEMORY | CU.CU_MEMHOSTREGISTER_READ_ONLY;

/**
 * With unified addressing all pinned memory is mapped. Without, mapping needs a context made with
 * `CU_CTX_MAP_HOST`; that the allocation itself is refused is inferred from a report on a GTX 260.
 */
function effectiveFlags({ device, flags: contextFlags }: Context, flags: number): number {
  if (device.limits.UNIFIED_ADDRESSING) return flags | MAPPED;
  requireValid(!(flags & MAPPED) || (device.limits.CAN_MAP_HOST_MEMORY && contextFlags & CU.CU_CTX_MAP_HOST));
  return flags;
}

export function hostCalls(
  machine: Machine,
): Calls<`cuMemHost${string}` | "cuMemAllocHost" | "cuMemFreeHost"> {
  const { space, streams, host } = machine;

  function allocate(bytes: number, wanted: number): bigint {
    const context = machine.current();
    streams.forbidDuringCapture();
    requireFlags(wanted, ALLOC_FLAGS);
    const flags = effectiveFlags(context, wanted);
    if (bytes === 0) return 0n;
    return host.addressAt(space.allocate(flags & MAPPED ? "pinned" : "hidden", context, bytes, flags).offset);
  }

  return {
    cuMemHostAlloc: allocate,
    cuMemAllocHost: (bytes) => allocate(bytes, 0),
    cuMemFreeHost(address) {
      if (address === 0n) return;
      const found = host.allocationAt(address);
      requireValid(found && found[0].offset === found[1] && !MANAGED.has(found[0].kind));
      release(machine, found[0]);
    },
    cuMemHostRegister(memory, bytes, wanted) {
      const context = machine.current();
      streams.forbidDuringCapture();
      if (!context.device.limits.HOST_REGISTER_SUPPORTED) refuse("CUDA_ERROR_NOT_SUPPORTED");
      requireFlags(wanted, REGISTER_FLAGS);
      const flags = effectiveFlags(context, wanted);
      const address = host.addressOf(memory);
      requireValid(bytes > 0 && !host.allocationAt(address));
      if (host.registrationAt(address, bytes)) refuse("CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED");
      host.register(context, memory, bytes, flags);
    },
    cuMemHostUnregister(memory) {
      const address = host.addressOf(memory);
      requireValid(!host.allocationAt(address));
      const held = host.registrationAt(address) ?? refuse("CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED");
      requireValid(held.address === address);
      streams.forbidDuringCapture();
      machine.drain(held.context);
      host.unregister(held);
    },
    cuMemHostGetDevicePointer(memory, flags) {
      machine.current();
      const address = host.addressOf(memory);
      const [allocation, offset] = host.allocationAt(address) ?? [];
      const held = host.registrationAt(address);
      requireValid(flags === 0 && ((allocation ?? held)?.flags ?? 0) & MAPPED);
      return held ? addressOf(host.mirrorOffset(held)) + address - held.address : addressOf(offset as number);
    },
    cuMemHostGetFlags(memory) {
      machine.current();
      const address = host.addressOf(memory);
      const pinned = host.allocationAt(address)?.[0] ?? host.registrationAt(address);
      requireValid(pinned);
      return pinned.flags;
    },
  };
}
