// The values behind a heatmap or an image, from a device, pinned, typed or nested array.
import { formatCount } from "../../support/format.ts";
import { show } from "../../support/validate.ts";
import { regionOf } from "../memory/array.ts";
import { flatten } from "../memory/convert.ts";
import { type Category, isTypedArray, type TypedArray, typeOfArray } from "../memory/dtypes.ts";

type Nested = readonly (number | boolean | bigint | Nested | TypedArray)[];

/** A device or pinned array, a typed array, or nested lists of numbers. */
export type GridSource = { readonly shape: readonly number[]; toHost(): TypedArray } | TypedArray | Nested;

export interface Grid {
  name?: string;
  /** Absent for plain lists. */
  dtype?: string;
  category: Category;
  shape: readonly number[];
  /** By flat index. Of a complex number, its magnitude. */
  at(index: number): number;
}

function fromTyped(values: TypedArray, category: Category): Grid["at"] {
  if (category !== "complex") return (index) => Number(values[index]);
  return (index) => Math.hypot(Number(values[2 * index]), Number(values[2 * index + 1]));
}

export function readGrid(source: unknown, call: string): Grid {
  if (Array.isArray(source)) {
    const { shape, items } = flatten(source, "array");
    const odd = items.findIndex((item) => !["number", "boolean", "bigint"].includes(typeof item));
    if (odd >= 0) throw new TypeError(`${call} takes lists that hold numbers, but found ${show(items[odd])}`);
    return { category: "float", shape, at: (index) => Number(items[index]) };
  }
  if (isTypedArray(source)) {
    const { name: dtype, category } = typeOfArray(source);
    return { dtype, category, shape: [source.length], at: fromTyped(source, category) };
  }
  const region = regionOf(source);
  if (!region) throw new TypeError(`${call} takes a device, pinned or host array, but got ${show(source)}`);
  const { shape, type } = region.layout;
  if (type.category === "struct") {
    throw new TypeError(`${call} cannot draw structs. Take array.view(dtype) to see their bytes as numbers`);
  }
  const at = fromTyped((source as { toHost(): TypedArray }).toHost(), type.category);
  return {
    name: region.symbol ?? region.resource.name,
    dtype: type.name,
    category: type.category,
    shape,
    at,
  };
}

export function describeGrid({ shape, dtype }: Grid): string {
  return [...shape.map(formatCount), dtype].filter(Boolean).join(" × ");
}
