import type { HostMemory } from "../../driver/index.ts";
import type { Ledger } from "../../ledger/index.ts";
import { resourceBehind } from "../memory/host-views.ts";
import type { Layout } from "../memory/layout.ts";
import { Region } from "../memory/region.ts";
import { sessionOf } from "../session/session-of.ts";

/** One side of a copy: device or pinned memory, or an ordinary typed array. */
export type Endpoint = Region | ArrayBufferView;

/** A typed array that lies in pinned or registered memory is copied as such. */
export function endpointOf(ledger: Ledger, array: ArrayBufferView, layout: Layout): Endpoint {
  const region = regionBehind(ledger, array, layout);
  if (region) sessionOf(region.resource).order.host.handedOver(region.resource);
  return region ?? array;
}

function regionBehind({ registrations }: Ledger, array: ArrayBufferView, layout: Layout): Region | undefined {
  const pinned = resourceBehind(array);
  if (pinned) {
    const address = pinned.address === 0n ? 0n : pinned.address + BigInt(array.byteOffset);
    return new Region(pinned, layout, address, { offset: array.byteOffset });
  }
  for (const resource of registrations) {
    const registered = resource.registered as Uint8Array;
    const offset = array.byteOffset - registered.byteOffset;
    const inside = offset >= 0 && offset + array.byteLength <= registered.byteLength;
    if (registered.buffer === array.buffer && inside) return new Region(resource, layout, 0n, { offset });
  }
  return undefined;
}

/** Whether part of an ordinary typed array is registered. The driver refuses to copy such a mixture. */
export function isPartlyRegistered({ registrations }: Ledger, side: Endpoint): boolean {
  if (side instanceof Region || registrations.size === 0) return false;
  const { buffer, byteOffset, byteLength } = side;
  return [...registrations].some(
    ({ registered: range }) =>
      range?.buffer === buffer &&
      range.byteOffset < byteOffset + byteLength &&
      byteOffset < range.byteOffset + range.byteLength,
  );
}

/** Some bytes of host memory, for immediate use: the view is not detached when the memory is freed. */
export function hostBytesOf(side: Endpoint, offset: number, bytes: number): Uint8Array {
  if (!(side instanceof Region)) return new Uint8Array(side.buffer, side.byteOffset + offset, bytes);
  const { resource, registered } = side;
  const start = side.offset + offset;
  if (registered) return registered.subarray(start, start + bytes);
  return new Uint8Array(resource.ledger.driver.hostBuffer(resource.hostAddress + BigInt(start), bytes));
}

/** Host memory as the driver takes it. */
export function hostMemoryOf(side: Endpoint): HostMemory {
  if (!(side instanceof Region)) return side;
  if (side.registered) return side.registered.subarray(side.offset, side.offset + side.layout.byteLength);
  return side.resource.hostAddress + BigInt(side.offset);
}

export function isOnDevice(side: Endpoint): side is Region {
  return side instanceof Region && !side.onHost;
}

/** Pieces of at most `most` bytes, as `[offset, bytes]`. */
export function* pieces(total: number, most: number): Iterable<[number, number]> {
  for (let offset = 0; offset < total; offset += most) yield [offset, Math.min(most, total - offset)];
}
