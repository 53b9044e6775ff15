import { CU, type Memcpy2D } from "../../driver/index.ts";
import type { Queue, Work, WorkKind } from "../../ledger/index.ts";
import type { Layout } from "../memory/layout.ts";
import { canReach, requireReach } from "../memory/reach.ts";
import { Region } from "../memory/region.ts";
import { noteSetting } from "../modules/settings.ts";
import { spanOf } from "../order/operation.ts";
import { sessionOf } from "../session/session-of.ts";
import { refuseDuringCapture } from "../streams/capture.ts";
import {
  type Endpoint,
  hostBytesOf,
  hostMemoryOf,
  isOnDevice,
  isPartlyRegistered,
  pieces,
} from "./endpoint.ts";
import { noteDownload, watchSource } from "./overwrite.ts";
import { copyPageable } from "./pageable.ts";
import { awaitPending, beginSynchronous, reportFaults } from "./pending.ts";

const HOST_PIECE_BYTES = 2 ** 30;

/** Copies equal numbers of bytes: queued on `queue`, or else now, after the work pending on either side. */
export function transfer(target: Endpoint, source: Endpoint, queue?: Queue): void {
  const regions = regionsAmong(target, source);
  if (queue) {
    for (const region of regions) region.touch();
    queue.touch();
    enqueue(target, source, queue, true);
  } else {
    transferQuietly(target, source);
    reportFaults(regions[0].resource);
  }
}

/** A synchronous copy that leaves faults for a later wait. */
export function transferQuietly(target: Endpoint, source: Endpoint): void {
  const regions = regionsAmong(target, source);
  for (const region of regions) region.touch();
  const { context } = (regions.find(isOnDevice) ?? regions[0]).resource;
  beginSynchronous(
    context,
    "A synchronous copy",
    regions.map(({ resource }) => resource),
  );
  if (!regions.some(isOnDevice)) copyOnHost(target, source);
  else if (regions.some(({ resource }) => !canReach(context, resource)) && !isPeerCopy(target, source)) {
    copyThroughHost(target, source as Region);
  } else {
    enqueue(target, source, context.defaultQueue, false);
    context.defaultQueue.drain();
  }
}

/** The bytes of a contiguous region, on a device that is idle. It is no work of the program's, and orders nothing. */
export function peek(region: Region): Uint8Array {
  const { resource, address, layout } = region;
  if (region.onHost) return hostBytesOf(region, 0, layout.byteLength).slice();
  const bytes = new Uint8Array(layout.byteLength);
  if (bytes.length > 0)
    resource.ledger.call(resource.context.bookkeeping, "cuMemcpyDtoH", bytes, address, bytes.length);
  return bytes;
}

function regionsAmong(...sides: Endpoint[]): Region[] {
  return sides.filter((side) => side instanceof Region);
}

function byteLengthOf(side: Endpoint): number {
  return side instanceof Region ? side.layout.byteLength : side.byteLength;
}

function paddedLayouts(target: Endpoint, source: Endpoint): Layout[] {
  return regionsAmong(target, source)
    .map(({ layout }) => layout)
    .filter((layout) => layout.padded);
}

function isPeerCopy(target: Endpoint, source: Endpoint): boolean {
  if (!isOnDevice(target) || !isOnDevice(source) || paddedLayouts(target, source).length > 0) return false;
  return target.resource.context !== source.resource.context;
}

/** The driver has no copy for overlapping ranges, or between padded rows of different lengths. */
function needsHostCopy(target: Endpoint, source: Endpoint): boolean {
  if (!isOnDevice(target) || !isOnDevice(source)) return false;
  const [first, second] = paddedLayouts(target, source);
  if (second && first.rowBytes !== second.rowBytes) return true;
  const reaches = (a: Region, b: Region): boolean => a.address + BigInt(a.layout.extent) > b.address;
  return target.resource === source.resource && reaches(target, source) && reaches(source, target);
}

function copyThroughHost(target: Endpoint, source: Region): void {
  const { byteLength } = source.layout;
  // Node 20 limits the elements of a typed array, not its bytes.
  const host = byteLength % 4 === 0 ? new Uint32Array(byteLength / 4) : new Uint8Array(byteLength);
  transferQuietly(host, source);
  transferQuietly(target, host);
}

function copyOnHost(target: Endpoint, source: Endpoint): void {
  const parts = [...pieces(byteLengthOf(source), HOST_PIECE_BYTES)];
  const movesUp = target instanceof Region && source instanceof Region && target.offset > source.offset;
  for (const [offset, bytes] of movesUp ? parts.reverse() : parts) {
    hostBytesOf(target, offset, bytes).set(hostBytesOf(source, offset, bytes));
  }
}

