import { formatContents } from "../../ledger/index.ts";
import { Layout } from "../../runtime/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { show, wholeNumber } from "../../support/validate.ts";
import { requireLength } from "./convert.ts";
import { type ArrayRegion, typeOf } from "./dtypes.ts";
import { readShape } from "./shape.ts";

function paddingRefusal(region: ArrayRegion, what: string): RangeError {
  const { rowBytes, pitch } = region.layout;
  return new RangeError(
    `${what}: ${region.describe()} is pitched, with rows of ${formatCount(rowBytes)} bytes that lie ` +
      `${formatCount(pitch)} apart. Copy it to an array that is not pitched first.`,
  );
}

export function reshaped(region: ArrayRegion, shape: unknown): ArrayRegion {
  region.touch();
  const { type, length, padded } = region.layout;
  const wanted = readShape(shape);
  requireLength("The array", length, wanted, type);
  const rowLength = region.layout.rowBytes / type.bytes;
  if (padded && !wanted.some((_, axis) => countOf(wanted.slice(axis)) === rowLength)) {
    throw paddingRefusal(region, `The shape [${wanted.join(", ")}] does not keep the rows`);
  }
  return region.slice(new Layout(type, wanted, padded ? region.layout : undefined));
}

export function viewedAs(region: ArrayRegion, dtype: unknown): ArrayRegion {
  region.touch();
  const { layout, address, resource, offset } = region;
  const type = typeOf(dtype);
  const lastBytes = (layout.shape.at(-1) ?? 1) * layout.type.bytes;
  if (lastBytes % type.bytes !== 0) {
    throw new RangeError(
      `${formatContents(layout)} cannot be viewed as ${type.name}: its last axis has ` +
        `${plural(lastBytes, "byte")}, which is not a multiple of ${type.bytes}`,
    );
  }
  const start = region.onHost ? resource.hostAddress + BigInt(offset) : address;
  if (start % BigInt(type.alignment) !== 0n) {
    throw new RangeError(
      `${formatContents(layout)} cannot be viewed as ${type.name}: it starts ` +
        `${plural(Number(start % BigInt(type.alignment)), "byte")} past a multiple of ${type.alignment}`,
    );
  }
  const shape = [...layout.shape.slice(0, -1), lastBytes / type.bytes];
  return region.slice(new Layout(type, shape, layout.padded ? layout : undefined));
}

/** How far into a region one of its elements lies, with the padding of the rows before it. */
export function byteOffsetOf({ layout }: ArrayRegion, index: number): number {
  const { type, padded, rowBytes, pitch } = layout;
  const start = index * type.bytes;
  return padded ? Math.floor(start / rowBytes) * pitch + (start % rowBytes) : start;
}

export function subregion(region: ArrayRegion, begin: unknown, end: unknown): ArrayRegion {
  region.touch();
  const { type, length, padded, rowBytes } = region.layout;
  const first = wholeNumber(begin, "begin", 0, length);
  const count = end === undefined ? length - first : wholeNumber(end, "end", first, length) - first;
  const layout = new Layout(type, [count]);
  if (padded && ((first * type.bytes) % rowBytes) + layout.byteLength > rowBytes)
    throw paddingRefusal(region, "The subarray spans more than one row");
  return region.slice(layout, byteOffsetOf(region, first));
}

/** The one element with these indices, of which negative ones count from the end. */
export function elementAt(region: ArrayRegion, indices: readonly unknown[]): ArrayRegion {
  region.touch();
  const { shape } = region.layout;
  if (Array.isArray(indices[0]))
    throw new TypeError(
      `at() takes its indices one by one, and not as a list\n  Write at(${show(indices[0]).slice(1, -1).trim()}).`,
    );
  if (indices.length !== shape.length) {
    const flat = indices.length === 1 ? " To count flat, use subarray(i, i + 1).at(0)." : "";
    throw new TypeError(
      `at() takes one index for each axis of the shape [${shape.join(", ")}], but got ${indices.length}.${flat}`,
    );
  }
  if (shape.includes(0)) throw new RangeError("at() needs at least one element, but the array is empty");
  const first = shape.reduce((before, length, axis) => {
    const name = shape.length === 1 ? "The index" : `The index of axis ${axis}`;
    const index = wholeNumber(indices[axis], name, -length, length - 1);
    return before * length + (index < 0 ? index + length : index);
  }, 0);
  return subregion(region, first, first + 1);
}
