// What a failed `assertClose` adds to its count and its worst element.

import {
  drawMismatches,
  mismatchText,
  Picture,
  reduceMismatches,
  sourceOf,
} from "../../../pictures/index.ts";
import { type CheckedEntry, debugCallOf, hintLine, session } from "../../../runtime/index.ts";
import { coordinatesOf } from "../../../support/shapes.ts";
import type { ArrayRegion } from "../dtypes.ts";
import type { Comparison, Mismatches, Tolerance } from "./compare.ts";
import { describePattern } from "./patterns.ts";
import { asRounding } from "./rounding.ts";

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

function formatTolerance(tolerance: Tolerance): string {
  const entries = Object.entries(tolerance).filter(([, value]) => value !== undefined);
  const format = (value: number): string =>
    value > 0 && value < 1e-3 ? value.toExponential() : String(value);
  return `{ ${entries.map(([name, value]) => `${name}: ${format(value)}`).join(", ")} }`;
}

/** One value in all of them is most often what the array held before. */
function sharedValue(comparison: Comparison, { mask, count, worst }: Mismatches): string | undefined {
  const value = comparison.got(worst.index, 0);
  const isShared =
    count > 1 &&
    comparison.bounds.length === 1 &&
    mask.every((bad, index) => !bad || Object.is(comparison.got(index, 0), value));
  return isShared ? `The mismatches all have the actual value ${value}.` : undefined;
}

/** The kernel that last had the array as a writable argument. Only checked launches are remembered. */
function lastWriter({ resource, offset, layout, onHost, symbol }: ArrayRegion): CheckedEntry | undefined {
  if (onHost || symbol !== undefined || resource.exposed || resource.traits.includes("managed"))
    return undefined;
  const writer = session.order.history.lastWriterOf(resource);
  if (!writer?.kernel) return undefined;
  const { entry } = writer.kernel;
  const hadIt = writer.arguments.some(
    (given) =>
      given.resource === resource &&
      given.writable &&
      given.start <= offset &&
      given.start + (given.bytes ?? 0) >= offset + layout.extent,
  );
  return hadIt && resource.ledger.trace.isCheckedSince(entry.signature.name, writer) ? entry : undefined;
}

/** What the user calls the array, unless it is a view, to which the name of its allocation does not lead. */
function nameOf({ resource, layout }: ArrayRegion): string | undefined {
  session.refreshNames();
  const { contents, name } = resource;
  return contents?.dtype === layout.type.name && String(contents.shape) === String(layout.shape)
    ? name
    : undefined;
}

function wayToDebugger(region: ArrayRegion, name: string | undefined, index: number): string | undefined {
  const kernel = lastWriter(region);
  // A C++ library's kernel has no `debug`.
  if (kernel === undefined || kernel.host) return undefined;
  const { shape } = region.layout;
  const array = name !== undefined && (!region.resource.named || IDENTIFIER.test(name)) ? name : "array";
  const place = shape.length > 1 ? `[${coordinatesOf(index, shape).join(", ")}]` : index;
  return hintLine("see where it came from", debugCallOf(kernel), `explain(${array}, ${place})`);
}

/** `region` is that of the actual values, if they have one. */
export function adviceOn(
  comparison: Comparison,
  found: Mismatches,
  region: ArrayRegion | undefined,
): { lines: string[]; picture?: Picture } {
  const { actual, expected, length } = comparison;
  const shape = expected.shape.length > Math.max(1, actual.shape.length) ? expected.shape : actual.shape;
  const name = region && nameOf(region);
  const rounding = asRounding(comparison, found.mask);
  const lines = rounding
    ? [
        `These differences are of rounding size for ${rounding.type}. To allow them, pass ${formatTolerance(rounding.tolerance)}.`,
      ]
    : [
        describePattern(found, shape),
        sharedValue(comparison, found),
        region && wayToDebugger(region, name, found.worst.index),
      ];
  const map =
    length > 1 &&
    reduceMismatches({ name, shape, mask: found.mask, count: found.count, worst: found.worst.index });
  return {
    lines: lines.filter((line) => line !== undefined),
    picture: map ? new Picture(sourceOf(map, drawMismatches, mismatchText)) : undefined,
  };
}
