import type { Call } from "../call.ts";
import { read, type Struct } from "../glue/memory.ts";
import { invalid } from "../refusal.ts";
import { arrayWith, placeIn } from "../work/arrays.ts";
import { Copy, type Side } from "../work/copy.ts";
import { Fill } from "../work/fill.ts";
import { type Box, linear, row } from "../work/sides.ts";
import { type Calls, serve, withAsync } from "./served.ts";

const DEVICE_TO_DEVICE = 3;

/** Where the fields of `cudaMemcpy3DParms` are. Each side has an array, a position and a pitched pointer. */
const PARMS = { source: 0, target: 64, position: 8, pointer: 32, extent: 128, kind: 152, bytes: 160 };

function sideOf3D(call: Call, parms: Struct, role: "source" | "target", box: Box): Side {
  const at = PARMS[role];
  const [x, y, z] = parms.words(at + PARMS.position, 3);
  const [address, pitch, , rows] = parms.words(at + PARMS.pointer, 4);
  if ((parms.word(at) === 0) === (address === 0)) invalid(`its ${role} must be either an array or a pointer`);
  if (address !== 0)
    return { address: address + (z * rows + y) * pitch + x, pitch, rows, spelled: () => `its ${role}` };
  const array = arrayWith(call, parms.word(at));
  return placeIn(array, x * array.texels.bytes, y, z, box);
}

/** The copy that a `cudaMemcpy3DParms` describes. With an array on either side, its width counts texels. */
export function copy3D(call: Call, address: number): Copy {
  const parms = read(address, PARMS.bytes);
  const [width, height, depth] = parms.words(PARMS.extent, 3);
  const array = parms.word(PARMS.source) || parms.word(PARMS.target);
  const box = { width: width * (array ? arrayWith(call, array).texels.bytes : 1), height, depth };
  return new Copy(
    call,
    sideOf3D(call, parms, "target", box),
    sideOf3D(call, parms, "source", box),
    box,
    parms.int(PARMS.kind),
  );
}

function peerCopy(call: Call, to: number, from: number, bytes: number): Copy {
  return new Copy(
    call,
    linear(call, 0, "target", to),
    linear(call, 2, "source", from),
    row(bytes),
    DEVICE_TO_DEVICE,
  );
}

export const COPY_CALLS: Calls = {
  ...withAsync(
    "cudaMemcpy",
    "pointer pointer size int",
    (call, to, from, bytes, kind) =>
      new Copy(call, linear(call, 0, "target", to), linear(call, 1, "source", from), row(bytes), kind),
  ),
  ...withAsync(
    "cudaMemcpy2D",
    "pointer size pointer size size size int",
    (call, to, toPitch, from, fromPitch, width, height, kind) =>
      new Copy(
        call,
        linear(call, 0, "target", to, toPitch),
        linear(call, 2, "source", from, fromPitch),
        { width, height, depth: 1 },
        kind,
      ),
  ),
  ...withAsync("cudaMemcpy3D", "pointer", copy3D),
  cudaMemcpyPeerAsync: serve(
    "pointer int pointer int size pointer",
    (call, to, toDevice, from, fromDevice, bytes, handle) => {
      const stream = call.stream(handle);
      for (const ordinal of [toDevice, fromDevice]) call.requireDevice(ordinal);
      peerCopy(call, to, from, bytes).submit(call, stream, false);
    },
  ),
  // Unlike the other copies within devices, this one is ordered with the work of both.
  cudaMemcpyPeer: serve("pointer int pointer int size", (call, to, toDevice, from, fromDevice, bytes) => {
    const contexts = [toDevice, fromDevice].map((ordinal) => call.contextOn(ordinal));
    const stream = call.stream(0);
    const copy = peerCopy(call, to, from, bytes);
    call.runtime.scheduler.waitForAll([...contexts, call.context]);
    copy.submit(call, stream, true);
    stream.queue.drain();
  }),

  ...withAsync(
    "cudaMemset",
    "pointer int size",
    (call, to, value, bytes) => new Fill(call, linear(call, 0, "target", to), row(bytes), value),
  ),
  ...withAsync(
    "cudaMemset2D",
    "pointer size int size size",
    (call, to, pitch, value, width, height) =>
      new Fill(call, linear(call, 0, "target", to, pitch), { width, height, depth: 1 }, value),
  ),
  ...withAsync(
    "cudaMemset3D",
    "pitched int extent",
    (call, to, pitch, _, rows, value, width, height, depth) =>
      new Fill(call, { ...linear(call, 0, "target", to, pitch), rows }, { width, height, depth }, value),
  ),
};
