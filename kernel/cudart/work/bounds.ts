// What a kernel may reach through each of its pointers. C++ gives only addresses, so a pointer gets the whole
// allocation that it points into. Where that is in doubt it gets more, since a false alarm would skip good accesses.
import type { Resource } from "../../ledger/index.ts";
import { type Bounds, type Reference, UNBOUNDED } from "../../runtime/index.ts";
import type { LoadedFunction } from "../code/function.ts";
import type { Site } from "../code/sites.ts";
import { locate, type Memory } from "../locate.ts";
import type { Runtime } from "../runtime.ts";

/** A smaller value is null or a number, which the checks know how to treat. */
const LOWEST_POINTER = 2 ** 16;

interface Binding {
  address: number;
  site: Site;
  memoryVersion: number;
  /** Where kernels find host memory, if not at the host's own address. */
  translated: bigint | undefined;
}

const bindings = new WeakMap<Reference, Binding>();

export function pointerAt(args: Buffer, offset: number): number {
  return args.readUInt32LE(offset + 4) * 2 ** 32 + args.readUInt32LE(offset);
}

/** With unified addressing, all pinned memory is mapped, whatever its flags said. */
export function deviceAddressOf(resource: Resource): number {
  const { ledger, context, hostAddress, registered } = resource;
  if (resource.address === 0n && context.device.attribute("UNIFIED_ADDRESSING"))
    ledger.map(resource, ledger.call(resource, "cuMemHostGetDevicePointer", registered ?? hostAddress, 0));
  return Number(resource.address);
}

function boundsOf(runtime: Runtime, memory: Memory, address: number, loaded: LoadedFunction): Bounds {
  const { kind, start, bytes, resource: owner } = memory;
  // A pointer to the end of an allocation is a good one, whatever lies after it.
  const before = address === start || kind === "freed" ? locate(runtime, address - 1) : undefined;
  const ended = before?.resource?.alive && before.start + before.bytes === address ? before : undefined;
  if (owner?.alive) return { start: ended?.start ?? start, bytes: bytes + (ended?.bytes ?? 0), owner };
  if (ended) return { start: ended.start, bytes: ended.bytes, owner: ended.resource };
  if (kind === "freed") return { start, bytes: 0, owner };
  const unreachable =
    kind === "pageable" && !loaded.kernel.context.device.attribute("PAGEABLE_MEMORY_ACCESS");
  return unreachable ? { start, bytes: 0, owner: undefined } : UNBOUNDED;
}

function bind(runtime: Runtime, loaded: LoadedFunction, index: number, address: number, site: Site): Binding {
  const reference = loaded.block.references[index];
  let translated: bigint | undefined;
  reference.bounds = reference.resource = undefined;
  if (address >= LOWEST_POINTER) {
    let memory = locate(runtime, address);
    let seen = address;
    if (memory.kind === "pinned") {
      const start = deviceAddressOf(memory.resource as Resource);
      seen = start === 0 ? address : start + address - memory.start;
      memory = start === 0 ? { kind: "pageable", start: address, bytes: 0 } : { ...memory, start };
      if (seen !== address) translated = BigInt(seen);
    }
    const written = site.expression(">>>", loaded.parameters[index]);
    const movedBack = written !== undefined && site.frames[0].text.subtracts(written);
    reference.bounds = movedBack ? UNBOUNDED : boundsOf(runtime, memory, seen, loaded);
    reference.resource = memory.resource?.alive ? memory.resource : undefined;
  }
  const binding = { address, site, memoryVersion: runtime.ledger.memoryVersion, translated };
  bindings.set(reference, binding);
  return binding;
}

/** Fills in the references of a kernel's block, which holds `args`. A loop of like launches looks nothing up. */
export function bindPointers(runtime: Runtime, loaded: LoadedFunction, args: Buffer, site: Site): void {
  const { references, bytes } = loaded.block;
  const { memoryVersion } = loaded.kernel.context.ledger;
  for (let index = 0; index < references.length; index++) {
    const { offset } = references[index];
    const address = pointerAt(args, offset);
    let binding = bindings.get(references[index]);
    if (binding?.address !== address || binding.site !== site || binding.memoryVersion !== memoryVersion)
      binding = bind(runtime, loaded, index, address, site);
    if (binding.translated !== undefined)
      new DataView(bytes.buffer).setBigUint64(offset, binding.translated, true);
  }
}
