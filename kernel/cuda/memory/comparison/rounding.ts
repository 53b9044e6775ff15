// Whether mismatches are no more than rounding. To call a bug rounding would hide it, so in doubt this says no.
import { Comparison, type Tolerance } from "./compare.ts";

interface Precision {
  name: string;
  /** The gap between 1 and the next number. */
  epsilon: number;
  /** How many epsilons of a typical value a long sum may gather. Half types are mostly summed in float32. */
  gathered: number;
}

/** The least precise first. */
const PRECISIONS: Precision[] = [
  { name: "bfloat16", epsilon: 2 ** -7, gathered: 2 },
  { name: "float16", epsilon: 2 ** -10, gathered: 8 },
  { name: "float32", epsilon: 2 ** -23, gathered: 64 },
  { name: "float64", epsilon: 2 ** -52, gathered: 64 },
];

/** In epsilons: what a few operations give, which needs no further evidence. */
const LAST_BITS = 2;
const MAX_SAMPLES = 8192;

/** Undefined for integers, which do not round. */
function precisionOf({ actual, expected }: Comparison, lane: number): Precision | undefined {
  const types = [actual.laneTypes[lane], expected.laneTypes[lane]];
  if (types[0]?.range) return undefined;
  const names = types.map((type) => type?.name);
  if (!types[0]) {
    // Plain numbers may be what toArray() gave.
    const numbers = actual.numbers as number[];
    if (numbers.every((value) => Number.isInteger(value))) return undefined;
    names[0] = numbers.every((value) => Object.is(Math.fround(Number(value)), value)) ? "float32" : "float64";
  }
  return PRECISIONS.find(({ name }) => names.includes(name));
}

/** Spread over the array by the golden ratio, so that they fall in step with no pattern. */
function samplesOf(length: number): number[] {
  if (length <= MAX_SAMPLES) return Array.from({ length }, (_, index) => index);
  return Array.from({ length: MAX_SAMPLES }, (_, step) =>
    Math.floor(((step * 0.6180339887498949) % 1) * length),
  );
}

function quantile(values: number[], fraction: number): number {
  return Float64Array.from(values).sort()[Math.floor(fraction * (values.length - 1))] ?? 0;
}

/** Rounding errs both ways. A wrong constant errs one way, or always away from zero. */
function isUnbiased(comparison: Comparison, lane: number, samples: number[]): boolean {
  const pairs = samples.map((index) => {
    const wanted = Number(comparison.wanted(index, lane));
    return [Math.sign(Number(comparison.got(index, lane)) - wanted), Math.sign(wanted) || 1];
  });
  const erring = pairs.filter(([error]) => error !== 0);
  const sums = [0, 1].map((power) => erring.reduce((sum, [error, sign]) => sum + error * sign ** power, 0));
  return erring.length >= 8 && sums.every((sum) => Math.abs(sum) <= 0.6 * erring.length);
}

interface Verdict {
  precision: Precision;
  /** The greatest error among the mismatches. */
  error: number;
  /** Whether each is in the last bits of its own value. */
  isRelative: boolean;
}

function judge(comparison: Comparison, lane: number, failing: Iterable<number>): Verdict | undefined {
  const precision = precisionOf(comparison, lane);
  if (!precision) return undefined;
  const { epsilon, gathered } = precision;
  const samples = samplesOf(comparison.length).filter((index) =>
    Number.isFinite(comparison.error(index, lane) + comparison.size(index, lane)),
  );
  const sizes = samples.map((index) => comparison.size(index, lane));
  // Below this, an expected value is a zero with the reference's own rounding.
  const zero = quantile(sizes, 1) * 1e-13;
  const others = samples.filter((_, sample) => sizes[sample] > zero);

  // An error that is large for its own value comes from cancellation, and is judged by the typical one.
  let [error, cancelled, ruined] = [0, 0, 0];
  // Cancellation ruins few values. Many are ruined when the small values of an array are simply wrong.
  const mostRuined = comparison.length * Math.max(1 / 256, 8 * epsilon);
  for (const index of failing) {
    const [off, size] = [comparison.error(index, lane), comparison.size(index, lane)];
    if (!Number.isFinite(off)) return undefined;
    error = Math.max(error, off);
    if (off > LAST_BITS * epsilon * size) cancelled = Math.max(cancelled, off);
    if (size > zero && off > size * Math.min(0.1, 30 * Math.sqrt(epsilon))) ruined++;
    if (ruined > mostRuined) return undefined;
    // Whole numbers that the type holds exactly, such as counts, do not round.
    if (size * epsilon < 1 && Number.isInteger(off) && Number.isInteger(size)) return undefined;
  }
  const verdict = { precision, error, isRelative: cancelled === 0 };
  if (cancelled <= LAST_BITS * epsilon * quantile(sizes, 0.5)) return verdict;

  // More than that must be like the errors of the other elements, since a long sum leaves them in all.
  const typical = quantile(
    others.map((index) => comparison.size(index, lane)),
    0.5,
  );
  const noise = quantile(
    others.map((index) => comparison.error(index, lane)),
    0.9,
  );
  const isNoise = cancelled <= Math.min(gathered * epsilon * typical, 6 * noise);
  return isNoise && isUnbiased(comparison, lane, samples) ? verdict : undefined;
}

/** The next of 1, 2, 5, 10, 20 and so on. */
function roundUp(value: number): number {
  const power = Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((digit) => Number(`${digit}e${power}`)).find((round) => round >= value) ?? value;
}

function* failingIn(comparison: Comparison, lane: number, mask: Uint8Array): Generator<number> {
  for (let index = mask.indexOf(1); index >= 0; index = mask.indexOf(1, index + 1))
    if (comparison.excess(index, lane) > 0) yield index;
}

/** If the mismatches are of rounding size: in which type, and a tolerance that has been tried and passes. */
export function asRounding(
  comparison: Comparison,
  mask: Uint8Array,
): { type: string; tolerance: Tolerance } | undefined {
  const verdicts: Verdict[] = [];
  for (const lane of comparison.bounds.keys()) {
    if (failingIn(comparison, lane, mask).next().done) continue;
    const verdict = judge(comparison, lane, failingIn(comparison, lane, mask));
    if (!verdict) return undefined;
    verdicts.push(verdict);
  }
  const most = (of: (verdict: Verdict) => number): number => verdicts.reduce((a, b) => Math.max(a, of(b)), 0);
  // With some room, since other inputs will round in other ways.
  const wider = verdicts.every(({ isRelative }) => isRelative)
    ? { rtol: roundUp(LAST_BITS * most(({ precision }) => precision.epsilon)) }
    : { atol: roundUp(2 * most(({ error }) => error)) };
  const tolerance = { ...comparison.given, ...wider };
  if (new Comparison(comparison.actual, comparison.expected, tolerance).mismatches()) return undefined;
  return { type: verdicts[0].precision.name, tolerance };
}
