import { AssertionError } from "node:assert";
import type { Picture } from "../../pictures/index.ts";
import { session } from "../../runtime/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { coordinatesOf, countOf } from "../../support/shapes.ts";
import { checkOptions, finiteNumber, flag } from "../../support/validate.ts";
import { type CudaArray, regionOf } from "./array.ts";
import { adviceOn } from "./comparison/advice.ts";
import { Comparison, type Tolerance } from "./comparison/compare.ts";
import { formatElement, readSide, type Side } from "./comparison/sides.ts";
import type { TypedArray } from "./dtypes.ts";

export type { Tolerance };

export type Comparable = CudaArray | TypedArray | readonly unknown[] | number | bigint | boolean;

function fail(message: string, picture?: Picture): never {
  const error = new AssertionError({ message, stackStartFn: assertClose });
  throw picture ? Object.defineProperty(error, "picture", { value: picture }) : error;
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
  return shape.length <= 1 ? String(index) : `${index} ([${coordinatesOf(index, shape).join(", ")}])`;
}

/**
 * Throws unless |actual − expected| ≤ atol + rtol × |expected| for every element. Either may be a device,
 * pinned, typed or plain array, and `expected` one value for all. NaN fails, even against NaN, unless
 * `equalNan` is set. The error says if the differences are only of rounding size, and its `picture` shows
 * where they lie.
 */
export function assertClose(actual: Comparable, expected: Comparable, options?: Tolerance): void {
  const given = checkOptions(options, "assertClose", ["rtol", "atol", "equalNan"]);
  const got = readSide(actual, "actual", regionOf(expected)?.layout.type);
  const wanted = readSide(expected, "expected", regionOf(actual)?.layout.type);
  for (const name of ["rtol", "atol"] as const) {
    const value = finiteNumber(given[name] ?? 0, name);
    if (value < 0) throw new RangeError(`${name} must be at least 0, but is ${value}`);
  }
  flag(given.equalNan, "equalNan");
  requireSameShape(got, wanted);
  const comparison = new Comparison(got, wanted, given);
  const found = comparison.mismatches();
  if (!found) return;
  const { count, worst } = found;
  const { rtol, atol } = comparison.bounds[worst.lane];
  const cause = likelyCause(regionOf(actual)?.resource.name);
  const advice = session.settings.marking ? undefined : adviceOn(comparison, found, regionOf(actual));
  fail(
    `${formatCount(count)} of ${plural(comparison.length, "element")} ${count === 1 ? "differs" : "differ"} (rtol ${rtol}, atol ${atol})\n` +
      `  The worst is at index ${formatIndex(worst.index, got.shape)}: actual ${formatElement(got, worst.index)}, ` +
      `expected ${formatElement(wanted, worst.index)}, off by ${Number(worst.error.toPrecision(3))}.` +
      cause +
      (advice?.lines ?? []).map((line) => `\n  ${line}`).join(""),
    advice?.picture,
  );
}