function kindOf(target: Endpoint, source: Endpoint): WorkKind {
  if (!isOnDevice(target)) return "download";
  return isOnDevice(source) ? "copy" : "upload";
}

function enqueue(target: Endpoint, source: Endpoint, queue: Queue, asynchronous: boolean): void {
  const bytes = byteLengthOf(source);
  if (bytes === 0) return;
  if (target instanceof Region) noteSetting(target);
  const regions = regionsAmong(target, source);
  const device = regions.find(isOnDevice);
  const ordinary = regions.length === 1;
  if (queue.capture && (ordinary || !device || needsHostCopy(target, source))) {
    refuseDuringCapture(
      queue.context,
      "This copy",
      "A graph can copy between device arrays, or to and from a cuda.pinned array.",
    );
  }
  if (!device || needsHostCopy(target, source)) {
    queue.drain();
    for (const { resource } of regions) awaitPending(resource);
    if (device) copyThroughHost(target, source as Region);
    else copyOnHost(target, source);
    return;
  }
  if (!isPeerCopy(target, source)) {
    for (const { resource } of regions) requireReach(queue.context, resource, "The copy", "cuMemcpyAsync");
  }

  if (isPartlyRegistered(queue.ledger, source) || isPartlyRegistered(queue.ledger, target)) {
    const plain = new Uint8Array(bytes);
    if (device === target) copyOnHost(plain, source);
    enqueue(device === target ? device : plain, device === target ? plain : device, queue, asynchronous);
    if (device === source) copyOnHost(target, plain);
    return;
  }

  const work: Work = { kind: kindOf(target, source), label: "copy", target: device.resource, bytes };
  if (ordinary && !device.layout.padded) {
    copyPageable(device, (device === target ? source : target) as ArrayBufferView, queue, work);
    return;
  }
  if (ordinary) queue.drain();
  const watched = asynchronous && source instanceof Region && source.onHost;
  const wasBusy = watched && source.resource.busyQueues().length > 0;
  for (const region of regions) region.use(queue);
  queue.submit(work, () => callDriver(target, source, queue));
  const spans = regions.map((region) => spanOf(region, region === target));
  sessionOf(queue).order.queued(queue, "copy", spans);
  if (ordinary) queue.drain();
  if (watched) watchSource(source, queue, wasBusy);
  if (target instanceof Region && target.onHost) noteDownload(target.resource, queue);
}

function callDriver(target: Endpoint, source: Endpoint, queue: Queue): void {
  const { ledger, handle: stream } = queue;
  const bytes = byteLengthOf(source);
  const [padded] = paddedLayouts(target, source);
  const [to, from] = [isOnDevice(target) ? target : undefined, isOnDevice(source) ? source : undefined];
  if (padded) ledger.call(queue, "cuMemcpy2DAsync", describeRows(target, source, padded), stream);
  else if (to && from && isPeerCopy(to, from)) {
    const [toContext, fromContext] = [to.resource.context.handle, from.resource.context.handle];
    ledger.call(queue, "cuMemcpyPeerAsync", to.address, toContext, from.address, fromContext, bytes, stream);
  } else if (to && from) ledger.call(queue, "cuMemcpyDtoDAsync", to.address, from.address, bytes, stream);
  else if (to) ledger.call(queue, "cuMemcpyHtoDAsync", to.address, hostMemoryOf(source), bytes, stream);
  else if (from) ledger.call(queue, "cuMemcpyDtoHAsync", hostMemoryOf(target), from.address, bytes, stream);
}

function describeRows(target: Endpoint, source: Endpoint, { rowBytes, rows }: Layout): Memcpy2D {
  const pitchOf = (side: Endpoint): number =>
    side instanceof Region && side.layout.padded ? side.layout.pitch : rowBytes;
  return {
    ...(isOnDevice(source)
      ? { srcMemoryType: CU.CU_MEMORYTYPE_DEVICE, srcDevice: source.address }
      : { srcMemoryType: CU.CU_MEMORYTYPE_HOST, srcHost: hostMemoryOf(source) }),
    ...(isOnDevice(target)
      ? { dstMemoryType: CU.CU_MEMORYTYPE_DEVICE, dstDevice: target.address }
      : { dstMemoryType: CU.CU_MEMORYTYPE_HOST, dstHost: hostMemoryOf(target) }),
    srcPitch: pitchOf(source),
    dstPitch: pitchOf(target),
    WidthInBytes: rowBytes,
    Height: rows,
  };
}
