import { constants } from "node:buffer";
import { getHeapStatistics } from "node:v8";
import { formatContents } from "../../ledger/index.ts";
import {
  checkWritten,
  reportFaults,
  requireAttached,
  spanOf,
  transferQuietly,
  type Use,
} from "../../runtime/index.ts";
import { formatBytes, formatCount, plural } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { show } from "../../support/validate.ts";
import {
  type ArrayLayout,
  type ArrayRegion,
  classNameOf,
  isTypedArray,
  TYPES,
  type TypedArray,
  type TypeInfo,
  typeOfArray,
} from "./dtypes.ts";
import { isComplex, partOf, readElement, viewOf, writeElement } from "./elements.ts";
import { fromBfloat16, fromFloat16, toBfloat16, toFloat16 } from "./halves.ts";

// Whole arrays, between what users have and the bytes of a dtype.

/** Room on the host for `length` elements as they lie in memory. */
export function allocateRaw(type: TypeInfo, length: number): TypedArray {
  const bytes = length * type.bytes;
  try {
    return new type.Raw(bytes / type.Raw.BYTES_PER_ELEMENT);
  } catch (cause) {
    const what = `${formatContents({ dtype: type.name, shape: [length] })} (${formatBytes(bytes)})`;
    throw new RangeError(
      `${what} does not fit in one typed array: the host lacks the memory, or it is past this Node's ` +
        `${formatCount(constants.MAX_LENGTH)} elements. Take it in parts, with subarray().`,
      { cause },
    );
  }
}

export function encode(type: TypeInfo, values: ArrayLike<unknown>, name: string): TypedArray {
  const raw = allocateRaw(type, values.length);
  const isNumbers = isTypedArray(values) && typeof values[0] === "number";
  if (type.category === "float" && isNumbers) {
    (raw as Float64Array).set(values as ArrayLike<number>);
    return raw;
  }
  if (type.category === "half" && isNumbers) {
    const round = type === TYPES.float16 ? toFloat16 : toBfloat16;
    for (let i = 0; i < values.length; i++) raw[i] = round(values[i] as number);
    return raw;
  }
  const view = viewOf(raw);
  let index = 0;
  const naming = (): string => `${name}[${index}]`;
  for (; index < values.length; index++) writeElement(view, index * type.bytes, type, values[index], naming);
  return raw;
}

/** What `toHost()` gives for raw elements: the same array, but for half types. */
export function widen(type: TypeInfo, raw: TypedArray): TypedArray {
  if (type.category !== "half") return raw;
  const valueOfBits = type === TYPES.float16 ? fromFloat16 : fromBfloat16;
  const wide = new Float32Array(raw.length);
  for (let i = 0; i < wide.length; i++) wide[i] = valueOfBits(raw[i] as number);
  return wide;
}

/** Running out of heap ends the process, so plain values that cannot fit are refused. */
export function requireHeapFor({ type, shape, length }: ArrayLayout): void {
  const isSmallNumber = type.bytes <= 4 || type.category === "float";
  const each = isSmallNumber && type.category !== "struct" ? 16 : 48 + 4 * type.bytes;
  const bytes = length * each + countOf(shape.slice(0, -1)) * 64;
  if (bytes < 2 ** 24 || (bytes < getHeapStatistics().total_available_size && length < 2 ** 26)) return;
  throw new RangeError(
    `${formatContents({ dtype: type.name, shape })} is too large for plain values: use toHost(), or a subarray()`,
  );
}

/** Nested plain values. */
export function nest(type: TypeInfo, shape: readonly number[], raw: TypedArray): unknown {
  const view = viewOf(raw);
  let index = 0;
  const build = (axis: number): unknown =>
    axis === shape.length
      ? readElement(view, type.bytes * index++, type)
      : Array.from({ length: shape[axis] }, () => build(axis + 1));
  return build(0);
}

function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || isTypedArray(value);
}

