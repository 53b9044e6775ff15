import { AssertionError } from "node:assert";
import { countOf, session } from "../../runtime/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { checkOptions, finiteNumber, show } from "../../support/validate.ts";
import { type CudaArray, regionOf } from "./array.ts";
import { downloadResult, flatten, readValues, widen } from "./convert.ts";
import { TYPES, type TypedArray, type TypeInfo } from "./dtypes.ts";
import { accessorOf, isComplex, partOf, viewOf } from "./elements.ts";

export type Comparable = CudaArray | TypedArray | readonly unknown[] | number | bigint | boolean;

export interface Tolerance {
  /** Relative to the expected value: by default 1e-5, 1e-3 for float16, 1e-2 for bfloat16, 0 for integers. */
  rtol?: number;
  /** Absolute: by default 1e-8, 1e-5 for half types, 0 for integers. */
  atol?: number;
}

/** One side, as a flat run of numbers. */
interface Side {
  numbers: ArrayLike<number | bigint>;
  /** The type of each number of an element; undefined for plain numbers, which may be anything. */
  laneTypes: (TypeInfo | undefined)[];
  shape: readonly number[];
  type?: TypeInfo;
}

const LOOSE: Record<string, Required<Tolerance>> = {
  bfloat16: { rtol: 1e-2, atol: 1e-5 },
  float16: { rtol: 1e-3, atol: 1e-5 },
};

function defaultTolerance(types: (TypeInfo | undefined)[]): Required<Tolerance> {
  const known = types.filter((type) => type !== undefined);
  const loose = Object.keys(LOOSE).find((name) => known.some((type) => type.name === name));
  if (loose) return LOOSE[loose];
  return known.length > 0 && known.every((type) => type.range)
    ? { rtol: 0, atol: 0 }
    : { rtol: 1e-5, atol: 1e-8 };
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
function read(value: unknown, name: string, other: TypeInfo | undefined): Side {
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

function difference(a: number | bigint, b: number | bigint): number {
  const whole = (x: number | bigint): boolean => typeof x === "bigint" || Number.isInteger(x);
  if ((typeof a === "bigint" || typeof b === "bigint") && whole(a) && whole(b))
    return Math.abs(Number(BigInt(a) - BigInt(b)));
  return a === b ? 0 : Math.abs(Number(a) - Number(b));
}

function fail(message: string): never {
  throw new AssertionError({ message, stackStartFn: assertClose });
}

function likelyCause(array: string | undefined): string {
  const warning = session.warnings.latestAbout(array);
  return warning === undefined ? "" : `\n  This may be why: ${warning.replaceAll("\n", "\n  ")}`;
}

function requireSameShape(actual: Side, expected: Side): void {
  const bothNested = actual.shape.length > 1 && expected.shape.length > 1;
  const fits = bothNested
    ? String(actual.shape) === String(expected.shape)
    : expected.shape.length === 0 || countOf(actual.shape) === countOf(expected.shape);
  if (!fits)
    fail(
      `The shapes differ: actual is [${actual.shape.join(", ")}], expected is [${expected.shape.join(", ")}]`,
    );
  const [has, needs] = [actual.laneTypes.length, expected.laneTypes.length];
  if (has !== needs && actual.numbers.length > 0) {
    fail(`The elements differ in kind: actual has ${plural(has, "number")} in each, expected has ${needs}`);
  }
}

function formatIndex(index: number, shape: readonly number[]): string {
  if (shape.length <= 1) return String(index);
  const coordinates = shape.map(
    (length, axis) => Math.floor(index / countOf(shape.slice(axis + 1))) % length,
  );
  return `${index} ([${coordinates.join(", ")}])`;
}

function formatElement({ numbers, laneTypes, shape }: Side, index: number): string {
  const lanes = laneTypes.length;
  const parts = Array.from(
    { length: lanes },
    (_, lane) => numbers[(shape.length === 0 ? 0 : index * lanes) + lane],
  );
  return lanes === 1 ? String(parts[0]) : `(${parts.join(", ")})`;
}

/**
 * Throws unless |actual − expected| ≤ atol + rtol × |expected| for every element. Either may be a device,
 * pinned, typed or plain array, and `expected` one value for all. NaN fails, even against NaN.
 */
export function assertClose(actual: Comparable, expected: Comparable, options?: Tolerance): void {
  const given = checkOptions(options, "assertClose", ["rtol", "atol"]);
  const got = read(actual, "actual", regionOf(expected)?.layout.type);
  const wanted = read(expected, "expected", regionOf(actual)?.layout.type);
  for (const name of ["rtol", "atol"] as const) {
    const value = finiteNumber(given[name] ?? 0, name);
    if (value < 0) throw new RangeError(`${name} must be at least 0, but is ${value}`);
  }
  requireSameShape(got, wanted);
  const tolerances = got.laneTypes.map((type, lane) => {
    const defaults = defaultTolerance([type, wanted.laneTypes[lane]]);
    return { rtol: given.rtol ?? defaults.rtol, atol: given.atol ?? defaults.atol };
  });

  const lanes = tolerances.length;
  const length = got.numbers.length / lanes;
  const complex = got.type?.category === "complex";
  const worst = { index: -1, lane: 0, excess: 0, error: 0 };
  let count = 0;
  for (let index = 0; index < length; index++) {
    const [at, from] = [index * lanes, wanted.shape.length === 0 ? 0 : index * lanes];
    let failed = false;
    for (let lane = 0; lane < lanes; lane++) {
      const error = difference(got.numbers[at + lane], wanted.numbers[from + lane]);
      const size = complex
        ? Math.hypot(Number(wanted.numbers[from]), Number(wanted.numbers[from + 1]))
        : Math.abs(Number(wanted.numbers[from + lane]));
      const { rtol, atol } = tolerances[lane];
      const excess = Number.isFinite(error) ? error - (atol + rtol * size) : Number.POSITIVE_INFINITY;
      if (error === 0 || excess <= 0) continue;
      failed = true;
      if (worst.index < 0 || excess > worst.excess) Object.assign(worst, { index, lane, excess, error });
    }
    if (failed) count++;
  }
  if (count === 0) return;
  const { rtol, atol } = tolerances[worst.lane];
  fail(
    `${formatCount(count)} of ${plural(length, "element")} ${count === 1 ? "differs" : "differ"} (rtol ${rtol}, atol ${atol})\n` +
      `  The worst is at index ${formatIndex(worst.index, got.shape)}: actual ${formatElement(got, worst.index)}, ` +
      `expected ${formatElement(wanted, worst.index)}, off by ${Number(worst.error.toPrecision(3))}.` +
      likelyCause(regionOf(actual)?.resource.name),
  );
}
