// d3's ticks, for the ranges that it leaves to its caller: empty ones, whole numbers, and powers alone.
import { d3 } from "./d3.ts";

export type Extent = [low: number, high: number];

/** The least and the greatest finite value. With none, `low` is above `high`. */
export function extentOf(length: number, at: (index: number) => number): Extent {
  let [low, high] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (let index = 0; index < length; index++) {
    const value = at(index);
    if (!Number.isFinite(value)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

/** Past these, the width of a range or of a step is no longer a finite number. */
const [LEAST, MOST] = [1e-300, 2e307];

/** A range that has room for ticks, around one that may be a single value. */
export function widened([from, to]: Extent): Extent {
  const [low, high] = [from, to].map((end) => Math.max(-MOST, Math.min(end, MOST)));
  if (high - low > Math.max(Math.abs(low) * 1e-12, LEAST)) return [low, high];
  return Math.abs(low) < 4 * LEAST ? [0, 1] : [low - Math.abs(low) / 2, high + Math.abs(low) / 2];
}

/** Round values from at or below `low` to at or above `high`, about `count` steps apart. */
export function linearTicks(low: number, high: number, count: number, whole = false): number[] {
  const [from, to] = widened([low, high]);
  if (whole && to - from <= count) return d3().range(Math.floor(from), Math.ceil(to) + 1);
  // d3 may give half as many again as it is asked for, and their labels would not fit.
  for (let asked = Math.max(2, count); ; asked--) {
    const ticks = d3().ticks(...d3().nice(from, to, asked), asked);
    if (ticks.length <= count + 3 || asked <= 2) return ticks;
  }
}

/** Powers of `base` that enclose a positive range, in at most `count` steps. */
export function logTicks(low: number, high: number, count: number, base: 2 | 10): number[] {
  const log = base === 2 ? Math.log2 : Math.log10;
  const first = Math.floor(log(low));
  const steps = Math.max(1, Math.ceil(log(high)) - first);
  const stride = Math.ceil(steps / count);
  const powers = d3().range(first, first + steps + stride, stride);
  return powers.map((power) => Math.max(Number.MIN_VALUE, Math.min(base ** power, Number.MAX_VALUE)));
}

/** About `count` round indices into so many elements. */
export function indexTicks(length: number, count: number): number[] {
  return d3()
    .ticks(0, length - 1, Math.max(1, count))
    .filter(Number.isInteger);
}