/** The elements of nested lists, in row-major order. Ragged lists are refused. */
export function flatten(values: ArrayLike<unknown>, name: string): { shape: number[]; items: unknown[] } {
  const shape: number[] = [];
  for (let level: unknown = values; isList(level); level = level[0]) {
    if (shape.push(level.length) > 32)
      throw new RangeError(`${name} is nested too deeply, or contains itself`);
  }
  const items: unknown[] = [];
  const visit = (list: unknown, axis: number, path: string): void => {
    if (!isList(list) || list.length !== shape[axis]) {
      throw new RangeError(
        `${name} is ragged: ${path} must be a list of ${shape[axis]}, but is ${show(list)}`,
      );
    }
    for (let i = 0; i < list.length; i++) {
      if (axis === shape.length - 1) items.push(list[i]);
      else visit(list[i], axis + 1, `${path}[${i}]`);
    }
  };
  visit(values, 0, name);
  return { shape, items };
}

/** By the first element, or by the typed array that holds it, as in a list of rows. */
function inferType(first: unknown): TypeInfo {
  if (isTypedArray(first)) return typeOfArray(first);
  if (Array.isArray(first)) return inferType(first[0]);
  if (typeof first === "bigint") return TYPES.int64;
  if (typeof first === "boolean") return TYPES.bool;
  return isComplex(first) ? TYPES.complex64 : TYPES.float32;
}

export interface HostValues {
  type: TypeInfo;
  shape: readonly number[];
  /** The elements as they are to lie in memory. It may be the user's own array. */
  raw: TypedArray;
}

/** Reads a typed or plain array as `wanted`, converting by value. `length`, if known, is in elements. */
export function readValues(values: unknown, name: string, wanted?: TypeInfo, length?: number): HostValues {
  if (!isList(values)) throw new TypeError(`${name} must be a typed or plain array, but is ${show(values)}`);
  const typed = isTypedArray(values) ? values : undefined;
  if (typed) requireAttached(typed, name);
  const { shape, items } = typed ? { shape: [typed.length], items: typed } : flatten(values, name);
  const type = wanted ?? inferType(values);

  if (typed && type.category === "struct")
    return { type, shape: [wholeElements(typed.byteLength, type.bytes, name, type, "byte")], raw: typed };
  const interleaved = type.category === "complex" && typeof items[0] !== "object" && items.length !== length;
  const stored = interleaved ? partOf(type) : type;
  const raw = typed && typeOfArray(typed) === stored ? typed : encode(stored, items, name);
  if (!interleaved) return { type, shape, raw };
  const last = wholeElements(shape[shape.length - 1], 2, name, type, "number");
  return {
    type,
    shape: last === 1 && shape.length > 1 ? shape.slice(0, -1) : [...shape.slice(0, -1), last],
    raw,
  };
}

function wholeElements(count: number, each: number, name: string, type: TypeInfo, unit: string): number {
  if (count % each === 0) return count / each;
  throw new RangeError(`${name} has ${plural(count, unit)}, but each ${type.name} takes ${each}`);
}

export function requireLength(name: string, actual: number, shape: readonly number[], type: TypeInfo): void {
  const length = countOf(shape);
  if (actual === length) return;
  const wanted = formatContents({ dtype: type.name, shape });
  throw new RangeError(`${name} has ${plural(actual, "element")}, but ${wanted} has ${formatCount(length)}`);
}

/** How a typed array can stand for elements of `type` in a copy: as they lie, or as `toHost()` gives them. */
export function formOf(array: TypedArray, type: TypeInfo, name: string): "raw" | "wide" {
  const className = classNameOf(array);
  if (className === type.Raw.name || typeOfArray(array) === type || type.category === "struct") return "raw";
  if (className === type.Host.name) return "wide";
  throw new TypeError(
    `${name} must be of class ${type.Host.name}, for ${type.name}, but is ${show(array)}. ` +
      `A copy never converts; cuda.toDevice(values, { dtype }) does.`,
  );
}

/** A region's elements as they lie, without padding. Faults are left for a later wait. */
export function download(region: ArrayRegion): TypedArray {
  region.touch();
  const raw = allocateRaw(region.layout.type, region.layout.length);
  transferQuietly(raw, region);
  return raw;
}

/** All of an array's elements, as the program uses them. */
export function useOf(region: ArrayRegion, verb?: string): Use {
  const { shape, type } = region.layout;
  return { span: spanOf(region, false), shape, size: type.bytes, verb };
}

/** As `download`, for the program's own use: it reports faults, and warns of elements that nothing wrote. */
export function downloadResult(region: ArrayRegion, verb: string, element: boolean = false): TypedArray {
  const copied = checkWritten({ ...useOf(region, verb), element });
  const raw = download(region);
  copied();
  reportFaults(region.resource);
  return raw;
}
