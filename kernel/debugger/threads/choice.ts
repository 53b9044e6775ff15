import { show, wholeNumber } from "../../support/validate.ts";
import type { Index3 } from "../model.ts";

/** A block or a thread: its x, or `[x, y, z]` with y and z optional. */
export type Coordinates = number | readonly [x: number, y?: number, z?: number] | readonly number[];

type Extents = readonly number[];

/** Checks that a launch has the block or the thread. */
export function indexIn(extents: Extents, name: "block" | "thread", given: Coordinates = 0): Index3 {
  const parts: readonly unknown[] = Array.isArray(given) ? given : [given];
  if (parts.length < 1 || parts.length > 3 || (typeof given === "object" && !Array.isArray(given)))
    throw new TypeError(`${name} must be a number or [x, y, z], but is ${show(given)}`);
  const index = [0, 1, 2].map((axis) =>
    wholeNumber(
      parts[axis] === undefined ? 0 : parts[axis],
      parts === given ? `${name}'s ${"xyz"[axis]}` : name,
    ),
  );
  if (index.every((each, axis) => each < extents[axis])) return index as Index3;
  if (extents.includes(0))
    throw new RangeError("The launch has no threads, so there is nothing to step through");
  const axes = Math.max(extents.findLastIndex((extent) => extent > 1) + 1, 1);
  const last = extents.slice(0, axes).map((extent) => extent - 1);
  const whole = name === "block" ? "the grid" : "a block";
  throw new RangeError(
    `There is no ${name} ${show(given)}: the last in ${whole} is ${axes === 1 ? last : `[${last.join(", ")}]`}`,
  );
}

/** Counted with x fastest. */
export function linear([x, y, z]: Index3, [width, height]: Extents): number {
  return x + width * (y + height * z);
}

export function indexOf(place: number, [width, height]: Extents): Index3 {
  return [place % width, Math.floor(place / width) % height, Math.floor(place / (width * height))];
}
