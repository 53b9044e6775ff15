import {
  awaitPending,
  checkWritten,
  Reducer,
  refuseDuringCapture,
  reportFaults,
} from "../../runtime/index.ts";
import { show } from "../../support/validate.ts";
import { useOf } from "./convert.ts";
import type { ArrayRegion, Complex, DTypeName, TypeInfo } from "./dtypes.ts";
import { readElement } from "./elements.ts";

/** What `sum()` gives for a dtype. */
export type Sum<D> = D extends "int64" | "uint64" ? bigint : Mean<D>;

/** What `mean()` gives for a dtype. */
export type Mean<D> = D extends "complex64" | "complex128" ? Complex : number;

type Call = "sum" | "mean" | "min" | "max";

/** For each dtype, the ops of the runtime's kernels that add it up and that order it. */
const OPS: Record<DTypeName, { sum: string; extremes?: string }> = {
  bool: { sum: "IntegerSum<Bool, int>", extremes: "Extremes<unsigned char, int, false>" },
  int8: integerOps("signed char", "int"),
  uint8: integerOps("unsigned char", "int"),
  int16: integerOps("short", "int"),
  uint16: integerOps("unsigned short", "int"),
  int32: { sum: "IntegerSum<int, i64>", extremes: "Extremes<int, int, false>" },
  uint32: { sum: "IntegerSum<unsigned, u64>", extremes: "Extremes<unsigned, unsigned, false>" },
  int64: integerOps("i64", "i64"),
  uint64: { sum: "IntegerSum<u64, u64>", extremes: "Extremes<u64, i64, false>" },
  float16: { sum: "FloatSum<Half, 1>", extremes: "Extremes<short, int, true>" },
  bfloat16: { sum: "FloatSum<Bfloat, 1>", extremes: "Extremes<short, int, true>" },
  float32: { sum: "FloatSum<float, 1>", extremes: "Extremes<int, int, true>" },
  float64: { sum: "FloatSum<double, 1>", extremes: "Extremes<i64, i64, true>" },
  complex64: { sum: "FloatSum<float, 2>" },
  complex128: { sum: "FloatSum<double, 2>" },
};

function integerOps(scalar: string, wide: string): { sum: string; extremes: string } {
  return { sum: `IntegerSum<${scalar}, ${wide}>`, extremes: `Extremes<${scalar}, ${wide}, false>` };
}

/** NumPy's `sum(0)` would otherwise give the sum of everything, without a word. */
export function refuseAxis(call: Call, given: readonly unknown[]): void {
  if (given.length === 0) return;
  throw new TypeError(
    `${call}() reduces the whole array and takes no axis, but got ${show(given[0])}\n` +
      `  For one row, use subarray(begin, end).${call}(). For every row or column, write a kernel or use toArray().`,
  );
}

function opsOf(region: ArrayRegion, call: Call): (typeof OPS)[DTypeName] {
  region.touch();
  const { category, name } = region.layout.type;
  if (category !== "struct") return OPS[name as DTypeName];
  throw new TypeError(
    `${call}() needs numbers, but ${region.describe()} holds structs: toArray() gives their members`,
  );
}

/** The two 64-bit results of an op, or zeros for an empty array. It waits, warns and throws as a download does. */
function reduce(region: ArrayRegion, op: string, call: Call): DataView {
  const { resource, layout } = region;
  refuseDuringCapture(resource.context, `${call}()`, "Move it out of capture(), after graph.launch().");
  const read = checkWritten(useOf(region, `read by ${call}()`));
  awaitPending(resource);
  const pair = layout.length > 0 ? Reducer.of(resource.context).reduce(op, region) : undefined;
  read();
  reportFaults(resource);
  return pair ?? new DataView(new ArrayBuffer(16));
}

/** Devices differ in the bits of their NaNs. */
function canonical<Value>(value: Value): Value | number {
  return Number.isNaN(value) ? Number.NaN : value;
}

function total(region: ArrayRegion, call: Call): number | bigint | Complex {
  const pair = reduce(region, opsOf(region, call).sum, call);
  const { category, range } = region.layout.type;
  if (range) return (pair.getBigInt64(8, true) << 64n) + pair.getBigUint64(0, true);
  const [re, im] = [canonical(pair.getFloat64(0, true)), canonical(pair.getFloat64(8, true))];
  return category === "complex" ? { re, im } : re;
}

export function sumOf(region: ArrayRegion): number | bigint | Complex {
  const sum = total(region, "sum");
  return typeof sum === "bigint" && region.layout.type.bytes < 8 ? Number(sum) : sum;
}

export function meanOf(region: ArrayRegion): number | Complex {
  const sum = total(region, "mean");
  const share = (part: number | bigint): number => canonical(Number(part) / region.layout.length);
  return typeof sum === "object" ? { re: share(sum.re), im: share(sum.im) } : share(sum);
}

/** Undoes `Extremes::keyOf`, in place. */
function elementOfKey(pair: DataView, at: number, type: TypeInfo): unknown {
  const key = pair.getBigInt64(at, true);
  const magnitude = (1n << BigInt(8 * type.bytes - 1)) - 1n;
  if (type.name === "uint64") pair.setBigInt64(at, key ^ ~magnitude, true);
  else if (!type.range && key < 0n) pair.setBigInt64(at, key ^ magnitude, true);
  return readElement(pair, at, type);
}

export function extremeOf(region: ArrayRegion, call: "min" | "max"): unknown {
  const { extremes } = opsOf(region, call);
  const { type, length } = region.layout;
  if (!extremes) {
    throw new TypeError(
      `${call}() needs real numbers, but ${region.describe()} holds complex ones, which have no order`,
    );
  }
  if (length === 0) throw new RangeError(`${call}() needs at least one element, but the array is empty`);
  const pair = reduce(region, extremes, call);
  const [min, max] = [elementOfKey(pair, 0, type), elementOfKey(pair, 8, type)];
  return Number.isNaN(min) || Number.isNaN(max) ? Number.NaN : { min, max }[call];
}
