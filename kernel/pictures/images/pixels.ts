import { formatBytes } from "../../support/format.ts";
import { describeLimit, type Limit } from "../../support/limits.ts";

export type Channels = 1 | 2 | 3 | 4;

/** Rows from the top, 8 bits a channel: grey, grey and alpha, RGB, or RGBA. */
export interface Pixels {
  width: number;
  height: number;
  channels: Channels;
  data: Uint8Array;
}

/** Past this, a file is more likely a mistake or a decompression bomb than an image. */
export const MAX_PIXELS = 2 ** 27;

const PIXELS: Limit = { of: "an image", most: MAX_PIXELS, unit: "pixels" };

/** `data` is what holds the pixels, with the most that its format can pack into a byte. */
export function checkSize(width: number, height: number, data?: { bytes: number; pixelsEach: number }): void {
  const size = `${width} × ${height} pixels`;
  if (width === 0 || height === 0) throw new Error(`it is ${size}`);
  if (width * height > MAX_PIXELS) throw new Error(`it claims ${size}, and ${describeLimit(PIXELS)}`);
  if (data && width * height > data.bytes * data.pixelsEach)
    throw new Error(`it claims ${size}, which its ${formatBytes(data.bytes)} of data cannot hold`);
}

/** Colour becomes grey by BT.601 luma. Alpha is dropped, or added as opaque. */
export function withChannels(image: Pixels, channels: Channels): Pixels {
  const { data: from, channels: had } = image;
  if (had === channels) return image;
  const data = new Uint8Array(image.width * image.height * channels).fill(255);
  const step = had >= 3 ? 1 : 0;
  for (let read = 0, write = 0; read < from.length; read += had, write += channels) {
    const red = from[read];
    const green = from[read + step];
    const blue = from[read + 2 * step];
    if (channels < 3) data[write] = Math.round(0.299 * red + 0.587 * green + 0.114 * blue);
    else {
      data[write] = red;
      data[write + 1] = green;
      data[write + 2] = blue;
    }
    if (channels % 2 === 0 && had % 2 === 0) data[write + channels - 1] = from[read + had - 1];
  }
  return { ...image, channels, data };
}

/** Each pixel as a square of `factor` × `factor`. A front end that enlarged the image itself would blur it. */
export function enlarged(image: Pixels, factor: number): Pixels {
  if (factor === 1) return image;
  const { channels } = image;
  const [width, height] = [image.width * factor, image.height * factor];
  const rowBytes = width * channels;
  const data = new Uint8Array(height * rowBytes);
  for (let row = 0; row < image.height; row++) {
    const start = row * factor * rowBytes;
    for (let byte = 0; byte < rowBytes; byte++) {
      const pixel = row * image.width + Math.floor(byte / channels / factor);
      data[start + byte] = image.data[pixel * channels + (byte % channels)];
    }
    for (let copy = 1; copy < factor; copy++)
      data.copyWithin(start + copy * rowBytes, start, start + rowBytes);
  }
  return { width, height, channels, data };
}
