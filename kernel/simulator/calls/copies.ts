import { CU, type HostMemory, MAX_VIEW_BYTES, type Memcpy2D, type Memcpy3D } from "../../driver/index.ts";
import type { Machine } from "../machine.ts";
import type { Range } from "../memory/host.ts";
import { type Extent, type Side, spanOf, transfer } from "../memory/transfer.ts";
import type { Stream } from "../objects.ts";
import { requireValid } from "../refusal.ts";
import { atOnce } from "../scheduler.ts";
import type { Calls } from "./types.ts";

/** A synchronous upload from pageable memory returns while this much is still in the driver's staging buffer. */
const STAGED_BYTES = 65536;

/** One end of a copy, as the fields of `CUDA_MEMCPY3D` give it. */
interface End {
  type: number;
  host?: HostMemory;
  device?: bigint;
  array?: bigint;
  x?: number;
  y?: number;
  z?: number;
  pitch?: number;
  rows?: number;
}

const onHost = (host: HostMemory): End => ({ type: CU.CU_MEMORYTYPE_HOST, host });
const onDevice = (device: bigint): End => ({ type: CU.CU_MEMORYTYPE_DEVICE, device });
const flat = (width: number): Extent => ({ width, height: 1, depth: 1 });

export function copyCalls(machine: Machine): Calls<`cuMemcpy${string}`> {
  const { streams, space } = machine;

  function submit(stream: Stream, target: Side, source: Side, extent: Extent): void {
    streams.submit(
      stream,
      atOnce(() => transfer(space.unwritten, target, source, extent)),
    );
  }

  /** With no stream, the copy is synchronous in the sense that CUDA gives the word. */
  function copy(to: End, from: End, extent: Extent, handle?: bigint): void {
    const stream = machine.stream(handle ?? 0n);
    if (extent.width * extent.height * extent.depth === 0) return;
    if ([to, from].some((end) => isTooSparse(end, extent))) {
      const [axis, size] = extent.depth > 1 ? (["z", "depth"] as const) : (["y", "height"] as const);
      const half = extent[size] >> 1;
      const rest = (end: End): End => ({ ...end, [axis]: (end[axis] ?? 0) + half });
      copy(to, from, { ...extent, [size]: half }, handle);
      copy(rest(to), rest(from), { ...extent, [size]: extent[size] - half }, handle);
      return;
    }
    const target = sideOf(machine, to, extent);
    const source = sideOf(machine, from, extent);
    const synchronous = handle === undefined;
    const mustFinish = synchronous ? target.onHost : target.pageable;
    if (source.pageable && !mustFinish && !stream.capture) {
      if (synchronous) machine.wait(streams.pendingOn(stream));
      const isFlat = extent.height * extent.depth === 1;
      const sent = synchronous && isFlat ? Math.max(0, extent.width - STAGED_BYTES) : 0;
      if (sent > 0) transfer(space.unwritten, target, source, flat(sent));
      const staged = { ...source, bytes: source.bytes.slice(sent) };
      submit(stream, after(target, sent), staged, { ...extent, width: extent.width - sent });
      return;
    }
    submit(stream, target, source, extent);
    if (synchronous ? mustFinish || source.onHost : mustFinish && !stream.capture)
      machine.wait(streams.pendingOn(stream));
  }

  function copy3D(given: Memcpy3D, stream?: bigint): void {
    const to: End = {
      type: given.dstMemoryType,
      host: given.dstHost,
      device: given.dstDevice,
      array: given.dstArray,
      x: given.dstXInBytes,
      y: given.dstY,
      z: given.dstZ,
      pitch: given.dstPitch,
      rows: given.dstHeight,
    };
    const from: End = {
      type: given.srcMemoryType,
      host: given.srcHost,
      device: given.srcDevice,
      array: given.srcArray,
      x: given.srcXInBytes,
      y: given.srcY,
      z: given.srcZ,
      pitch: given.srcPitch,
      rows: given.srcHeight,
    };
    copy(to, from, { width: given.WidthInBytes, height: given.Height, depth: given.Depth }, stream);
  }

  function copy2D(given: Memcpy2D, stream?: bigint): void {
    copy3D({ ...given, Depth: 1 }, stream);
  }

  function copyPeer(
    target: bigint,
    to: bigint,
    source: bigint,
    from: bigint,
    bytes: number,
    stream?: bigint,
  ): void {
    const contexts = [machine.context(to), machine.context(from)];
    // Without a stream it is ordered against all the work of both contexts.
    if (stream === undefined) for (const context of contexts) machine.drain(context);
    copy(onDevice(target), onDevice(source), flat(bytes), stream);
    if (stream === undefined) machine.wait(streams.pendingOn(machine.stream(0n)));
  }

  const upload = (target: bigint, source: HostMemory, bytes: number, stream?: bigint): void =>
    copy(onDevice(target), onHost(source), flat(bytes), stream);
  const download = (target: HostMemory, source: bigint, bytes: number, stream?: bigint): void =>
    copy(onHost(target), onDevice(source), flat(bytes), stream);
  const move = (target: bigint, source: bigint, bytes: number, stream?: bigint): void =>
    copy(onDevice(target), onDevice(source), flat(bytes), stream);

  return {
    cuMemcpyHtoD: upload,
    cuMemcpyHtoDAsync: upload,
    cuMemcpyDtoH: download,
    cuMemcpyDtoHAsync: download,
    cuMemcpyDtoD: move,
    cuMemcpyDtoDAsync: move,
    cuMemcpyPeer: copyPeer,
    cuMemcpyPeerAsync: copyPeer,
    cuMemcpy2D: copy2D,
    cuMemcpy2DUnaligned: copy2D,
    cuMemcpy2DAsync: copy2D,
    cuMemcpy3D: copy3D,
    cuMemcpy3DAsync: copy3D,
  };
}

