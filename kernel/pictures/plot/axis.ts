import { d3 } from "../d3.ts";
import { BODY } from "../frame.ts";
import { tickLabels } from "../numbers.ts";
import { type Extent, linearTicks, logTicks, widened } from "../scales.ts";
import type { Scene } from "../scene.ts";
import { shorten } from "../text.ts";
import { isPlottable, type Series } from "./chart.ts";

/** What an axis must know of its values. */
export interface Spread {
  extent: Extent;
  whole: boolean;
  powersOfTwo: boolean;
}

/** An axis that has no place in a picture yet. */
export interface Ruler {
  domain: Extent;
  log: boolean;
  marks: [value: number, label: string][];
}

export interface Axis {
  ticks: [position: number, label: string][];
  /** Where a value falls. One beyond an end falls on it. */
  at(value: number): number;
}

export function spreadOf(series: Series[], side: "x" | "y", log: boolean): Spread {
  let [low, high, whole, powersOfTwo] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, true, true];
  for (const { length, [side]: at } of series) {
    for (let index = 0; index < length; index++) {
      const value = at(index);
      if (!isPlottable(value, log)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
      whole &&= Number.isInteger(value);
      powersOfTwo &&= Number.isInteger(Math.log2(value));
    }
  }
  return { extent: low > high ? [1, 1] : [low, high], whole, powersOfTwo };
}

function marksAt(ticks: number[]): Ruler["marks"] {
  return tickLabels(ticks).map((label, index) => [ticks[index], label]);
}

/** One that ends on round values. With `fromZero`, as bars need, it starts below the least value however far that is. */
export function roundRuler(spread: Spread, log: boolean, steps: number, fromZero = false): Ruler {
  let [low, high] = spread.extent;
  if (!log && (fromZero || (low > 0 && low < high / 2))) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
  if (log && fromZero) low /= 1.5;
  // Sizes in CUDA tend to be powers of two.
  const ticks = log
    ? logTicks(low, high, steps, spread.powersOfTwo ? 2 : 10)
    : linearTicks(low, high, steps, spread.whole);
  return { domain: [ticks[0], ticks[ticks.length - 1]], log, marks: marksAt(ticks) };
}

/** A linear one that ends where the values do, so that 256 bins do not run on to 300. */
export function tightRuler({ extent, whole }: Spread, steps: number, padding = 0): Ruler {
  const domain = widened([extent[0] - padding, extent[1] + padding]);
  const slack = (domain[1] - domain[0]) * 1e-9;
  const ticks = linearTicks(...domain, steps).filter(
    (tick) => tick >= domain[0] - slack && tick <= domain[1] + slack && (!whole || Number.isInteger(tick)),
  );
  return { domain, log: false, marks: marksAt(ticks) };
}

const MAX_NAME_MARKS = 32;

export function namesRuler(names: string[]): Ruler {
  const places = d3().range(0, names.length, Math.ceil(names.length / MAX_NAME_MARKS));
  const marks = places.map((place): [number, string] => [place, shorten(names[place], 20)]);
  return { domain: [-0.5, names.length - 0.5], log: false, marks };
}

export function axisOf({ domain, log, marks }: Ruler, pixels: [from: number, to: number]): Axis {
  const at = (log ? d3().scaleLog(domain, pixels) : d3().scaleLinear(domain, pixels)).clamp(true);
  return { ticks: marks.map(([value, label]) => [at(value), label]), at };
}

export function axisTitle(scene: Scene, [left, right]: [number, number], y: number, title: string): void {
  scene.text((left + right) / 2, y, title, { ...BODY, anchor: "middle", maxWidth: right - left });
}
