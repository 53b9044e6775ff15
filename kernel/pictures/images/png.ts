import { createRequire } from "node:module";
import { inflateSync } from "node:zlib";
import type { PNG } from "pngjs";
import { type Limit, requireWithin } from "../../support/limits.ts";
import { upright } from "./orientation.ts";
import { decodeRgba } from "./photon.ts";
import { checkSize, type Pixels } from "./pixels.ts";

const require = createRequire(import.meta.url);
const codec = (): typeof PNG.sync => (require("pngjs").PNG as typeof PNG).sync;

/** PNG's colour type for each number of channels. */
const COLOUR_TYPE = { 1: 0, 2: 4, 3: 2, 4: 6 } as const;

/** By default each row gets the filter that suits it best. */
export function encodePng({ width, height, channels, data }: Pixels, filterType: number = -1): Buffer {
  const image = { width, height, data: Buffer.from(data.buffer, data.byteOffset, data.length) };
  const colorType = COLOUR_TYPE[channels];
  return codec().write(image as PNG, {
    colorType,
    inputColorType: colorType,
    inputHasAlpha: channels % 2 === 0,
    filterType,
    deflateLevel: 6,
    deflateStrategy: 0,
  });
}

/** Samples per pixel, by PNG's colour type. */
const SAMPLES: Record<number, number> = { 0: 1, 2: 3, 3: 1, 4: 2, 6: 4 };

/** Deflate's greatest ratio. */
const MOST_EXPANSION = 1032;

/** The decoder's bound. Only 16 bits a sample can pass it, at 48 or 64 bits a pixel. */
const UNPACKED: Limit = { of: "the samples of a PNG", most: 2 ** 29, unit: "bytes" };

/** Text and colour profiles are left out unread, since they can unpack to any size. */
const PIXEL_CHUNKS = new Set(["IHDR", "PLTE", "tRNS", "IDAT", "IEND"]);

/** Each chunk's type and contents, and all of its bytes. */
export function* chunksOf(file: Buffer): Generator<{ type: string; data: Buffer; whole: Buffer }> {
  for (let start = 8, end = 0; start + 12 <= file.length; start = end) {
    end = start + 12 + file.readUInt32BE(start);
    const type = file.toString("latin1", start + 4, start + 8);
    yield { type, data: file.subarray(start + 8, end - 4), whole: file.subarray(start, end) };
  }
}

/** The file with only what makes its pixels, those as they are packed, and its EXIF data. */
function split(file: Buffer): { image: Buffer; packed: Buffer; exif?: Buffer } {
  const image = Buffer.alloc(file.length);
  let length = file.copy(image, 0, 0, 8);
  const parts: Buffer[] = [];
  let exif: Buffer | undefined;
  for (const { type, data, whole } of chunksOf(file)) {
    if (PIXEL_CHUNKS.has(type)) length += whole.copy(image, length);
    if (type === "IDAT") parts.push(data);
    if (type === "eXIf") exif ??= data;
    if (type === "IEND") return { image: image.subarray(0, length), packed: Buffer.concat(parts), exif };
  }
  throw new Error("the file is cut short");
}

/** The decoder takes no bound, and would go through all that follows the last row. */
function requireUnpackedWithin(packed: Buffer, maxOutputLength: number): void {
  try {
    inflateSync(packed, { maxOutputLength });
  } catch (cause) {
    const problem =
      cause instanceof RangeError ? "it has far more data than its pixels need" : "its data is damaged";
    throw new Error(problem, { cause });
  }
}

export function decodePng(file: Buffer): Pixels {
  const { image, packed, exif } = split(file);
  if (image.toString("latin1", 8, 16) !== "\0\0\0\rIHDR") throw new Error("it has no header");
  const [width, height] = [image.readUInt32BE(16), image.readUInt32BE(20)];
  const pixelBytes = (image[24] * (SAMPLES[image[25]] ?? 1)) / 8;
  checkSize(width, height, { bytes: packed.length, pixelsEach: MOST_EXPANSION / pixelBytes });
  requireWithin(UNPACKED, width * height * pixelBytes);
  // Twice as much, and a little more, covers the filter bytes and the padding of rows.
  requireUnpackedWithin(packed, Math.ceil(2 * height * (width * pixelBytes + 4)) + 2 ** 16);
  return upright(decodeRgba(image), exif);
}
