import { CU } from "../../driver/index.ts";
import { createCudaArray } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Call } from "../call.ts";
import { read, Struct, writeInt, writeWord } from "../glue/memory.ts";
import { invalid, requireFlags } from "../refusal.ts";
import { arrays, arrayWith, type CudaArray, placeIn, texelsAt } from "../work/arrays.ts";
import { Copy, type InArray } from "../work/copy.ts";
import { type Box, type Linear, linear } from "../work/sides.ts";
import { free } from "./allocations.ts";
import { type Calls, serve, type Transfer, withAsync } from "./served.ts";

const FLAGS =
  CU.CUDA_ARRAY3D_LAYERED |
  CU.CUDA_ARRAY3D_SURFACE_LDST |
  CU.CUDA_ARRAY3D_CUBEMAP |
  CU.CUDA_ARRAY3D_TEXTURE_GATHER;

function mallocArray(call: Call, pointer: number, format: number, extent: number[], flags: number): void {
  requireFlags(flags, FLAGS);
  call.runtime.captures.admitUnsafe(call);
  const texels = texelsAt(read(format, 20), 0);
  const [Width, Height, Depth] = extent;
  if (Width === 0 || extent.some((length) => length >= 2 ** 32))
    invalid(`no array can be ${extent.map(formatCount).join(" × ")} texels`);
  const descriptor = {
    Width,
    Height,
    Depth,
    Format: texels.format,
    NumChannels: texels.channels,
    Flags: flags,
  };
  const resource = call.own(createCudaArray(call.context, descriptor, texels.bytes, call.resultName()));
  arrays.set(resource, { resource, texels, extent, flags });
  writeWord(pointer, resource.handle);
}

/** A run of bytes that starts at (x, y) and goes on in the next rows. It is at most three rectangles. */
function run(
  array: CudaArray,
  x: number,
  y: number,
  bytes: number,
  side: Linear,
  copy: (inArray: InArray, side: Linear, box: Box) => Copy,
): Transfer {
  const pitch = array.extent[0] * array.texels.bytes;
  const head = x > 0 ? Math.min(bytes, Math.max(pitch - x, 1)) : 0;
  const [rows, below] = [Math.floor((bytes - head) / pitch), y + Number(x > 0)];
  const rectangles = [
    { x, y, width: head, height: 1, offset: 0 },
    { x: 0, y: below, width: pitch, height: rows, offset: head },
    { x: 0, y: below + rows, width: bytes - head - rows * pitch, height: 1, offset: head + rows * pitch },
  ];
  const copies = rectangles.map(({ x, y, width, height, offset }) => {
    const box = { width, height, depth: 1 };
    return copy(placeIn(array, x, y, 0, box), { ...side, address: side.address + offset, pitch }, box);
  });
  return {
    submit(call, stream, synchronous) {
      // None of them may put the call off once another has been queued.
      if (!stream.capture) call.runtime.scheduler.waitForTurn(stream);
      for (const each of copies) {
        each.submit(call, stream, synchronous);
        if (!stream.capture) stream.queue.drain();
      }
    },
  };
}

export const ARRAY_CALLS: Calls = {
  cudaMallocArray: serve("out pointer size size uint", (call, pointer, format, width, height, flags) =>
    mallocArray(call, pointer, format, [width, height, 0], flags),
  ),
  cudaMalloc3DArray: serve("out pointer extent uint", (call, pointer, format, width, height, depth, flags) =>
    mallocArray(call, pointer, format, [width, height, depth], flags),
  ),
  cudaFreeArray: serve("pointer", (call, handle) => {
    if (handle !== 0) free(call, arrayWith(call, handle).resource);
  }),
  cudaGetChannelDesc: serve("out pointer", (call, format, handle) =>
    new Struct(20).setInts(0, ...arrayWith(call, handle).texels.description).storeAt(format),
  ),
  cudaArrayGetInfo: serve("pointer pointer pointer pointer", (call, format, extent, flags, handle) => {
    const array = arrayWith(call, handle);
    new Struct(20).setInts(0, ...array.texels.description).storeAt(format);
    new Struct(24).setWords(0, ...array.extent).storeAt(extent);
    writeInt(flags, array.flags);
  }),

  ...withAsync(
    "cudaMemcpy2DToArray",
    "pointer size size pointer size size size int",
    (call, to, x, y, from, pitch, width, height, kind) => {
      const box = { width, height, depth: 1 };
      return new Copy(
        call,
        placeIn(arrayWith(call, to), x, y, 0, box),
        linear(call, 3, "source", from, pitch),
        box,
        kind,
      );
    },
  ),
  ...withAsync(
    "cudaMemcpy2DFromArray",
    "pointer size pointer size size size size int",
    (call, to, pitch, from, x, y, width, height, kind) => {
      const box = { width, height, depth: 1 };
      return new Copy(
        call,
        linear(call, 0, "target", to, pitch),
        placeIn(arrayWith(call, from), x, y, 0, box),
        box,
        kind,
      );
    },
  ),
  cudaMemcpy2DArrayToArray: serve(
    "pointer size size pointer size size size size int",
    (call, to, toX, toY, from, x, y, width, height, kind) => {
      const [stream, box] = [call.stream(0), { width, height, depth: 1 }];
      const [target, source] = [
        placeIn(arrayWith(call, to), toX, toY, 0, box),
        placeIn(arrayWith(call, from), x, y, 0, box),
      ];
      new Copy(call, target, source, box, kind).submit(call, stream, true);
    },
  ),
  ...withAsync(
    "cudaMemcpyToArray",
    "pointer size size pointer size int",
    (call, to, x, y, from, bytes, kind) =>
      run(
        arrayWith(call, to),
        x,
        y,
        bytes,
        linear(call, 3, "source", from),
        (array, side, box) => new Copy(call, array, side, box, kind),
      ),
  ),
  ...withAsync(
    "cudaMemcpyFromArray",
    "pointer pointer size size size int",
    (call, to, from, x, y, bytes, kind) =>
      run(
        arrayWith(call, from),
        x,
        y,
        bytes,
        linear(call, 0, "target", to),
        (array, side, box) => new Copy(call, side, array, box, kind),
      ),
  ),
};
