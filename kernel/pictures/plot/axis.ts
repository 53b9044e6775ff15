import { BODY } from "../frame.ts";
import { tickLabels } from "../numbers.ts";
import { linearTicks, logTicks } from "../scales.ts";
import type { Scene } from "../scene.ts";

export interface Axis {
  ticks: [position: number, label: string][];
  /** Where a value falls. */
  at(value: number): number;
}

export interface AxisOptions {
  log: boolean;
  /** Whether a linear axis reaches zero, however far the values are from it. */
  fromZero: boolean;
  steps: number;
}

export function makeAxis(values: number[], [from, to]: [number, number], options: AxisOptions): Axis {
  const { log, fromZero, steps } = options;
  let low = values.reduce((a, b) => Math.min(a, b));
  let high = values.reduce((a, b) => Math.max(a, b));
  // Sizes in CUDA tend to be powers of two.
  const base = values.every((value) => Number.isInteger(Math.log2(value))) ? 2 : 10;
  if (!log && (fromZero || (low > 0 && low < high / 2))) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
  if (log && fromZero) low /= 1.5;
  const ticks = log
    ? logTicks(low, high, steps, base)
    : linearTicks(low, high, steps, values.every(Number.isInteger));
  const warp = log ? Math.log : (value: number) => value;
  const [first, last] = [warp(ticks[0]), warp(ticks[ticks.length - 1])];
  const at = (value: number): number =>
    from + (to - from) * Math.max(0, (warp(value) - first) / (last - first));
  return { ticks: tickLabels(ticks).map((label, index) => [at(ticks[index]), label]), at };
}

export function axisTitle(scene: Scene, [left, right]: [number, number], y: number, title: string): void {
  scene.text((left + right) / 2, y, title, { ...BODY, anchor: "middle", maxWidth: right - left });
}