/** Whether the rows lie too far apart for one typed array to hold them all. */
function isTooSparse({ pitch = 0, rows = 0 }: End, extent: Extent): boolean {
  return extent.height * extent.depth > 1 && spanOf(extent, pitch, pitch * rows) > MAX_VIEW_BYTES;
}

function after<Part extends Range>(side: Part, skipped: number): Part {
  return { ...side, bytes: side.bytes.subarray(skipped), offset: side.offset && side.offset + skipped };
}

function sideOf(machine: Machine, end: End, extent: Extent): Side {
  const { x = 0, y = 0, z = 0, pitch = 0, rows = 0 } = end;
  if (end.type === CU.CU_MEMORYTYPE_ARRAY) {
    const { image } = machine.arrays.get(end.array ?? 0n);
    requireValid(
      x + extent.width <= image.pitch && y + extent.height <= image.height && z + extent.depth <= image.depth,
    );
    return sideOf(
      machine,
      { ...onDevice(image.address), x, y, z, pitch: image.pitch, rows: image.height },
      extent,
    );
  }
  requireValid(extent.height * extent.depth === 1 || x + extent.width <= pitch);
  requireValid(extent.depth === 1 || y + extent.height <= rows);
  const slicePitch = pitch * rows;
  const start = z * slicePitch + y * pitch + x;
  return { ...rangeOf(machine, end, start, spanOf(extent, pitch, slicePitch)), pitch, slicePitch };
}

function rangeOf({ host }: Machine, end: End, start: number, bytes: number): Range {
  const { type, host: memory = 0n, device = 0n } = end;
  const isHost = type === CU.CU_MEMORYTYPE_HOST;
  requireValid(isHost || type === CU.CU_MEMORYTYPE_DEVICE || type === CU.CU_MEMORYTYPE_UNIFIED);
  if (!isHost && (type === CU.CU_MEMORYTYPE_DEVICE || host.isOurs(device)))
    return after(host.deviceRange(device, start + bytes), start);
  const base = isHost ? memory : device;
  // The program's own memory can be larger than a typed array, so the view starts at the first byte copied.
  if (typeof base === "bigint" && !host.isOurs(base)) return host.range(base + BigInt(start), bytes);
  return after(host.range(base, start + bytes), start);
}
