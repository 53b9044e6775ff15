// Frames as an animated PNG: https://www.w3.org/TR/png-3/#apng-frame-based-animation
// A reader that knows no animation shows the first frame.
import { createRequire } from "node:module";
import type { Pixels } from "./images/pixels.ts";
import { chunksOf, encodePng } from "./images/png.ts";

const SIGNATURE_BYTES = 8;
const INDEXED_COLOUR = 3;
/** Differences from the row above suit enlarged and smooth frames. To try every filter takes five times as long. */
const FILTER_UP = 2;

function words(...values: number[]): Buffer {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [index, value] of values.entries()) bytes.writeUInt32BE(value >>> 0, 4 * index);
  return bytes;
}

function chunk(type: string, ...parts: Uint8Array[]): Buffer {
  // zlib has its own only from Node 20.15.
  const { crc32 } = createRequire(import.meta.url)("pngjs/lib/crc.js") as { crc32(bytes: Buffer): number };
  const body = Buffer.concat([Buffer.from(type, "latin1"), ...parts]);
  return Buffer.concat([words(body.length - 4), body, words(crc32(body))]);
}

/** Seconds for each frame, as a numerator and a denominator of 16 bits each. */
function delayOf(fps: number): number {
  return (100 << 16) | Math.round(100 * fps);
}

export interface AnimationFormat {
  frames: number;
  /** At most 655. */
  fps: number;
  /** Up to 256 colours, as RGB. The one channel of the frames is then an index into it. */
  palette?: Uint8Array;
}

/** The pieces of a file that loops for ever: one for each frame, and then its end. The frames are of one size. */
export function* encodeAnimation(frames: Iterable<Pixels>, format: AnimationFormat): Generator<Buffer> {
  let sequence = 0;
  for (const frame of frames) {
    const still = encodePng(frame, FILTER_UP);
    const chunks = [...chunksOf(still)];
    const packed = chunks.filter(({ type }) => type === "IDAT").map(({ data }) => data);
    const isFirst = sequence === 0;
    // The last two bytes say that the frame replaces the one before it, alpha and all.
    const place = words(sequence++, frame.width, frame.height, 0, 0, delayOf(format.fps));
    const control = chunk("fcTL", place, Buffer.alloc(2));
    if (!isFirst) {
      yield Buffer.concat([control, chunk("fdAT", words(sequence++), ...packed)]);
      continue;
    }
    const header = chunks[0].data;
    if (format.palette) header[9] = INDEXED_COLOUR;
    yield Buffer.concat([
      still.subarray(0, SIGNATURE_BYTES),
      chunk("IHDR", header),
      chunk("acTL", words(format.frames, 0)),
      ...(format.palette ? [chunk("PLTE", format.palette)] : []),
      control,
      chunk("IDAT", ...packed),
    ]);
  }
  yield chunk("IEND");
}
