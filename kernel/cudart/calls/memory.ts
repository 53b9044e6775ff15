import { CU } from "../../driver/index.ts";
import { allocateDeviceMemory } from "../../runtime/index.ts";
import type { Call } from "../call.ts";
import { Struct, writeWord } from "../glue/memory.ts";
import { locate } from "../locate.ts";
import { allocate, allocationToFree, free } from "./allocations.ts";
import { type Calls, serve } from "./served.ts";

/** `cudaMemoryType`. */
const MEMORY_TYPES = { nothing: 0, freed: 0, pageable: 0, pinned: 1, device: 2, managed: 3 };
const NO_DEVICE = -2;
/** The widest access, which the pitch must suit. */
const ELEMENT_BYTES = 16;

/** Gives the pitch. */
function allocateRows(call: Call, pointer: number, width: number, rows: number): number {
  call.runtime.captures.admitUnsafe(call);
  const resource = allocate(call, pointer, [rows, width], (contents, name) =>
    allocateDeviceMemory(call.context, contents, { name, pitched: ELEMENT_BYTES }),
  );
  return resource?.contents?.pitch ?? 0;
}

export const MEMORY_CALLS: Calls = {
  cudaMalloc: serve("out size", (call, pointer, bytes) => {
    call.runtime.captures.admitUnsafe(call);
    allocate(call, pointer, [bytes], (contents, name) =>
      allocateDeviceMemory(call.context, contents, { name, apart: true }),
    );
  }),
  cudaMallocPitch: serve("out out size size", (call, pointer, pitch, width, height) =>
    writeWord(pitch, allocateRows(call, pointer, width, height)),
  ),
  cudaMalloc3D: serve("out extent", (call, pitched, width, height, depth) =>
    new Struct(24)
      .setWords(0, allocateRows(call, pitched, width, height * depth), width, height)
      .storeAt(pitched + 8),
  ),
  cudaFree: serve("pointer", (call, address) => {
    // Programs free nothing in order to start the runtime.
    if (address === 0) call.context.touch();
    else free(call, allocationToFree(call, address, "device"));
  }),
  cudaPointerGetAttributes: serve("out pointer", (call, attributes, address) => {
    const { kind, resource, start } = locate(call.runtime, address);
    const type = MEMORY_TYPES[kind];
    const isTranslated = type === CU.CU_MEMORYTYPE_HOST && resource?.address;
    const onDevice = isTranslated ? Number(resource.address) + address - start : type === 0 ? 0 : address;
    const ordinal = type === 0 ? NO_DEVICE : (resource?.context.device.ordinal ?? call.ordinal);
    new Struct(24)
      .setInts(0, type, ordinal)
      .setWords(8, onDevice, kind === "device" ? 0 : address)
      .storeAt(attributes);
  }),
};
