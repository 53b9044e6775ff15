import { CudaError, type HostMemory, type ResultName } from "../driver/index.ts";
import {
  type ContextResource,
  describe,
  formatAddress,
  NOUNS,
  type Queue,
  type Resource,
  type ResourceKind,
} from "../ledger/index.ts";
import { requireAttached, requireDevice, resourceBehind, session } from "../runtime/index.ts";
import { formatCount } from "../support/format.ts";
import { show, wholeNumber } from "../support/validate.ts";

// From the raw values that users pass to the ledger's entries. Nothing unknown that the driver would
// dereference gets past here.

const UINT_MAX = 2 ** 32 - 1;
const LEGACY_STREAM = 1n;

export function uint(value: unknown, name: string): number {
  return wholeNumber(value, name, 0, UINT_MAX);
}

export function pointer(value: unknown, name: string): bigint {
  if (typeof value !== "bigint") return BigInt(wholeNumber(value === null ? 0 : value, name));
  if (value !== BigInt.asUintN(64, value))
    throw new RangeError(`${name} must fit in 64 bits, unsigned, but is ${value}`);
  return value;
}

/** A resource that was found but has been released is a `LifetimeError`. */
export function touched(found: Resource | undefined): Resource | undefined {
  found?.touch();
  return found;
}

export function handleOf(
  call: string,
  kind: ResourceKind,
  value: unknown,
  also: (resource: Resource) => boolean = () => true,
): Resource {
  const handle = pointer(value, `The ${NOUNS[kind]} given to ${call}`);
  const found = touched(
    session.open().handles.find(handle, (r) => r.kind === kind && r.handle === handle && also(r)),
  );
  if (found) return found;
  const code = kind === "context" ? "CUDA_ERROR_INVALID_CONTEXT" : "CUDA_ERROR_INVALID_HANDLE";
  throw refusal(
    code,
    call,
    `${formatAddress(handle)} is not a ${NOUNS[kind]} of this kind that the driver has given out`,
  );
}

/** The typed API's devices are taken too, for their number. */
export function deviceAt(device: unknown): number {
  const { ordinal = device } = Object(device) as { ordinal?: unknown };
  return requireDevice(session.open(), wholeNumber(ordinal, "device"));
}

export function contextAt(call: string, value: unknown): ContextResource {
  return handleOf(call, "context", value) as ContextResource;
}

export function streamAt(call: string, value: unknown): Queue {
  const isDefault = pointer(value, `The stream given to ${call}`) <= LEGACY_STREAM;
  return isDefault ? session.context().defaultQueue : (handleOf(call, "stream", value) as Queue);
}

function requireInside(call: string, resource: Resource, offset: bigint, bytes: number): Resource {
  if (Number(offset) + bytes <= resource.bytes) return resource;
  const sum = `${formatCount(offset)} + ${formatCount(bytes)} = ${formatCount(Number(offset) + bytes)}`;
  throw invalidValue(
    call,
    `the range ends ${sum} bytes into ${describe(resource)}, which has ${formatCount(resource.bytes)}`,
  );
}

export function refusal(code: ResultName, call: string, problem: string): CudaError {
  return new CudaError(code, call, `${call}: ${problem}`);
}

export function invalidValue(call: string, problem: string): CudaError {
  return refusal("CUDA_ERROR_INVALID_VALUE", call, problem);
}

/** The allocation under a device range. A module's variable or a library's memory has none, and the driver tests those. */
export function deviceRange(call: string, address: bigint, bytes: number): Resource | undefined {
  const found = touched(session.open().addresses.at(address));
  return found && requireInside(call, found, address - found.address, bytes);
}

export interface HostRange {
  memory: HostMemory;
  /** Undefined for an ordinary typed array. */
  resource: Resource | undefined;
}

/** A typed array, or an address inside memory that the driver has pinned. */
export function hostRange(call: string, value: unknown, bytes: number): HostRange {
  const name = `The host memory given to ${call}`;
  if (ArrayBuffer.isView(value)) {
    requireAttached(value, name);
    if (bytes > value.byteLength) {
      throw new RangeError(
        `${call} would use ${formatCount(bytes)} bytes of ${show(value)} that has ${formatCount(value.byteLength)}`,
      );
    }
    const holds = ({ registered: range }: Resource): boolean =>
      range?.buffer === value.buffer &&
      value.byteOffset >= range.byteOffset &&
      value.byteOffset < range.byteOffset + range.byteLength;
    return {
      memory: value,
      resource: resourceBehind(value) ?? [...session.open().registrations].find(holds),
    };
  }
  if (typeof value !== "bigint")
    throw new TypeError(`${name} must be a typed array or a bigint address, but is ${show(value)}`);
  const found = touched(session.open().hostAddresses.at(value));
  if (!found)
    throw invalidValue(
      call,
      `${formatAddress(value)} is not in pinned host memory; pass other memory as a typed array`,
    );
  const offset = value - found.hostAddress;
  requireInside(call, found, offset, bytes);
  const { registered } = found;
  if (registered) requireAttached(registered, name);
  return { memory: registered?.subarray(Number(offset)) ?? value, resource: found };
}

/** What the user holds by a raw handle alone is never collected. */
export function expose(resource: Resource): bigint {
  resource.exposed = true;
  return resource.handle;
}
