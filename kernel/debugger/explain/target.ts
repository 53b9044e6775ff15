// Which element a question is about.

import type { Region } from "../../runtime/index.ts";
import { formatCount, listed } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { show, wholeNumber } from "../../support/validate.ts";
import type { CapturedArray } from "../capture/model.ts";
import { plainType } from "../capture/types.ts";
import type { Value } from "../model.ts";
import { PlacedArray } from "../rerun/arrays.ts";
import type { Rerun } from "../rerun/rerun.ts";
import { type Explained, explainElement } from "./explain.ts";

function notReached({ launch }: Rerun, what: string): RangeError {
  const names = [...new Set(launch.arrays.map(({ name }) => `\`${name}\``))];
  const known = names.length > 0 ? `It has ${listed(names)}.` : "It has no arrays.";
  return new RangeError(`This launch of ${launch.signature.name} cannot reach ${what}\n  ${known}`);
}

function arrayNamed(rerun: Rerun, wanted: string): CapturedArray {
  const { arrays } = rerun.launch;
  const array =
    arrays.find(({ name }) => name === wanted) ?? arrays.find(({ parameter }) => parameter === wanted);
  if (!array) throw notReached(rerun, `an array named \`${wanted}\``);
  return array;
}

/** It may be a view of the user's own, and may lie partly outside what the launch was given. */
function arrayOver(rerun: Rerun, region: Region): CapturedArray {
  const { arrays, buffers } = rerun.launch;
  const { resource, symbol, address, layout } = region;
  const kin = arrays.filter(({ buffer }) =>
    symbol === undefined ? buffers[buffer].resource === resource.id : buffers[buffer].variable === symbol,
  );
  if (kin.length === 0) throw notReached(rerun, region.describe());
  const { type, shape, rowBytes, pitch } = layout;
  const same = kin.find((array) => array.address === address && countOf(array.shape) === layout.length);
  const { name, buffer } = same ?? { name: symbol ?? resource.name ?? kin[0].name, buffer: kin[0].buffer };
  // A variable lies elsewhere once its module has been loaded again.
  const start = symbol === undefined ? address : buffers[buffer].address + BigInt(region.offset);
  return { name, buffer, address: start, element: plainType(type), shape, rowBytes, pitch };
}

function flatIndex(index: unknown, { name, shape }: CapturedArray): number {
  const isList = Array.isArray(index);
  const extents = isList ? shape : [countOf(shape)];
  const given: unknown[] = isList ? index : [index];
  const whose = `\`${name}\` has ${shape.map(formatCount).join(" × ") || 1} elements`;
  if (given.length !== extents.length)
    throw new RangeError(
      `index must be a number, or a list of ${shape.length}, but is ${show(index)}\n  ${whose}.`,
    );
  return extents.reduce((flat, extent, axis) => {
    const at = wholeNumber(given[axis], isList ? `index[${axis}]` : "index", -Infinity);
    if (at < 0 || at >= extent) throw new RangeError(`index ${show(index)} is out of range\n  ${whose}.`);
    return flat * extent + at;
  }, 0);
}

/** `array` is a name, or the memory of one of the user's arrays. */
export function explain(rerun: Rerun, array: string | Region, given: unknown): Explained {
  const { buffers } = rerun.launch;
  const named = typeof array === "string" ? arrayNamed(rerun, array) : arrayOver(rerun, array);
  const index = flatIndex(given, named);
  const placedIn = (buffer: number): PlacedArray =>
    new PlacedArray(named, rerun.relocation.moved({ ...named, buffer }));
  const first = placedIn(named.buffer);
  const address = named.address + BigInt(first.offsetOf(index));
  // Parts of one allocation that do not overlap are copied apart.
  const buffer = buffers.findIndex((each, at) => {
    const isKin = at === named.buffer || (!each.variable && each.resource === buffers[named.buffer].resource);
    return isKin && address >= each.address && address < each.address + BigInt(each.bytes.length);
  });
  if (buffer < 0) return explainElement(rerun, first, index, undefined);
  const { bytes, unwritten } = buffers[buffer];
  const offset = Number(address - buffers[buffer].address);
  const hasValue =
    offset + named.element.bytes <= bytes.length &&
    !unwritten.some(([start, length]) => offset >= start && offset < start + length);
  const before: Value = hasValue ? first.read(new DataView(bytes.buffer, bytes.byteOffset), offset) : null;
  return explainElement(rerun, placedIn(buffer), index, before);
}
