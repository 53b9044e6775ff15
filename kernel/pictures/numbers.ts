import { formatCount } from "../support/format.ts";

/** `1,024`, `0.3333`, `2.5e-7`: whole numbers in full, others to `digits` significant digits. */
export function formatNumber(value: number, digits = 4): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return String(value);
  if (Number.isInteger(value) && size < 1e10) return formatCount(value);
  if (size >= 1e10 || size < 1e-3) return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  return formatCount(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** Labels with just enough digits to tell the values apart. */
export function tickLabels(ticks: number[]): string[] {
  for (let digits = 4; ; digits++) {
    const labels = ticks.map((tick) => formatNumber(tick, digits));
    if (digits === 15 || new Set(labels).size === new Set(ticks).size) return labels;
  }
}
