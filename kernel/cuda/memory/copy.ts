import { formatContents, type Queue } from "../../ledger/index.ts";
import {
  checkWritten,
  type Endpoint,
  endpointOf,
  Layout,
  Region,
  reportFaults,
  requireAttached,
  transfer,
  transferQuietly,
} from "../../runtime/index.ts";
import { countOf } from "../../support/shapes.ts";
import { show } from "../../support/validate.ts";
import { encode, formOf, readValues, requireLength, useOf, widen } from "./convert.ts";
import { type ArrayRegion, isTypedArray, type TypedArray } from "./dtypes.ts";

// `copyFrom` and `copyTo`: whether the other side fits, and what form it is in.

function requireMatch(region: ArrayRegion, other: ArrayRegion, name: string): ArrayRegion {
  other.touch();
  const { type, shape } = region.layout;
  // Structs that were declared alike have one name, so that running their cell again breaks nothing.
  if (type.name !== other.layout.type.name) {
    throw new TypeError(
      `${name} must be ${type.name}, but is ${formatContents(other.layout)}. ` +
        "A copy never converts; view(dtype) reads the same bytes as another type.",
    );
  }
  requireLength(name, other.layout.length, shape, type);
  return other;
}

/** The array as it can be copied byte for byte, or undefined if it holds half types as float32. */
function rawEndpoint(
  { resource, layout: { type, shape, length } }: ArrayRegion,
  array: TypedArray,
  name: string,
): Endpoint | undefined {
  requireAttached(array, name);
  const form = formOf(array, type, name);
  requireLength(name, form === "raw" ? array.byteLength / type.bytes : array.length, shape, type);
  return form === "raw" ? endpointOf(resource.ledger, array, new Layout(type, [length])) : undefined;
}

function refuse(name: string, kinds: string, value: unknown): TypeError {
  return new TypeError(`${name} must be a device array, a pinned array or ${kinds}, but is ${show(value)}`);
}

/** A copy from an array. If it goes to the host, what nothing wrote gets a warning. */
function copyOut(target: Endpoint, source: ArrayRegion, queue: Queue | undefined): void {
  const toHost = !(target instanceof Region) || target.onHost;
  const copied = toHost ? checkWritten(useOf(source, "downloaded")) : undefined;
  if (queue) transfer(target, source, queue);
  else transferQuietly(target, source);
  copied?.(queue);
  if (!queue) reportFaults(source.resource);
}

export function copyInto(region: ArrayRegion, source: unknown, queue: Queue | undefined): void {
  region.touch();
  const { type, shape, length } = region.layout;
  if (source instanceof Region) copyOut(region, requireMatch(region, source, "source"), queue);
  else if (isTypedArray(source))
    transfer(region, rawEndpoint(region, source, "source") ?? encode(type, source, "source"), queue);
  else if (Array.isArray(source)) {
    const values = readValues(source, "source", type, length);
    requireLength("source", countOf(values.shape), shape, type);
    transfer(region, values.raw, queue);
  } else throw refuse("source", "a typed or plain array", source);
}

export function copyOutOf(region: ArrayRegion, target: unknown, queue: Queue | undefined): void {
  region.touch();
  if (target instanceof Region) {
    copyOut(requireMatch(region, target, "target"), region, queue);
    return;
  }
  if (!isTypedArray(target)) throw refuse("target", "a typed array", target);
  const endpoint = rawEndpoint(region, target, "target");
  const bits = endpoint ?? new Uint16Array(target.length);
  copyOut(bits, region, queue);
  if (!endpoint) (target as Float32Array).set(widen(region.layout.type, bits as Uint16Array) as Float32Array);
}
