import { Layout } from "../../runtime/index.ts";
import { show, wholeNumber } from "../../support/validate.ts";
import { type ArrayLayout, typeOf } from "./dtypes.ts";

/** A number of elements, or the length of each axis, slowest first: `[height, width]`. */
export type Shape = number | readonly number[];

const MOST_AXES = 32;

/** A checked copy of a shape that a user gave. */
export function readShape(shape: unknown): number[] {
  if (typeof shape === "number" || typeof shape === "bigint") return [wholeNumber(shape, "shape")];
  if (!Array.isArray(shape)) {
    throw new TypeError(
      `shape must be a number or a list of numbers, such as [height, width], but is ${show(shape)}`,
    );
  }
  if (shape.length > MOST_AXES)
    throw new RangeError(`shape has ${shape.length} axes; the most is ${MOST_AXES}`);
  return Array.from(shape, (length, axis) => wholeNumber(length, `shape[${axis}]`));
}

export function layoutOf(dtype: unknown, shape: unknown): ArrayLayout {
  return new Layout(typeOf(dtype), readShape(shape));
}
