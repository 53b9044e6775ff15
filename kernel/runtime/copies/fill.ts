import type { Queue } from "../../ledger/index.ts";
import { requireReach } from "../memory/reach.ts";
import type { Region } from "../memory/region.ts";
import { noteSetting } from "../modules/settings.ts";
import { spanOf } from "../order/operation.ts";
import { sessionOf } from "../session/session-of.ts";
import { refuseDuringCapture } from "../streams/capture.ts";
import { hostBytesOf, pieces } from "./endpoint.ts";
import { awaitPending, beginSynchronous } from "./pending.ts";

export const MEMSETS = { 1: "cuMemsetD8Async", 2: "cuMemsetD16Async", 4: "cuMemsetD32Async" } as const;
export const ROW_MEMSETS = {
  1: "cuMemsetD2D8Async",
  2: "cuMemsetD2D16Async",
  4: "cuMemsetD2D32Async",
} as const;
type Unit = keyof typeof MEMSETS;

const HOST_PIECE_BYTES = 2 ** 30;

/** Repeats the bytes of `element`: queued on `queue`, or else now, leaving faults for a later wait. */
export function fill(region: Region, element: Uint8Array, queue: Queue | undefined): void {
  region.touch();
  const { resource, layout } = region;
  if (!queue) beginSynchronous(resource.context, "A synchronous fill", [resource]);
  if (layout.length === 0) return;
  if (region.onHost) {
    if (queue?.capture)
      refuseDuringCapture(queue.context, "Filling a pinned array", "Fill it before graph.launch().");
    queue?.drain();
    awaitPending(resource);
    fillOnHost(region, element);
    return;
  }
  const used = queue ?? resource.context.defaultQueue;
  requireReach(used.context, resource, "The fill", "cuMemsetD8Async");
  noteSetting(region);
  region.use(used);
  used.submit({ kind: "fill", label: "fill", target: resource, bytes: layout.byteLength }, () =>
    fillOnDevice(region, element, used),
  );
  sessionOf(used).order.queued(used, "fill", [spanOf(region, true)]);
  if (!queue) used.drain();
}

export function fillOnHost(region: Region, element: Uint8Array): void {
  const most = HOST_PIECE_BYTES - (HOST_PIECE_BYTES % element.length);
  for (const [offset, bytes] of pieces(region.layout.byteLength, most)) {
    const piece = hostBytesOf(region, offset, bytes);
    Buffer.from(piece.buffer, piece.byteOffset, bytes).fill(repeats(element, 1) ? element[0] : element);
  }
}

function repeats(element: Uint8Array, unit: number): boolean {
  return element.length % unit === 0 && element.every((byte, i) => byte === element[i % unit]);
}

function fillOnDevice({ address, layout }: Region, element: Uint8Array, queue: Queue): void {
  const { ledger, handle: stream } = queue;
  const { padded, pitch, rowBytes, rows, byteLength } = layout;
  const fits = (unit: Unit): boolean => address % BigInt(unit) === 0n && element.length % unit === 0;
  const wordAt = (offset: number, unit: Unit): number => Buffer.from(element.buffer).readUIntLE(offset, unit);

  const unit = ([1, 2, 4] as const).find((candidate) => fits(candidate) && repeats(element, candidate));
  if (unit) {
    if (padded)
      ledger.call(queue, ROW_MEMSETS[unit], address, pitch, wordAt(0, unit), rowBytes / unit, rows, stream);
    else ledger.call(queue, MEMSETS[unit], address, wordAt(0, unit), byteLength / unit, stream);
    return;
  }

  // A memset repeats four bytes at most. So one element is written, and then doubled by copies.
  const step = fits(4) ? 4 : 1;
  for (let offset = 0; offset < element.length; offset += step) {
    ledger.call(queue, MEMSETS[step], address + BigInt(offset), wordAt(offset, step), 1, stream);
  }
  const double = (from: number, total: number): void => {
    for (let done = from; done < total; done *= 2) {
      ledger.call(
        queue,
        "cuMemcpyDtoDAsync",
        address + BigInt(done),
        address,
        Math.min(done, total - done),
        stream,
      );
    }
  };
  double(element.length, padded ? rowBytes : byteLength);
  if (padded) double(pitch, layout.extent);
}
