import { bytesOf, checkWritten, pieces, reportFaults } from "../../runtime/index.ts";
import { replaceFile } from "../../support/files.ts";
import { pathOf, withFile } from "../../support/user-files.ts";
import { download, useOf } from "../memory/convert.ts";
import type { ArrayRegion } from "../memory/dtypes.ts";
import { subregion } from "../memory/views.ts";
import { descrOf } from "./descr.ts";
import { writeHeader } from "./header.ts";

/** Files move in parts, so that an array can be larger than the host's memory or a typed array's limit. */
export const PIECE_BYTES: number = 64 * 2 ** 20;

function* contentsOf(region: ArrayRegion): Generator<Uint8Array> {
  const { type, shape, length, padded } = region.layout;
  const copied = checkWritten(useOf(region, "saved"));
  yield writeHeader(descrOf(type), shape);
  if (padded) yield bytesOf(download(region));
  else {
    for (const [first, count] of pieces(length, Math.ceil(PIECE_BYTES / type.bytes))) {
      yield bytesOf(download(subregion(region, first, first + count)));
    }
  }
  copied();
  // Thrown here, a fault of the work that filled the array leaves the old file in place.
  reportFaults(region.resource);
}

export function save(region: ArrayRegion, path: string | URL): void {
  const name = pathOf(path, "save");
  region.touch();
  withFile(`save ${name}`, () => replaceFile(name, contentsOf(region)));
}
