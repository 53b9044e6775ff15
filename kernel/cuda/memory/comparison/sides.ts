// What `assertClose` is given, as flat runs of numbers.
import { countOf } from "../../../support/shapes.ts";
import { show } from "../../../support/validate.ts";
import { regionOf } from "../array.ts";
import { downloadResult, flatten, readValues, widen } from "../convert.ts";
import { TYPES, type TypedArray, type TypeInfo } from "../dtypes.ts";
import { accessorOf, isComplex, partOf, viewOf } from "../elements.ts";

/** One side, as a flat run of numbers. */
export interface Side {
  numbers: ArrayLike<number | bigint>;
  /** The type of each number of an element; undefined for plain numbers, which may be anything. */
  laneTypes: (TypeInfo | undefined)[];
  shape: readonly number[];
  type?: TypeInfo;
}

/** One of the numbers that make up an element. */
interface Lane {
  type: TypeInfo;
  offset: number;
}

function lanesOf(type: TypeInfo, offset: number = 0): Lane[] {
  const parts = type.category === "complex" ? [{ type: partOf(type), offset: 0, length: 2 }] : type.members;
  if (!parts) return [{ type, offset }];
  return parts.flatMap((part) =>
    Array.from({ length: part.length ?? 1 }, (_, i) =>
      lanesOf(part.type, offset + part.offset + i * part.type.bytes),
    ).flat(),
  );
}

function sideOf(type: TypeInfo, shape: readonly number[], raw: TypedArray): Side {
  const lanes = lanesOf(type);
  const laneTypes = lanes.map((lane) => lane.type);
  if (type.category !== "struct") return { numbers: widen(type, raw), laneTypes, shape, type };
  const view = viewOf(raw);
  const numbers = new Array<number | bigint>(countOf(shape) * lanes.length);
  lanes.forEach(({ type: laneType, offset }, lane) => {
    const { get } = accessorOf(laneType);
    for (let i = lane, at = offset; i < numbers.length; i += lanes.length, at += type.bytes)
      numbers[i] = get(view, at);
  });
  return { numbers, laneTypes, shape, type };
}

/** Host values are taken as they are, unless the other side's elements have parts that must be matched up. */
export function readSide(value: unknown, name: string, other: TypeInfo | undefined): Side {
  const region = regionOf(value);
  if (region) return sideOf(region.layout.type, region.layout.shape, downloadResult(region, "compared"));
  const list = ["number", "bigint", "boolean"].includes(typeof value) || isComplex(value) ? [value] : value;
  const shapeOf = (shape: readonly number[]): readonly number[] => (list === value ? shape : []);
  const items = Array.isArray(list) ? flatten(list, name) : undefined;
  const wanted =
    other?.category === "struct"
      ? other
      : other?.category === "complex" || isComplex(items?.items[0])
        ? TYPES.complex128
        : undefined;
  if (wanted || !items) {
    const { type, shape, raw } = readValues(list, name, wanted, list === value ? undefined : 1);
    return sideOf(type, shapeOf(shape), raw);
  }
  const numbers = items.items.map((item, i) => {
    if (typeof item === "number" || typeof item === "bigint") return item;
    if (typeof item === "boolean") return Number(item);
    const hint =
      typeof item === "object" && item ? ". Structs are compared with an array of their dtype" : "";
    throw new TypeError(`${name}[${i}] must be a number, but is ${show(item)}${hint}`);
  });
  const type = typeof numbers[0] === "bigint" ? TYPES.int64 : undefined;
  return { numbers, laneTypes: [type], shape: shapeOf(items.shape) };
}

export function formatElement({ numbers, laneTypes, shape }: Side, index: number): string {
  const lanes = laneTypes.length;
  const parts = Array.from(
    { length: lanes },
    (_, lane) => numbers[(shape.length === 0 ? 0 : index * lanes) + lane],
  );
  return lanes === 1 ? String(parts[0]) : `(${parts.join(", ")})`;
}
