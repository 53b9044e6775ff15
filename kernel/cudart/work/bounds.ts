// What a kernel may reach through each of its pointers. C++ gives only addresses, so a pointer gets the whole
// allocation that it points into. Where that is in doubt it gets more, since a false alarm would skip good accesses.
import type { ContextResource, Resource } from "../../ledger/index.ts";
import { type Bounds, type Reference, UNBOUNDED } from "../../runtime/index.ts";
import { locate, type Memory } from "../locate.ts";
import type { Runtime } from "../runtime.ts";

/** A smaller value is null or a number, which the checks know how to treat. */
const LOWEST_POINTER = 2 ** 16;
const REMEMBERED = 8;

/** What holds for the pointers from `first` to `last`. */
interface Binding {
  first: number;
  last: number;
  bounds: Bounds | undefined;
  resource: Resource | undefined;
  /** From the host's address to the kernel's, for host memory that kernels find elsewhere. */
  shift: number;
}

export function pointerAt(args: Int32Array, offset: number): number {
  return (args[offset / 4 + 1] >>> 0) * 2 ** 32 + (args[offset / 4] >>> 0);
}

/** With unified addressing, all pinned memory is mapped, whatever its flags said. */
export function deviceAddressOf(resource: Resource): number {
  const { ledger, context, hostAddress, registered } = resource;
  if (resource.address === 0n && context.device.attribute("UNIFIED_ADDRESSING"))
    ledger.map(resource, ledger.call(resource, "cuMemHostGetDevicePointer", registered ?? hostAddress, 0));
  return Number(resource.address);
}

/** The allocation or variable that ends here. A pointer to its end is a good one, whatever lies after it. */
function endingAt({ ledger, registry }: Runtime, address: number): Bounds | undefined {
  const [owner, variable] = [ledger.addresses.at(address - 1), registry.variableAt(address - 1)];
  const before = owner?.alive
    ? { start: Number(owner.address), bytes: owner.bytes, owner }
    : variable && { start: variable.start, bytes: variable.bytes, owner: variable.module };
  return before && before.start + before.bytes === address ? before : undefined;
}

function boundsOf(runtime: Runtime, memory: Memory, address: number, { device }: ContextResource): Bounds {
  const { kind, start, bytes, resource: owner } = memory;
  const ended = endingAt(runtime, address);
  if (owner?.alive) return { start: ended?.start ?? start, bytes: bytes + (ended?.bytes ?? 0), owner };
  if (ended) return ended;
  if (kind === "freed") return { start, bytes: 0, owner };
  const unreachable = kind === "pageable" && !device.attribute("PAGEABLE_MEMORY_ACCESS");
  return unreachable ? { start, bytes: 0, owner: undefined } : UNBOUNDED;
}

function bindingOf(runtime: Runtime, address: number, context: ContextResource): Binding {
  if (address < LOWEST_POINTER)
    return { first: 0, last: LOWEST_POINTER - 1, bounds: undefined, resource: undefined, shift: 0 };
  let memory = locate(runtime, address);
  const { start, bytes } = memory;
  if (memory.kind === "pinned") {
    const mapped = deviceAddressOf(memory.resource as Resource);
    memory = mapped === 0 ? { kind: "pageable", start: address, bytes: 0 } : { ...memory, start: mapped };
  }
  const resource = memory.resource?.alive ? memory.resource : undefined;
  const shift = resource ? memory.start - start : 0;
  const [first, last] = resource && address > start ? [start + 1, start + bytes - 1] : [address, address];
  return { first, last, bounds: boundsOf(runtime, memory, address + shift, context), resource, shift };
}

/** Gives one pointer of a kernel its bounds. A loop of launches over the same few allocations looks nothing up. */
export class Binder {
  readonly reference: Reference;
  /** The parameter that the pointer is, or is part of. */
  readonly parameter: number;
  readonly #context: ContextResource;
  #recent: Binding[] = [];
  #memoryVersion = -1;

  constructor(reference: Reference, parameter: number, context: ContextResource) {
    this.reference = reference;
    this.parameter = parameter;
    this.#context = context;
  }

  /** `args` is the kernel's block. A pointer that was `movedBack` may lie in another allocation than its own. */
  bind(runtime: Runtime, args: Int32Array, movedBack: boolean): void {
    const { reference } = this;
    const address = pointerAt(args, reference.offset);
    const { bounds, resource, shift } = this.#find(runtime, address);
    reference.bounds = movedBack && bounds ? UNBOUNDED : bounds;
    reference.resource = resource;
    if (shift === 0) return;
    args[reference.offset / 4] = address + shift;
    args[reference.offset / 4 + 1] = (address + shift) / 2 ** 32;
  }

  #find(runtime: Runtime, address: number): Binding {
    const { ledger } = this.#context;
    if (this.#memoryVersion !== ledger.memoryVersion) this.#recent = [];
    for (const known of this.#recent) if (known.first <= address && address <= known.last) return known;
    const binding = bindingOf(runtime, address, this.#context);
    this.#recent = [binding, ...this.#recent.slice(0, REMEMBERED - 1)];
    this.#memoryVersion = ledger.memoryVersion;
    return binding;
  }
}
