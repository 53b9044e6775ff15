import { CudaError } from "../driver/index.ts";
import { describe, formatAddress, type Ledger, type Resource } from "../ledger/index.ts";
import { hasUnknownMemory, sourceName } from "../runtime/index.ts";
import { formatBytes } from "../support/format.ts";
import { isHostMemory } from "./glue/memory.ts";
import type { Runtime } from "./runtime.ts";

/** What a pointer leads to. `pageable` is the host's ordinary memory, whose extent is not known. */
export interface Memory {
  kind: "device" | "managed" | "pinned" | "pageable" | "freed" | "nothing";
  start: number;
  bytes: number;
  /** The allocation. For a variable it is the module, and device memory that others made has none. */
  resource?: Resource;
  variable?: string;
}

function whole(kind: Memory["kind"], resource: Resource, start: bigint): Memory {
  return { kind, start: Number(start), bytes: resource.bytes, resource };
}

/** Memory of a library such as cuBLAS, or of the device's heap. */
function unknownDeviceMemory(ledger: Ledger, address: number): Memory | undefined {
  const [context] = ledger.contexts.all;
  if (!context) return undefined;
  try {
    const [start, bytes] = ledger.call(context.bookkeeping, "cuMemGetAddressRange", BigInt(address));
    return { kind: "device", start: Number(start), bytes };
  } catch (error) {
    if (error instanceof CudaError) return undefined;
    throw error;
  }
}

export function locate(runtime: Runtime, address: number): Memory {
  const { ledger } = runtime;
  const onHost = ledger.hostAddresses.at(address);
  if (onHost?.alive)
    return whole(onHost.kind === "pinned" ? "pinned" : "managed", onHost, onHost.hostAddress);
  const onDevice = ledger.addresses.at(address);
  if (onDevice?.alive) return whole("device", onDevice, onDevice.address);
  const variable = runtime.registry.variableAt(address);
  if (variable) {
    const { managed, start, bytes, module, name } = variable;
    return { kind: managed ? "managed" : "device", start, bytes, resource: module, variable: name };
  }
  const readable = isHostMemory(address);
  const gone = [onHost, onDevice].find((each) => each && !each.traits.includes("registered"));
  const mayBeOthers =
    (!readable || ledger.foreignMemory) && !gone?.traits.includes("pooled") && hasUnknownMemory(ledger);
  const others = address !== 0 && mayBeOthers && unknownDeviceMemory(ledger, address);
  if (others) return others;
  // The system may have given a freed address to malloc since. A simulator's addresses stay its own.
  if (gone && (!readable || ledger.driver.simulated || runtime.watch.keeps(gone)))
    return whole("freed", gone, gone === onHost ? gone.hostAddress : gone.address);
  return { kind: readable ? "pageable" : "nothing", start: address, bytes: 0 };
}

/** `` `d_x` (256 B, from cudaMalloc at line 41) ``, for all but `pageable` memory and `nothing`. */
export function describeMemory({ resource, variable, start, bytes }: Memory): string {
  if (variable) return `the variable \`${variable}\` (${formatBytes(bytes)})`;
  return resource
    ? describe(resource)
    : `the device memory at ${formatAddress(BigInt(start))} (${formatBytes(bytes)})`;
}

/** `was freed by cudaFree at line 60`. */
export function howFreed({ fate }: Resource): string {
  return fate?.by ? `was freed by ${fate.by}` : `was released${fate?.with ? ` with ${fate.with}` : ""}`;
}

/** Says what a pointer is, as in `` `h_x` is ordinary host memory ``. `spelled` is how the call names it. */
export function whatIs(runtime: Runtime, memory: Memory, spelled: string): string {
  const { kind, start, resource } = memory;
  if (kind === "freed") return `${describeMemory(memory)} ${howFreed(resource as Resource)}`;
  if (kind === "nothing")
    return start === 0
      ? `${spelled} is null`
      : `${spelled} is ${formatAddress(BigInt(Math.min(start, 2 ** 64 - 2048)))}, where there is no memory`;
  if (kind !== "pageable")
    return `${describeMemory(memory)} is ${kind === "pinned" ? "pinned host" : kind} memory`;
  const symbol = runtime.registry.symbolAt(start);
  return symbol
    ? `\`${sourceName(symbol)}\` is a device variable, whose address the host gets from cudaGetSymbolAddress`
    : `${spelled} is ordinary host memory`;
}
