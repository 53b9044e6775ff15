import { statSync } from "node:fs";
import {
  type Channels,
  decodeImage,
  dotted,
  encodePng,
  Picture,
  tickLabels,
  withChannels,
} from "../../pictures/index.ts";
import { readFileBytes } from "../../support/files.ts";
import { type Limit, requireWithin } from "../../support/limits.ts";
import { pathOf, withFile } from "../../support/user-files.ts";
import { checkOptions, wholeNumber } from "../../support/validate.ts";
import { toDevice } from "../contexts/factories.ts";
import type { DeviceArray } from "../memory/array.ts";
import { describeGrid } from "./grid.ts";
import {
  IMAGE_OPTIONS,
  type ImageOptions,
  imageColours,
  imageOptions,
  pixelsOf,
  readImage,
} from "./pixels.ts";

const FILE: Limit = { of: "an image file", most: 2 ** 30, unit: "bytes" };

export interface LoadImageOptions {
  /** 1 is grey, 2 grey and alpha, 3 RGB, and 4, the default, RGBA. */
  channels?: Channels;
}

/** Reads a PNG, JPEG, PGM or PPM file into a uint8 device array of `[height, width, channels]`. */
export function loadImage(path: string | URL, options?: LoadImageOptions): DeviceArray<"uint8"> {
  const file = pathOf(path, "loadImage");
  const given = checkOptions(options, "loadImage", ["channels"]);
  const channels = wholeNumber(given.channels ?? 4, "channels", 1, 4) as Channels;
  const bytes = withFile(`read the image ${file}`, () => {
    requireWithin(FILE, statSync(file).size, (limit) => new RangeError(`Cannot read ${file}: ${limit}.`));
    return readFileBytes(file);
  });
  const { height, width, data } = withChannels(decodeImage(bytes, file), channels);
  return toDevice(data, { shape: [height, width, channels] });
}

/** What `display.image` shows. */
export function imageOf(array: unknown, options?: ImageOptions): Picture {
  const look = imageOptions(checkOptions(options, "display.image", IMAGE_OPTIONS));
  const grid = readImage(array, "display.image");
  const colours = imageColours([grid], look);
  const png = encodePng(pixelsOf(grid, colours, look.scale));
  const width = Math.max(1, Math.round(grid.shape[1] * (look.scale ?? 1)));
  const range = colours && `from ${tickLabels([colours.low, colours.high]).join(" to ")}`;
  const text = dotted(`Image, ${describeGrid(grid)}`, range);
  return new Picture({ draw: () => ({ png, width }), text: () => text });
}
