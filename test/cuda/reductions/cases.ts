import * as cuda from "../../../kernel/index.ts";

export const FIXTURE = new URL("../../fixtures/reductions.json", import.meta.url);

const FLOATS = ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"];
/** Part of a chunk, part of a tile, and several tiles with a ragged end. */
const BYTES = [48, 5008, 300_016];

/** Values of both signs and of sizes so far apart that their sum, even in float64, depends on its order. */
export function scattered(dtype, bytes, seed = 1) {
  using words = cuda.random("uint16", bytes / 2, { seed, high: 2 ** 16 });
  // Without the exponent's top bit nothing is infinite or NaN. The next two keep float64's range to that of float32.
  const mask = dtype === "float64" || dtype === "complex128" ? 0x83ff : 0xbfff;
  const ones = mask === 0x83ff ? 0x3c00 : 0;
  using bits = cuda.toDevice(words.toHost().map((word) => (word & mask) | ones));
  return cuda.toDevice(bits.view(dtype));
}

/** JSON keeps every bit of a finite number. */
export function results() {
  const sums = FLOATS.flatMap((dtype) =>
    BYTES.map((bytes) => {
      using array = scattered(dtype, bytes);
      return [`${dtype}, ${bytes} bytes`, array.sum()];
    }),
  );
  // More results than the last block has threads.
  using tile = scattered("float64", 2 ** 16 + 8);
  using long = cuda.empty("float64", 260 * tile.length);
  for (let at = 0; at < long.length; at += tile.length) long.subarray(at, at + tile.length).copyFrom(tile);
  return Object.fromEntries([...sums, ["float64, 261 tiles", long.sum()]]);
}
