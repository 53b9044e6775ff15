import type { DriverCalls } from "../driver/index.ts";
import { describe, formatAddress, type Resource, releaseOne } from "../ledger/index.ts";
import {
  allocateDeviceMemory,
  allocatePinned,
  BYTE,
  Layout,
  registerBytes,
  registrable,
  session,
} from "../runtime/index.ts";
import { wholeNumber } from "../support/validate.ts";
import { deviceRange, expose, hostRange, invalidValue, pointer, refusal, touched, uint } from "./lookup.ts";

function byteLayout(bytes: unknown): Layout {
  return new Layout(BYTE, [wholeNumber(bytes, "bytes")]);
}

function hostAlloc(bytes: number, flags: number): bigint {
  const resource = allocatePinned(session.context(), byteLayout(bytes), uint(flags, "flags"));
  if (resource.bytes === 0) releaseOne(resource, "dispose");
  return expose(resource);
}

function freeingCallOf({ kind, traits }: Resource): string {
  if (kind === "device") return "cuMemFree";
  return traits.includes("registered") ? "cuMemHostUnregister" : "cuMemFreeHost";
}

function free(call: string, given: unknown): void {
  const address = pointer(given, `The address given to ${call}`);
  if (address === 0n) return;
  const found = deviceRange(call, address, 0) ?? touched(session.open().hostAddresses.at(address));
  if (!found) throw invalidValue(call, `${formatAddress(address)} is not an address that was allocated`);
  if (freeingCallOf(found) !== call)
    throw invalidValue(call, `${describe(found)} is released by ${freeingCallOf(found)}`);
  if (found.handle !== address) {
    throw invalidValue(
      call,
      `${formatAddress(address)} is ${address - (found.hostAddress || found.address)} bytes into ${describe(found)}, not its start`,
    );
  }
  releaseOne(found, "driver");
}

export const memoryCalls = {
  cuMemAlloc: (bytes) => expose(allocateDeviceMemory(session.context(), byteLayout(bytes))),
  cuMemAllocManaged: (bytes, flags) =>
    expose(allocateDeviceMemory(session.context(), byteLayout(bytes), { managed: uint(flags, "flags") })),
  cuMemAllocPitch(widthBytes, height, elementBytes) {
    const [rowBytes, rows] = [wholeNumber(widthBytes, "widthBytes"), wholeNumber(height, "height")];
    const pitched = uint(elementBytes, "elementBytes");
    const made = allocateDeviceMemory(session.context(), new Layout(BYTE, [rows, rowBytes]), { pitched });
    return [expose(made), made.bytes / rows];
  },
  cuMemFree: (address) => free("cuMemFree", address),
  cuMemAllocHost: (bytes) => hostAlloc(bytes, 0),
  cuMemHostAlloc: hostAlloc,
  cuMemFreeHost: (address) => free("cuMemFreeHost", address),
  cuMemHostRegister(host, bytes, flags) {
    const whole = registrable(host, "The memory given to cuMemHostRegister");
    const layout = byteLayout(wholeNumber(bytes, "bytes", 1, whole.byteLength));
    expose(registerBytes(session.context(), whole.subarray(0, layout.length), layout, uint(flags, "flags")));
  },
  cuMemHostUnregister(host) {
    const { memory, resource } = hostRange("cuMemHostUnregister", host, 0);
    const start = typeof memory === "bigint" ? memory : session.open().driver.hostAddress(memory);
    if (!resource?.traits.includes("registered") || resource.hostAddress !== start) {
      const problem = "no registered range starts here";
      throw refusal("CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", "cuMemHostUnregister", problem);
    }
    releaseOne(resource, "driver");
  },
  cuMemHostGetDevicePointer(host, flags) {
    const { memory, resource } = hostRange("cuMemHostGetDevicePointer", host, 0);
    const ledger = session.open();
    const address = ledger.call(
      resource ?? session.context(),
      "cuMemHostGetDevicePointer",
      memory,
      uint(flags, "flags"),
    );
    if (!resource) return address;
    // With unified addressing, memory turns out to be mapped though nobody asked for that.
    const start = typeof memory === "bigint" ? memory : ledger.driver.hostAddress(memory);
    ledger.map(resource, address - (start - resource.hostAddress));
    expose(resource);
    return address;
  },
} satisfies Partial<DriverCalls>;
